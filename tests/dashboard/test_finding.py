"""Finding rows, and taking them away as a file."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from tests.dashboard.pages import link, links, words
from tests.support.brand import ok, sale


def test_a_download_has_the_pages_columns_first_in_the_clients_zone(new_brand, owner):
    brand = new_brand(timezone="America/New_York")
    brand.send(
        [sale("A", "50.00", "2026-12-01T02:30:00Z", product_name="Thé"), sale("=B", "5", at=None, status="test")]
    )
    rows = f"/clients/{brand.name}/rows"
    reply = owner.get(rows, params={"from": "2026-11-01", "to": "2026-11-30", "csv": "rows"})
    assert f'"{brand.name}-transactions-2026-11-01-to-2026-11-30.csv"' in reply.headers["content-disposition"]
    header, line = reply.content.decode().splitlines()
    assert header.startswith("\ufeffOrder,Time (America/New_York),Class,Product,Connector,Amount,Currency,")
    assert line.startswith("A,2026-11-30 21:30:00,Initial sale,Thé,generic,50.00,USD,")
    assert [(row["Order"], row["Class"]) for row in owner.csv(rows, "rows", period="all")][1] == (
        "'=B",
        "Excluded: test",
    )
    [change] = owner.csv(f"/clients/{brand.name}/changes", "changes")
    written_at = datetime.fromisoformat(change["When"]).replace(tzinfo=ZoneInfo(change["Time zone"]))
    assert abs(datetime.now(UTC) - written_at).total_seconds() < 600


def test_a_download_after_the_session_has_ended_leads_to_its_page(brand, visit, owner):
    brand.send(sale("A", "5"))
    rows = f"/clients/{brand.name}/rows"
    assert not re.search(r"<a [^>]* download[ >]", owner.page(rows))
    assert "csv" not in visit().get(rows, params={"period": "all", "csv": "rows"}).headers["location"]


def test_the_filter_on_initial_sales_agrees_with_the_overview(brand, owner):
    brand.send([sale("A", "50.00"), sale("A", "12.00", txn_id="2"), sale("B", "20.00", "2026-03-02T10:05:00Z")])
    assert "Total $62.00" in words(owner.page(f"/clients/{brand.name}/rows", line="initial_sale"))


def test_the_search_takes_an_order_or_an_email_and_keeps_the_email_out_of_the_address(brand, owner):
    brand.send([sale("A", "50.00", email="buyer@example.com"), sale("B", "7.00", customer="c2")])
    find = f"/clients/{brand.name}/find"
    assert owner.submit(find, wanted=" B ", period="all").headers["location"].endswith("/order?period=all&order_id=B")
    address = owner.submit(find, wanted="Buyer@example.com").headers["location"]
    assert "example" not in address
    assert "Total $50.00" in words(owner.page(address))


def test_each_client_has_its_own_days_for_a_preset(new_brand, owner):
    brands = {zone: new_brand(timezone=zone) for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago")}
    page = owner.page(link(owner.page("/"), "7 days"))
    for zone, brand in brands.items():
        assert link(page, brand.name).endswith(f"to={datetime.now(ZoneInfo(zone)).date()}")


def test_an_unknown_address_is_a_page_and_a_cleared_row_has_no_link(brand, owner):
    assert "no page at this address" in words(owner.page("/reports", 404))
    brand.send(sale("A", "5"))
    since = datetime.now(UTC).isoformat()
    brand.finish(brand.http.delete(f"{brand.connector_path}/data", params={"confirm": "generic"}))
    page = owner.page(f"/clients/{brand.name}/changes", since=since, period="all")
    assert "data was cleared" in words(page)
    assert not [href for href, _ in links(page) if "order_id" in href]


def test_pages_use_the_display_name(brand, owner):
    ok(brand.http.put(brand.path, json={"display_name": "<Tea> & Co"}))
    assert link(owner.page("/"), "<Tea> & Co").startswith(f"/clients/{brand.name}")
