import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted
from app.connectors.generic.webhook import read
from app.ledger.accounts import ConnectorAddress
from app.ledger.frames import to_classified_frame
from app.ledger.models import Feed
from app.pipeline.leases import Lease
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import Writer, build_source
from app.reports.changes import past_ledger
from app.store.retention import clear_connector_data
from app.store.tables.audit_log import AuditLog
from tests.support.brand import ok, sale

MARCH = {"start": "2026-03-01", "end": "2026-03-31"}


class Books:
    """Writes to a brand's connector without waiting for the queue."""

    def __init__(self, store, brand):
        self.store, self.address = store, ConnectorAddress(brand.name, brand.connector)
        self.writer = Writer(store, self.address, Lease(lambda: True, after_lapse=False))

    def write(self, *records, remove=()):
        now = self.store.db.read_clock()
        source = build_source(self.store, self.address, Feed.PULL, str(now), now)
        outcomes = list(read(source, {}, json.dumps(records).encode())) if records else []
        stored = [row for row, _ in self.writer.sales.read_orders(remove) if not row.removed]
        outcomes += [
            Accepted(rows.build_removal(rows.build_base_row(source, row.order_id, row.record_id))) for row in stored
        ]
        assert self.writer.apply([Batch(source, "", outcomes)]).rejected == 0

    def rewrite(self, orders):
        """A replay after a lapsed lease, which writes even the rows that it leaves as they were."""
        Writer(self.store, self.address, Lease(lambda: True, after_lapse=True)).reclassify(orders)

    def clear(self):
        AuditLog(self.store.db, self.address).mark_cleared()
        clear_connector_data(self.store.db, self.address)


@pytest.fixture
def books(runtime, brand):
    return Books(runtime.store, brand)


def now():
    return datetime.now(UTC).isoformat()


def listed(brand, since, **query):
    items = brand.get("changes", since=since, **query)["items"]
    return {item["order_id"]: (item["kind"], item["cause"], item["difference"]) for item in items}


def random_record(chance):
    times = ["02-28T23:00", "03-01T04:30", "03-01T05:00", "03-01T09:00", "03-31T23:00", "04-01T05:00"]
    return {
        "order_id": chance.choice("abcde"),
        "txn_id": chance.choice("xy"),
        "customer_id": chance.choice(["c1", "c1", "c1", "c2", None]),
        "transaction_at": chance.choice([*(f"2026-{time}:00Z" for time in times), None]),
        "amount": chance.choice(["19.99", "639.30", "0.0001", "0"]),
        "currency": chance.choice(["USD"] * 4 + ["EUR"]),
        "type": chance.choice(["sale"] * 5 + ["upsell", "rebill", "refund", "refund", "chargeback"]),
        "status": chance.choice(["paid"] * 5 + ["test"]),
        "parent_txn_id": chance.choice([None, "x"]),
    }


