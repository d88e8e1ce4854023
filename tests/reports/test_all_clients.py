"""The report on every client, which is read for many clients in one query."""

import pytest

from app.reports import all_clients
from tests.support.brand import ok, sale

# 03:00 UTC is still the 1st in New York, and 16:00 UTC is already the 3rd in Tokyo.
SALES = [
    sale("early", "1.00", "2026-03-02T03:00:00Z"),
    sale("noon", "20.00", "2026-03-02T12:00:00Z"),
    sale("late", "300.00", "2026-03-02T16:00:00Z"),
    sale("euros", "7.00", "2026-03-02T12:00:00Z", customer="c2", currency="EUR"),
    sale("undated", "4000.00", None),
    sale("declined", "9.00", status="declined"),
    sale("noon", "-5.00", "2026-04-01T12:00:00Z", txn_id="r", parent_txn_id="1"),
]
DAY = {"from": "2026-03-02", "to": "2026-03-02"}


@pytest.mark.parametrize("names_at_once", [700, 3])
def test_each_client_has_its_own_days_currency_and_connectors(new_brand, admin, runtime, monkeypatch, names_at_once):
    monkeypatch.setattr(all_clients, "_NAMES_AT_ONCE", names_at_once)
    brands = [new_brand(timezone="America/New_York"), new_brand(timezone="Asia/Tokyo"), new_brand(currency="EUR")]
    for brand in [*brands, brands[0].add("copy", role="evidence")]:
        brand.send(SALES)
    brands.append(new_brand())
    # The store is shared, and the hundreds of clients of other tests would each cost a query.
    accounts = runtime.store.accounts
    own = [accounts.get_client(brand.name) for brand in brands]
    list_clients = accounts.list_clients
    monkeypatch.setattr(accounts, "list_clients", lambda name=None: list_clients(name) if name else own)

    def read_all(query):
        reports = {report["client"]: report for report in ok(admin.get("/v1/reports/lifecycle", params=query))["items"]}
        return [reports[brand.name] for brand in brands]

    assert [report["totals"]["net_revenue"] for report in read_all(DAY)] == ["320.00", "21.00", "328.00", "0.00"]
    for query in ({}, DAY, DAY | {"refund_basis": "sale"}, {"from": "2026-03-03"}, {"to": "0001-01-01"}):
        alone = [ok(admin.get(f"/v1/clients/{brand.name}/reports/lifecycle", params=query)) for brand in brands]
        assert read_all(query) == alone
