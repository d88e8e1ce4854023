from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from app.notifications.sending import RETRY_AFTER, send_due
from app.pipeline.leases import LocalLeases
from tests.support import notices
from tests.support.brand import Brand, eventually, ok, sale
from tests.support.installation import new_database, service_on
from tests.vendors.checkout_champ import CheckoutChamp

MONDAY = datetime(2026, 3, 9, 8, 30, tzinfo=UTC)


@pytest.fixture
def inbox(stack):
    return stack.enter_context(notices.listen())


@pytest.fixture(scope="module")
def service(runtime):
    """Its own schedule is too slow to send anything, so each test says when."""
    settings = runtime.settings.model_copy(update={"sweep_seconds": 600})
    with closing(new_database(runtime)) as db, service_on(db, settings) as admin:
        yield admin


@pytest.fixture
def brand(service, inbox, request):
    brand = Brand.create(service, f"brand-{abs(hash(request.node.name))}")
    ok(service.put(brand.path, json={"notify": [inbox.url], "display_name": "Tea & Co"}))
    yield brand
    ok(service.put(brand.path, json={"notify": []}))


@pytest.fixture
def notify(service, inbox):
    """Sends what is due, and gives the titles of what arrived."""
    leases = LocalLeases()

    def send(now=None):
        seen = len(inbox.messages)
        send_due(service.runtime.store, leases, "https://ledger.example.com", now or datetime.now(UTC))
        return [title for title, _ in inbox.messages[seen:]]

    return send


def test_a_failure_and_its_recovery_are_each_sent_once_however_many_look(brand, notify, inbox):
    assert notify() == []
    brand.send(sale("A", "buyer@example.com", email="buyer@example.com"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: notify(), range(8)))
    [(title, body)] = inbox.messages
    assert title == "Tea & Co: generic is failing"
    assert body.endswith(f"https://ledger.example.com/clients/{brand.name}/health")
    assert "buyer" not in body
    brand.send(sale("A", "5"))
    assert notify() + notify() == ["Tea & Co: generic works again"]


def test_a_held_removal_is_sent_and_a_pause_is_not(brand, notify, stack, unpaced):
    vendor = stack.enter_context(CheckoutChamp())
    access = {"base_url": vendor.url, "credentials": vendor.credentials, "pull_every": 0, "paused": True}
    champ = brand.add("champ", "checkout_champ", role="revenue", **access)
    assert notify() == []
    sold = [vendor.sell(datetime(2026, 5, day, 16, tzinfo=UTC), "10.00", customer=day) for day in (1, 2)]
    champ.pull("2026-05-01", "2026-05-02")
    vendor.delete(sold[0])
    champ.pull("2026-05-01", "2026-05-02")
    assert notify() == ["Tea & Co: champ has a removal to confirm"]


def test_a_dispute_rate_is_sent_when_it_reaches_the_threshold(brand, notify):
    ok(brand.http.put(brand.path, json={"dispute_threshold": 0.1}))
    brand.send([*(sale(f"A{n}", "10", customer=f"c{n}") for n in range(20)), sale("A0", "10", type="chargeback")])
    assert notify(MONDAY) == []
    brand.send(sale("A1", "10", type="chargeback"))
    assert notify(MONDAY) + notify(MONDAY) == ["Tea & Co: the dispute rate has reached 10.00%"]
    assert notify(MONDAY + timedelta(days=40)) == []


def test_the_summary_starts_on_a_monday_and_a_missed_one_is_sent_late(brand, notify, inbox):
    brand.send([sale("A", "50.00"), sale("B", "20.00", "2026-03-02T10:05:00Z"), sale("C", "9", "2026-03-09T01:00:00Z")])
    assert notify(MONDAY) == []
    ok(brand.http.put(brand.path, json={"weekly_summary": True}))
    assert notify(MONDAY - timedelta(hours=1)) == []
    assert notify(MONDAY) + notify(MONDAY + timedelta(days=1)) == ["Tea & Co: 2026-03-02 to 2026-03-08"]
    assert inbox.messages[0][1].startswith("Net revenue: 70.00 USD\nInitial sales: 50.00 USD\nUpsells: 20.00 USD")
    assert notify(MONDAY + timedelta(days=9)) == ["Tea & Co: 2026-03-09 to 2026-03-15"]


def test_a_destination_that_fails_shows_in_health_and_holds_up_no_other(brand, notify, inbox, stack, capfd):
    broken = stack.enter_context(notices.listen())
    broken.status = 500
    ok(brand.http.put(brand.path, json={"notify": [broken.url, inbox.url]}))
    brand.send(sale("A", "much"))
    assert len(notify()) == 1
    assert "address 1 (JSON)" in brand.health()["notification_errors"][0]
    broken.status = 200
    assert (notify(), broken.messages) == ([], [])
    assert notify(datetime.now(UTC) + RETRY_AFTER) == []
    assert (broken.messages, brand.health()["notification_errors"]) == (inbox.messages, [])
    assert notices.TOKEN not in "".join(capfd.readouterr())


def test_addresses_can_be_tested_and_are_never_shown_or_stored_in_the_clear(brand, inbox):
    assert ok(brand.http.post(f"{brand.path}/notifications/test"))["items"] == [{"service": "JSON", "sent": True}]
    assert inbox.messages[0][0] == "Tea & Co: a test"
    refused = brand.http.put(brand.path, json={"notify": [f"nothing://{notices.TOKEN}"]})
    assert refused.status_code == 422
    kept = ok(brand.http.put(brand.path, json={"currency": "EUR"}))
    assert kept["notify_services"] == ["JSON"]
    stored = brand.http.runtime.store.db.select_column(str, "SELECT toString(tuple(*)) FROM clients")
    assert notices.TOKEN not in f"{refused.text} {kept} {stored}"


def test_a_running_service_sends_by_itself(runtime, inbox):
    settings = runtime.settings.model_copy(update={"sweep_seconds": 0.05})
    with closing(new_database(runtime)) as db, service_on(db, settings) as admin:
        brand = Brand.create(admin, "tea")
        ok(admin.put(brand.path, json={"notify": [inbox.url]}))
        brand.send(sale("A", "much"))
        assert eventually(lambda: inbox.messages)[0][0] == "tea: generic is failing"


def test_apply_sets_addresses_and_names_those_that_it_keeps(brand, inbox):
    def apply(**settings):
        listed = {"connectors": {"generic": {"vendor": "generic"}}, "display_name": "Tea & Co"} | settings
        return ok(brand.http.post("/v1/apply", json={"clients": {brand.name: listed}}))

    assert f"{brand.name} notify" in apply()["unlisted"]
    [change] = apply(notify=[f"{inbox.url}2"])["changes"]
    assert change["settings"] == [{"field": "notify", "before": "(secret)", "after": "(secret)"}]