def take_a_step(chance, books, known):
    step = chance.choice(["sell"] * 3 + ["correct"] * 5 + ["remove", "remove", "replay", "clear"]) if known else "sell"
    if step in ("sell", "correct"):
        for _ in range(chance.randint(2, 6)):
            record = random_record(chance)
            if step == "correct":
                fields = chance.sample(["amount", "transaction_at", "customer_id", "status", "currency"], 2)
                record = chance.choice(list(known.values())) | {field: record[field] for field in fields}
            known[record["order_id"], record["txn_id"]] = record
        books.write(*known.values())
    elif step == "remove":
        books.write(remove=[chance.choice(list(known))[0]])
    elif step == "replay":
        books.rewrite("abcde")
    else:
        books.clear()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_changes_add_up_to_the_difference_between_two_reports(runtime, new_brand, seed):
    chance, brand = random.Random(seed), new_brand(timezone="America/New_York")
    connectors = [(Books(runtime.store, owner), {}) for owner in (brand, brand.add("second", role="revenue"))]
    choices = {
        "start": [None, "2026-03-01"],
        "end": [None, "2026-03-31"],
        "connector": [None, None, "second"],
        "currency": [None, None, None, "EUR"],
        "refund_basis": ["event", "sale"],
    }
    reports, changed = [], 0
    for _ in range(6):
        for _ in range(2):
            take_a_step(chance, *chance.choice(connectors))
        query = {name: value for name, values in choices.items() if (value := chance.choice(values))}
        reports.append((now(), query, brand.report(**query)["totals"]))
    take_a_step(chance, *connectors[0])

    for since, query, then in reports:
        today, found = brand.report(**query)["totals"], brand.get("changes", since=since, **query)
        assert (found["totals"]["then"], found["totals"]["now"], found["warnings"]) == (then, today, [])

        def moved(measure, then=then, today=today):
            return Decimal(today[measure]) - Decimal(then[measure])

        def worth(side, found=found):
            return sum(Decimal(item[side]["net_value"]) for item in found["items"] if item[side])

        assert worth("after") - worth("before") == Decimal(found["totals"]["difference"]["net_revenue"])
        for part in ("items", "by_cause", "by_class"):
            assert sum(Decimal(line["difference"]) for line in found[part]) == moved("net_revenue")
        for name, count, amount in [("upsell", "upsells", "upsell_revenue"), ("refund", "refunds", "refund_amount")]:
            [line] = [c for c in found["by_class"] if c["transaction_class"] == name] or [{"rows": 0, "difference": 0}]
            assert (line["rows"], Decimal(line["difference"])) == (moved(count), moved(amount))
        changed += len(found["items"])
    assert changed > 5


def test_each_change_has_its_cause(brand, books):
    first = {order: sale(order, "10.00", customer=order) for order in "abcdefgh"}
    books.write(*first.values(), sale("r", "1.00", customer="r", type="refund"))
    since = now()
    books.write(
        first["a"] | {"amount": "12.50"},
        first["b"] | {"transaction_at": "2026-04-02T10:00:00Z", "amount": "11.00"},
        first["c"] | {"status": "test"},
        first["d"] | {"currency": "EUR"},
        first["e"] | {"customer_id": "someone else"},
        sale("earlier", "5.00", "2026-03-02T09:00:00Z", "f"),
        first["h"] | {"product_name": "moves no measure"},
        sale("r", "3.00", "2026-02-01T00:00:00Z", "r"),
        remove=["g"],
    )
    assert listed(brand, since, **MARCH) == {
        "a": ("changed", "amount_changed", "2.50"),
        "b": ("removed", "date_changed", "-10.00"),
        "c": ("removed", "status_changed", "-10.00"),
        "d": ("removed", "currency_changed", "-10.00"),
        "e": ("changed", "customer_changed", "0.00"),
        "earlier": ("added", "added", "5.00"),
        "f": ("changed", "reclassified", "0.00"),
        "g": ("removed", "removed", "-10.00"),
        "r": ("changed", "relinked", "0.00"),
    }
    assert listed(brand, since, **MARCH, refund_basis="sale", order_id="r") == {
        "r": ("removed", "date_changed", "1.00")
    }
    [upsell] = brand.get("changes", since=since, transaction_class="upsell")["items"]
    assert (upsell["before"], upsell["after"]["net_value"], upsell["delivery_id"]) == (None, "10.00", None)
    assert upsell["explanation"] == "Its class went from initial sale to upsell. Nothing new came for this row itself."


def test_a_rewrite_and_a_change_that_was_undone_are_no_change(brand, books):
    books.write(sale("a", "10.00"), sale("b", "20.00"))
    since = now()
    books.write(sale("a", "15.00"), sale("c", "1.00"))
    books.write(sale("a", "10.00"), remove=["c"])
    books.rewrite("ab")
    found = brand.get("changes", since=since)
    assert (found["items"], found["summary"].endswith("Net revenue is 30.00 USD.")) == ([], True)


