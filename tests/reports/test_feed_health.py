"""Sync Health is not ok while a feed is refused, silent or has never started."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec.structs import replace

from app.ledger import accounts
from app.ledger.accounts import ConnectorAddress
from app.pipeline.imports import requests
from app.pipeline.webhooks import intake
from app.reports.health.feeds import find_silences, find_usual_gap
from app.store import retention
from app.store.tables import activity, inbox
from tests.support.brand import SECRETS, ok, sale
from tests.vendors import generic
from tests.vendors.checkout_champ import CheckoutChamp

NEW_SECRET = "whsec_" + "bmV3" * 8


def get_connector(brand):
    return next(found for found in brand.health()["connectors"] if found["connector"] == brand.connector)


def send_junk(brand, count):
    body, headers = generic.webhook(sale("junk", "1.00"))
    assert {brand.post(body + b" ", headers).status_code for _ in range(count)} == {401}


def change_secret(brand, secret):
    return ok(brand.http.put(brand.connector_path, json={"webhook_secret": secret}))


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(activity, "REMEMBER_SECONDS", 0)
    monkeypatch.setattr(intake, "_CONNECTOR_CACHE_SECONDS", 0)


def test_webhooks_refused_for_a_wrong_secret_fail_the_feed_until_one_gets_in(brand, runtime):
    send_junk(brand, 20)
    runtime.store.incidents.save()
    connector = get_connector(brand)
    assert (connector["status"], connector["refused"]) == ("failing", 20)
    assert "wrong secret" in brand.report()["warnings"][0]
    brand.send(sale("A", "1.00"))
    assert get_connector(brand)["status"] == "ok"


def test_junk_is_counted_and_cannot_fail_a_working_feed(brand):
    brand.send(sale("A", "1.00"))
    send_junk(brand, 3)
    connector = get_connector(brand)
    assert (connector["status"], connector["refused"]) == ("ok", 3)


def test_junk_cannot_fail_a_connector_that_is_fed_by_files(new_brand):
    brand = new_brand(webhook_secret=None)
    brand.load("order_id,amount\n1,5\n")
    send_junk(brand, 3)
    assert get_connector(brand)["status"] == "ok"


def test_a_webhook_that_is_too_large_is_counted(brand):
    assert brand.post(b" " * (2 << 20), {}).status_code == 413
    assert "too large" in get_connector(brand)["cause"]


def test_the_old_secret_is_accepted_for_a_day_after_a_rotation(brand, monkeypatch):
    assert "24 more hours" in change_secret(brand, NEW_SECRET)["warnings"][0]
    brand.send(sale("A", "1.00"))
    assert (brand.totals(), get_connector(brand)["old_secret"]) == ("1.00", 1)
    assert SECRETS["generic"] not in json.dumps(ok(brand.http.get(brand.connector_path)))

    monkeypatch.setattr(accounts, "ROTATION_GRACE", timedelta())
    assert brand.post(*generic.webhook(sale("B", "1.00"))).status_code == 401
    assert get_connector(brand)["status"] == "failing"


def test_removing_a_leaked_secret_ends_it_at_once(brand):
    change_secret(brand, None)
    change_secret(brand, NEW_SECRET)
    assert brand.post(*generic.webhook(sale("A", "1.00"))).status_code == 401


def test_a_connector_that_has_never_been_pulled_says_how_to_start(connect):
    with CheckoutChamp() as vendor:
        brand = connect(vendor)
        connector = get_connector(brand)
        assert connector["status"] == "stale"
        assert f"salesledger pull --client {brand.name}" in connector["remedy"]
        brand.pull(date(2026, 5, 1), date(2026, 5, 2))
    assert get_connector(brand)["status"] == "ok"


def test_all_time_says_which_days_were_never_pulled(connect):
    with CheckoutChamp() as vendor:
        brand = connect(vendor)
        brand.pull(date(2026, 5, 1), date(2026, 5, 2))
        brand.pull(date(2026, 5, 9), date(2026, 5, 10))
    warnings = " ".join(brand.report()["warnings"])
    assert "only from 2026-05-01" in warnings
    assert "only to 2026-05-10" in warnings
    assert "not been pulled from 2026-05-03 to 2026-05-08" in warnings
    assert brand.report(start="2026-05-09", end="2026-05-10")["warnings"] == []


def test_the_usual_gap_allows_for_nights_and_needs_some_history():
    start = datetime(2026, 3, 2, tzinfo=UTC)
    daytime = [start + timedelta(days=day, hours=hour) for day in range(5) for hour in range(9, 18)]
    assert find_usual_gap(daytime) == timedelta(hours=16)
    assert find_usual_gap(daytime[:3]) is None


@pytest.mark.parametrize(("quiet_days", "status"), [(0.2, "ok"), (2, "stale"), (45, "stale")])
def test_a_feed_that_is_quiet_for_far_longer_than_usual_is_stale(brand, runtime, monkeypatch, quiet_days, status):
    store, address, now = runtime.store, ConnectorAddress(brand.name, brand.connector), datetime.now(UTC)
    times = [now - timedelta(days=quiet_days, hours=hours) for hours in range(12)]
    entries = [replace(store.inbox.build_row(address, {}, str(time).encode()), received_at=time) for time in times]
    store.inbox.mark_done(address, [(entry.received_at, entry.delivery_id) for entry in entries])
    store.inbox.add(entries)
    if quiet_days > 30:
        # As when the bodies have expired.
        activity.keep_webhook_hours(store.db, now - retention.RETENTION)
        store.db.execute(f"ALTER TABLE inbox DELETE WHERE client = '{brand.name}' SETTINGS mutations_sync = 2")
    monkeypatch.setattr(inbox, "_READ_WHOLE", timedelta())
    assert get_connector(brand)["status"] == status


def test_a_pulled_feed_is_silent_when_its_sales_stop(connect, runtime):
    with CheckoutChamp() as vendor:
        for hour in range(10):
            vendor.sell(datetime(2026, 5, 5, 8 + hour, tzinfo=UTC), "1.00", customer=hour + 1)
        brand = connect(vendor)
        brand.pull(date(2026, 5, 5), date(2026, 5, 5))
    scheduled = replace(
        runtime.store.accounts.get_connector(ConnectorAddress(brand.name, brand.connector)), pull_every=15
    )
    assert not find_silences(runtime.store, [scheduled], {}, datetime(2026, 5, 5, 23, tzinfo=UTC))
    assert find_silences(runtime.store, [scheduled], {}, datetime(2026, 5, 8, tzinfo=UTC))


def test_adding_a_cart_does_not_blank_a_trackers_reports(new_brand):
    tracker = new_brand(vendor="hyros")
    tracker.load("order_id,amount\n1,5\n", legacy=True)
    refusal = tracker.http.put(f"{tracker.path}/connectors/store", json={"vendor": "shopify"})
    assert (refusal.status_code, "totals come from hyros" in refusal.text) == (422, True)
    tracker.add("store", "shopify", role="revenue")
    assert tracker.totals() == "5.00"


def test_corrections_land_after_the_clock_steps_back(brand, monkeypatch):
    class Behind(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(minutes=2)

    brand.send(sale("A", "600.00"))
    brand.load("order_id,amount\nB,300\n")
    make_entry = inbox.Inbox.build_row
    monkeypatch.setattr(
        inbox.Inbox, "build_row", lambda *given: replace(make_entry(*given), received_at=Behind.now(UTC))
    )
    monkeypatch.setattr(requests, "datetime", Behind)
    brand.send(sale("A", "90.00"))
    brand.load("order_id,amount\nB,7\n")
    assert brand.totals() == "97.00"
