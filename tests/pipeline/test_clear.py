import threading
from datetime import UTC, datetime

from app.ledger.accounts import ConnectorAddress
from tests.support.brand import ok, sale
from tests.vendors.checkout_champ import CheckoutChamp

FILE = "order_id,customer_id,transaction_at,amount\n1,c1,2026-03-02 10:00,10.00\n2,c1,2026-03-02 11:00,5.00\n"
MAY = {"start": "2026-05-01", "end": "2026-05-31"}


def start_clear(brand):
    return brand.http.delete(f"{brand.connector_path}/data", params={"confirm": brand.connector})


def test_nothing_is_cleared_without_the_connectors_name(brand):
    brand.load(FILE)
    for query in ({}, {"confirm": "true"}):
        reply = brand.http.delete(f"{brand.connector_path}/data", params=query)
        assert reply.status_code == 422
        assert "2 ledger rows worth 15.00 USD" in reply.json()["detail"]
    assert (brand.health()["pending"], brand.totals()) == (0, "15.00")


def test_a_clear_takes_one_connectors_data_and_keeps_its_settings(runtime, new_brand, monkeypatch):
    brand, namesake = new_brand(), new_brand()
    neighbours = [brand.add("other", role="revenue"), namesake]
    for owner in (brand, *neighbours):
        owner.load(FILE + "3,c1,,x\n")
        runtime.store.merges(ConnectorAddress(owner.name, owner.connector)).add([("p", "q")])
    since = datetime.now(UTC).isoformat()
    assert brand.finish(start_clear(brand))["status"] == "succeeded"

    def held(one):
        merges = runtime.store.merges(ConnectorAddress(one.name, one.connector)).resolve(["q"])
        return one.totals(connector=one.connector), len(one.failures()), bool(merges)

    assert [held(owner) for owner in (brand, *neighbours)] == [("0.00", 0, False), *[("15.00", 1, True)] * 2]
    items = brand.get("changes", since=since)["items"]
    assert [(item["cause"], item["after"], item["difference"]) for item in items] == [
        ("cleared", None, "-10.00"),
        ("cleared", None, "-5.00"),
    ]
    assert all(datetime.fromisoformat(item["changed_at"]) > datetime.fromisoformat(since) for item in items)

    brand.load(FILE.replace("5.00", "6.00"))
    assert brand.get("changes", since=since)["totals"]["difference"]["net_revenue"] == "1.00"
    brand.send(sale("signed with the secret that stayed", "4.00"))
    assert brand.totals(connector=brand.connector) == "20.00"


def test_a_clear_ends_a_pull_under_way_and_the_next_one_starts_afresh(connect):
    reached, opened = threading.Event(), threading.Event()
    with CheckoutChamp() as vendor:
        champ = connect(vendor)
        for day in (1, 15, 31):
            vendor.sell(datetime(2026, 5, day, 16, tzinfo=UTC), "10.00", customer=day)
        champ.pull(**MAY)
        assert ok(champ.http.get(f"{champ.connector_path}/data"))["has_pulled"]

        vendor.before_reply = lambda _: reached.set() or opened.wait(60)
        pull = champ.http.post(f"{champ.connector_path}/pulls", json={"from": MAY["start"], "to": MAY["end"]})
        assert reached.wait(60)
        clear = start_clear(champ)
        opened.set()
        assert champ.finish(clear)["status"] == "succeeded"
        assert "Pull again" in champ.finish(pull)["error"]
        assert (champ.totals(), champ.health()["connectors"][0]["history_from"]) == ("0.00", None)
        assert (champ.pull(**MAY)["rows_written"], champ.totals()) == (3, "30.00")