def test_a_stalled_write_counts_from_when_it_lands_and_only_where_it_wins(brand, books):
    books.write(sale("a", "10.00"), sale("b", "20.00", customer="c2"))
    sales = books.writer.sales
    stale = [(replace(row, net_value=Decimal(99)), verdict) for row, verdict in sales.read_orders("ab")]
    stamp = sales.read_next_stamp()
    books.write(sale("a", "15.00"))
    since = now()
    sales.write(to_classified_frame(stale), stamp)
    assert listed(brand, since) == {"b": ("changed", "amount_changed", "79.00")}
    assert brand.totals() == "114.00"


def test_every_page_tells_of_the_same_moment(brand, books):
    books.write(*(sale(f"o{amount}", f"{amount}.00") for amount in range(1, 4)))
    first = brand.get("changes", since="1970-01-01", limit=2)
    books.write(sale("o1", "50.00"), sale("late", "9.00"))
    last = brand.get("changes", since="1970-01-01", limit=2, cursor=first["next_cursor"])
    assert [item["difference"] for item in first["items"] + last["items"]] == ["3.00", "2.00", "1.00"]
    assert (last["totals"], last["next_cursor"]) == (first["totals"], None)


def test_since_is_in_the_clients_zone_and_a_bad_one_says_how_to_write_it(new_brand):
    brand = new_brand(timezone="America/New_York")
    spellings = ["2026-04-01", "2026-04-01 00:00", "2026-04-01T06:00:00+02:00"]
    assert {brand.get("changes", since=text)["since"] for text in spellings} == {"2026-04-01T04:00:00Z"}
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert "in the future" in brand.get("changes", since=tomorrow.isoformat())["warnings"][0]
    reply = brand.http.get(f"{brand.path}/changes", params={"since": "last March"})
    assert (reply.status_code, "like 2026-04-01" in reply.json()["detail"]) == (422, True)


@pytest.mark.parametrize("most_listed", [2, 6, 100])
def test_additions_and_rewrites_are_listed_together_however_many_there_are(brand, books, monkeypatch, most_listed):
    monkeypatch.setattr(past_ledger, "_MAX_LISTED_ORDERS", most_listed)
    books.write(sale("a", "10.00"), sale("b", "20.00", customer="c2"), sale("c", "1.00", customer="c3"))
    since = now()
    books.write(*(sale(f"n{amount}", f"{amount}.00", customer=f"n{amount}") for amount in (3, 7, 30)))
    books.write(sale("a", "15.00"), sale("n3", "4.00", customer="n3"), remove=["b"])
    found = brand.get("changes", since=since)
    assert [(item["order_id"], item["difference"]) for item in found["items"]] == [
        ("n30", "30.00"),
        ("b", "-20.00"),
        ("n7", "7.00"),
        ("a", "5.00"),
        ("n3", "4.00"),
    ]
    assert [found["totals"][moment]["net_revenue"] for moment in ("then", "now")] == ["31.00", "57.00"]
    assert found["warnings"] == []


def test_a_change_of_role_or_zone_shows_with_its_cause(brand):
    other = brand.add("other", role="revenue")
    brand.send([sale("A", "80.00"), sale("B", "7.00", "2026-03-01T02:00:00Z", customer="c2")])
    other.send(sale("C", "200.00"))
    march = {"start": "2026-03-01", "end": "2026-03-31", "since": datetime.now(UTC).isoformat()}
    ok(brand.http.put(other.connector_path, json={"role": "evidence"}))
    ok(brand.http.put(brand.path, json={"timezone": "America/New_York"}))
    other.send(sale("D", "1000.00"))
    report = brand.get("changes", **march)
    assert [report["totals"][moment]["net_revenue"] for moment in ("then", "now")] == ["287.00", "80.00"]
    assert [(item["cause"], item["difference"]) for item in report["items"]] == [
        ("role_changed", "-200.00"),
        ("timezone_changed", "-7.00"),
    ]
    assert report["warnings"] == []
    assert brand.get("changes", connector="other", **march)["totals"]["difference"]["net_revenue"] == "1000.00"
    between = march | {"since": datetime.now(UTC).isoformat()}
    ok(brand.http.put(other.connector_path, json={"role": "revenue"}))
    assert [cause["difference"] for cause in brand.get("changes", **between)["by_cause"]] == ["1200.00"]
