"""The pull engine, on one vendor. What differs between vendors is in tests/connectors."""

import threading
import time
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from msgspec.structs import replace
from structlog.testing import capture_logs

from app.connectors.base.http import HttpClient, RateLimit, RateLimiter, RetryableVendorError
from app.connectors.checkout_champ.client import TransactionsApi
from app.ledger.accounts import ConnectorAddress
from app.pipeline.pulls import plans, rotation
from app.pipeline.pulls.plans import queue_due_pulls
from app.store.tables.jobs import Job, PullKind, PullTask
from tests.support.brand import Brand, eventually, ok, sale
from tests.support.processes import Command
from tests.vendors.checkout_champ import NO_ROWS, CheckoutChamp, error
from tests.vendors.simulator import Reply

MAY = {"start": "2026-05-01", "end": "2026-05-31"}


def may(day, minute=0):
    return datetime(2026, 5, day, 16, minute, tzinfo=UTC)


@pytest.fixture
def vendor():
    with CheckoutChamp() as vendor:
        yield vendor


@pytest.fixture
def champ(connect, vendor):
    return connect(vendor)


@pytest.fixture
def started(champ, vendor):
    """Makes the connector's first pull. Until then, Sync Health says that it has never been pulled."""
    champ.pull()
    vendor.requests.clear()


@pytest.fixture
def gate(vendor):
    """Holds the vendor's reply to the request of a given number, until it is opened."""

    class Gate:
        reached, opened = threading.Event(), threading.Event()

        def close(self, number):
            def wait(_):
                if len(vendor.requests) == number:
                    self.reached.set()
                    self.opened.wait(60)

            vendor.before_reply = wait

    yield (gate := Gate())
    gate.opened.set()


def start(brand, **days):
    return brand.http.post(f"{brand.connector_path}/pulls", json={"from": days["start"], "to": days["end"]})


def health(brand):
    return brand.health()["connectors"][0]


def test_slices_cover_the_range_and_nothing_outside_it_is_removed(champ, vendor):
    edges = [datetime(2026, 5, 1, 3, 59, tzinfo=UTC), datetime(2026, 6, 1, 4, 0, tzinfo=UTC)]
    outside = [vendor.sell(at, "100.00") for at in edges]
    for day in range(31, 0, -1):
        vendor.sell(may(day), "1.00", customer=day + 1)
    champ.pull("2026-04-30", "2026-06-01")
    for order in outside:
        vendor.delete(order)
    job = champ.pull(**MAY)
    assert (job["progress"], job["rows_written"], champ.totals()) == ({"done": 31, "total": 31}, 0, "231.00")


def test_a_later_slice_that_fails_keeps_an_earlier_one_from_removing(champ, vendor):
    gone, *_ = [vendor.sell(may(day), "1.00") for day in (30, 29, 2)]
    champ.pull(**MAY)
    vendor.delete(gone)
    first = len(vendor.requests) + 1
    vendor.before_reply = lambda _: setattr(vendor, "fault", "refused" if len(vendor.requests) > first else None)
    assert (champ.pull(**MAY)["status"], champ.totals()) == ("failed", "3.00")


def test_a_large_removal_is_held_until_it_is_confirmed(champ, vendor):
    orders = [vendor.sell(may(5, i), "1.00", customer=i + 1) for i in range(50)]
    champ.pull(**MAY)
    for order in orders[:11]:
        vendor.delete(order)
    assert "11 of the 50 rows" in champ.pull(**MAY)["warnings"][0]
    assert (champ.totals(), health(champ)["status"]) == ("50.00", "held")
    assert "is held" in champ.report()["warnings"][0]

    def confirm():
        return champ.http.post(f"{champ.connector_path}/pulls/confirm")

    vendor.delete(orders[11])
    champ.finish(confirm())
    assert (champ.totals(), "12 rows" in health(champ)["cause"]) == ("50.00", True)
    champ.finish(confirm())
    assert (champ.totals(), health(champ)["status"], confirm().status_code) == ("38.00", "ok", 409)


@pytest.mark.parametrize(("sold", "deleted"), [(12, 10), (55, 11)])
def test_ten_rows_or_a_fifth_go_unasked(champ, vendor, sold, deleted):
    orders = [vendor.sell(may(5, i), "1.00") for i in range(sold)]
    champ.pull(**MAY)
    for order in orders[:deleted]:
        vendor.delete(order)
    assert champ.pull(**MAY)["rows_written"] >= deleted
    assert champ.totals() == f"{sold - deleted}.00"


def test_an_emptied_day_is_removed_only_once_confirmed_and_the_job_says_how_much(champ, vendor):
    vendor.sell(may(5), "1.00")
    gone = vendor.sell(may(6), "40.00")
    champ.pull(**MAY)
    vendor.delete(gone)
    assert "nothing at all for 2026-05-06" in champ.pull(**MAY)["warnings"][0]
    held = ok(champ.http.get(f"{champ.connector_path}/pulls/held"))
    assert [row["order_id"] for row in held["items"]] == [gone]
    assert held["amounts"] == {"USD": "40.00"}

    confirm = f"{champ.connector_path}/pulls/confirm"
    assert champ.http.post(confirm, json={"hold_id": "another"}).status_code == 409
    job = champ.finish(champ.http.post(confirm, json={"hold_id": held["hold_id"]}))
    assert (job["rows_removed"], job["amounts_removed"]) == (1, {"USD": "40.00"})
    assert (champ.totals(), health(champ)["status"]) == ("1.00", "ok")


def test_a_campaign_that_vanishes_whole_is_held(champ, vendor):
    vendor.sell(may(5), "1.00")
    hidden = vendor.transact(may(5, 1), "40.00", campaignId="9")
    champ.pull(**MAY)
    vendor.delete(hidden["orderId"])
    assert "campaignId 9 has vanished" in champ.pull(**MAY)["warnings"][0]
    assert champ.totals() == "41.00"


def test_an_empty_reply_that_passes_loses_nothing_from_a_first_pull(champ, vendor):
    vendor.sell(may(30), "7.00")
    vendor.script = [error(NO_ROWS)]
    champ.pull(**MAY)
    assert champ.totals() == "7.00"


def test_an_unexpected_exception_fails_health_and_is_logged_well_enough_to_debug(champ, vendor, monkeypatch):
    def fail(*_):
        try:
            raise KeyError("buyer@example.com")
        except KeyError as cause:
            raise TypeError("buyer@example.com") from cause

    with monkeypatch.context() as patch, capture_logs() as logged:
        patch.setattr(TransactionsApi, "list_created", fail)
        assert champ.pull(**MAY)["status"] == "failed"
    assert health(champ)["status"] == "failing"
    assert "TypeError" in health(champ)["cause"]
    [fault] = [event for event in logged if event["event"] == "fault"]
    assert (fault["client"], fault["connector"]) == (champ.name, champ.connector)
    assert any(place.startswith("app/pipeline/pulls/slices.py:") for place in fault["places"])
    assert [cause["type"] for cause in fault["causes"]] == ["KeyError"]
    assert "example.com" not in str([fault, health(champ)])

    champ.pull(**MAY)
    assert health(champ)["status"] == "ok"


def test_a_pull_made_while_the_clock_ran_ahead_hides_no_later_change(champ, vendor, runtime):
    champ.pull()
    address = ConnectorAddress(champ.name, champ.connector)
    next_week = datetime.now(UTC) + timedelta(days=7)
    runtime.store.pulls.save(address, replace(runtime.store.pulls.get(address), cursor=next_week))
    vendor.sell(datetime.now(UTC), "5.00")
    champ.pull()
    assert champ.totals() == "5.00"


def legacy(*orders):
    return "order_id,transaction_at,amount\n" + "".join(f"{order},{day},50\n" for order, day in orders)


def test_legacy_totals_go_with_their_window_but_not_with_an_empty_read(champ, vendor):
    champ.load(legacy(("APRIL", "2026-04-30"), *((f"OLD{i}", "2026-05-03") for i in range(20))), legacy=True)
    assert (champ.pull(**MAY)["error"], champ.totals()) == (None, "1050.00")
    vendor.sell(may(3), "7.00")
    champ.pull(**MAY)
    assert champ.totals("unknown_revenue", "net_revenue") == ["50.00", "57.00"]


def test_a_row_that_arrives_after_the_read_began_stays(champ, vendor, gate):
    vendor.sell(may(30), "7.00")
    vendor.sell(may(3), "7.00")
    champ.load(legacy(("BEFORE", "2026-05-03")), legacy=True)
    gate.close(1)
    reply = start(champ, **MAY)
    assert gate.reached.wait(60)
    champ.load(legacy(("DURING", "2026-05-03")), legacy=True)
    gate.opened.set()
    champ.finish(reply)
    assert champ.rows("order_id", transaction_class="unknown") == ["DURING"]


def test_a_removed_record_comes_back_through_a_pull(champ, vendor):
    kept = vendor.sell(may(3), "7.00")
    with CheckoutChamp() as fuller:
        assert fuller.sell(may(3), "7.00") == kept
        fuller.sell(may(3, 1), "2.00")
        totals = []
        for source in (fuller, vendor, fuller):
            ok(champ.http.put(champ.connector_path, json={"base_url": source.url}))
            champ.pull(**MAY)
            totals.append(champ.totals())
    assert totals == ["9.00", "7.00", "9.00"]


def test_a_waiting_backfill_holds_up_neither_other_clients_nor_the_ledger(champ, vendor, gate, brand):
    vendor.sell(may(30), "1.00")
    gate.close(2)
    reply = start(champ, **MAY)
    assert gate.reached.wait(60)
    brand.send(sale("a", "5.00"))
    assert champ.replay()["status"] == "succeeded"
    assert (health(champ)["status"], health(champ)["progress"]) == ("backfilling", {"done": 8, "total": 31})
    gate.opened.set()
    assert champ.finish(reply)["status"] == "succeeded"


def test_a_postback_is_read_between_the_slices_of_a_backfill(champ, vendor, gate):
    order = vendor.sell(datetime.now(UTC), "5.00")
    vendor.sell(datetime(2025, 12, 30, 16, tzinfo=UTC), "1.00")
    gate.close(1)
    reply = start(champ, start="2025-01-01", end="2025-12-31")
    assert gate.reached.wait(60)
    ok(champ.post(*vendor.webhook(order)))
    eventually(lambda: champ.health()["pending"] == 2 and health(champ)["last_webhook_at"] and champ.replay())
    gate.opened.set()
    champ.finish(reply)
    assert order.encode() in vendor.requests[1].body
    assert len(vendor.requests) > 4


@pytest.mark.usefixtures("started")
def test_a_reread_is_tried_until_it_works(champ, vendor):
    order = vendor.sell(may(3), "5.00")
    vendor.script = [Reply(b"", 503)] * 5
    champ.deliver(vendor.webhook(order))
    assert (health(champ)["status"], health(champ)["failed"], champ.totals()) == ("failing", 1, "0.00")
    eventually(lambda: health(champ)["status"] == "ok")
    assert champ.totals() == "5.00"


def test_a_postback_waits_for_credentials(connect, vendor):
    champ = connect(vendor, credentials={})
    assert champ.http.post(f"{champ.connector_path}/pulls", json={}).status_code == 422
    champ.deliver(vendor.webhook(vendor.sell(may(3), "5.00")))
    assert "credentials" in health(champ)["remedy"]
    ok(champ.http.put(champ.connector_path, json={"credentials": vendor.credentials}))
    eventually(lambda: health(champ)["failed"] == 0)
    assert champ.totals() == "5.00"


def test_a_postback_may_carry_its_token_in_three_ways(champ, vendor):
    url, query = f"/v1/webhooks/{champ.name}/{champ.connector}", {"clientOrderId": vendor.sell(may(3), "5.00")}

    def statuses(token):
        return [
            champ.http.get(url, params=query | {"token": token}).status_code,
            champ.http.post(url, data=query, headers={"X-Webhook-Token": token}).status_code,
            champ.http.put(url, json=query, auth=("anyone", token)).status_code,
        ]

    assert (statuses("wrong"), statuses(""), statuses(vendor.secret)) == ([401] * 3, [401] * 3, [200] * 3)
    champ.settle()
    assert (champ.totals(), champ.failures()) == ("5.00", [])


def test_a_retry_asks_again_for_an_order_that_could_not_be_read(champ, vendor):
    vendor.garble(vendor.sell(may(3), "5.00"))
    champ.pull(**MAY)
    asked = len(vendor.requests)
    champ.retry()
    champ.settle()
    assert (len(vendor.requests), len(champ.failures())) == (asked + 1, 1)


def test_a_retry_ends_a_failure_only_once_the_order_has_been_read(champ, vendor):
    vendor.garble(vendor.sell(may(3), "5.00"))
    champ.pull(**MAY)
    vendor.fault = "empty"
    champ.retry()
    champ.settle()
    assert len(champ.failures()) == 1


def test_a_long_retry_after_postpones_the_job(champ, vendor, runtime):
    vendor.sell(may(3), "5.00")
    vendor.script = [Reply(b"", 429, (("Retry-After", "3600"),))]
    reply = start(champ, **MAY)
    eventually(lambda: "pause" in (health(champ)["cause"] or ""))
    assert len(vendor.requests) == 1
    address = ConnectorAddress(champ.name, champ.connector)
    runtime.store.pulls.save(address, replace(runtime.store.pulls.get(address), wait_until=None))
    assert (champ.finish(reply)["error"], champ.totals()) == (None, "5.00")


def test_waits_follow_the_rate_limit_retry_after_and_then_backoff(vendor):
    vendor.script = [Reply(b"", 429, (("Retry-After", "7"),)), *[Reply(b"", 500)] * 4]
    waits = []
    with httpx.Client(base_url=vendor.url) as client, pytest.raises(RetryableVendorError):
        HttpClient(client, waits.append, RateLimiter(RateLimit(4, 60))).post("/", lambda reply: reply)
    assert waits[1::2] == [7, 2, 4, 8]
    assert [wait > 30 for wait in waits[::2]] == [False] * 4 + [True]


def test_the_cursor_moves_only_past_what_is_stored(champ, vendor, runtime):
    champ.pull()
    address = ConnectorAddress(champ.name, champ.connector)
    long_ago = datetime.now(UTC) - timedelta(days=20)
    runtime.store.pulls.save(address, replace(runtime.store.pulls.get(address), cursor=long_ago))
    vendor.sell(long_ago + timedelta(days=3), "5.00")
    vendor.fault = "refused"
    assert champ.pull()["status"] == "failed"
    vendor.fault = None
    assert (champ.pull()["error"], champ.totals(), health(champ)["status"]) == (None, "5.00", "ok")


def test_a_first_pull_that_fails_is_taken_up_by_the_next(champ, vendor):
    vendor.sell(datetime.now(UTC) - timedelta(days=300), "5.00")
    # An empty slice is read twice, so the fifth request is for the third slice.
    vendor.before_reply = lambda _: setattr(vendor, "fault", "refused" if len(vendor.requests) == 5 else None)
    assert champ.pull()["status"] == "failed"
    assert "pulled only from" in champ.report(start=date.today() - timedelta(days=300))["warnings"][-1]  # noqa: DTZ011
    job = champ.pull()
    assert (job["progress"]["total"], champ.totals()) == (401 - 8 - 32, "5.00")


def test_the_schedule_takes_the_history_then_changes_and_daily_the_last_35_days(connect, vendor, runtime, monkeypatch):
    champ = connect(vendor, pull_every=15)
    address = ConnectorAddress(champ.name, champ.connector)

    # Other tests' connectors must not come due.
    monkeypatch.setattr(plans, "can_pull", lambda connector: connector.address == address)

    def queued_after(**later):
        before = runtime.store.jobs.list_of_kind(address, "pull")
        for _ in range(2):
            queue_due_pulls(runtime.store, datetime.now(UTC) + timedelta(**later))
        champ.settle()
        return [job.task for job in runtime.store.jobs.list_of_kind(address, "pull")[len(before) :]]

    assert queued_after(minutes=14) == []
    assert [task.purpose for task in queued_after(minutes=16)] == ["history"]
    assert [task.purpose for task in queued_after(minutes=31)] == ["changes"]
    [daily] = queued_after(hours=25)
    assert (daily.purpose, daily.days[1] - daily.days[0]) == ("daily", timedelta(days=35))

    ok(champ.http.put(champ.connector_path, json={"credentials": {"password": "wrong"}}))
    assert (len(queued_after(minutes=46)), health(champ)["status"]) == (1, "failing")
    assert queued_after(minutes=59) == []
    ok(champ.http.put(champ.connector_path, json={"pull_every": 0}))


def run_daily(brand, runtime, purpose=PullKind.DAILY):
    today = datetime.now(UTC).date()
    task = PullTask(purpose=purpose, days=(today, today) if purpose is PullKind.DAILY else None, is_scheduled=True)
    job = runtime.store.jobs.save(Job(address=ConnectorAddress(brand.name, brand.connector), task=task))
    brand.settle()
    return runtime.store.jobs.get(job.id).status


def test_a_step_that_outlasts_its_turn_is_not_done_again(champ, vendor, runtime, monkeypatch):
    vendor.sell(datetime.now(UTC).replace(hour=12), "1.00")
    champ.pull()
    monkeypatch.setattr(rotation, "_RUN_SECONDS", 0.3)
    vendor.before_reply, asked = lambda _: time.sleep(0.35), len(vendor.requests)
    assert (run_daily(champ, runtime), len(vendor.requests)) == ("succeeded", asked + 3)


def test_a_failed_daily_read_shows_until_one_succeeds(champ, vendor, runtime):
    vendor.script = [Reply(b"", 500)] * 5
    seen = [
        (run_daily(champ, runtime, purpose), health(champ)["status"])
        for purpose in (PullKind.DAILY, PullKind.CHANGES, PullKind.DAILY)
    ]
    assert seen == [("failed", "failing"), ("succeeded", "failing"), ("succeeded", "ok")]


@pytest.mark.usefixtures("started")
def test_an_order_that_cannot_be_reread_keeps_no_other_out(champ, vendor, runtime):
    *_, bad = orders = [vendor.sell(may(3), "5.00") for _ in range(3)]
    vendor.before_reply = lambda request: vendor.script.extend([Reply(b"", 500)] * (bad.encode() in request.body))
    rereads = runtime.store.rereads(ConnectorAddress(champ.name, champ.connector))
    rereads.request(orders)
    eventually(lambda: rereads.retry_now() or health(champ)["failed"] == 1)
    assert champ.totals() == "10.00"
    vendor.before_reply = lambda _: None
    eventually(lambda: rereads.retry_now() or health(champ)["status"] == "ok")


@pytest.mark.usefixtures("started")
def test_a_postback_that_outruns_its_order_is_read_again(champ, vendor):
    order = vendor.sell(may(3), "5.00")
    vendor.script = [Reply({"result": "ERROR", "message": "No orders matching those parameters could be found"})]
    champ.deliver(vendor.webhook(order))
    assert health(champ)["status"] == "ok"
    eventually(lambda: champ.totals() == "5.00")
    assert len(vendor.requests) == 2


def test_a_report_past_the_days_pulled_says_so(champ):
    champ.pull(**MAY)
    assert champ.report(**MAY)["warnings"] == []
    assert "only to 2026-05-31" in champ.report(start="2026-05-01", end="2026-09-30")["warnings"][0]


def test_a_connector_that_misses_its_pulls_is_stale(champ, runtime):
    address = ConnectorAddress(champ.name, champ.connector)
    runtime.store.pulls.save(address, replace(runtime.store.pulls.get(address), cursor=may(1)))
    assert health(champ)["status"] == "ok"
    ok(champ.http.put(champ.connector_path, json={"pull_every": 600}))
    assert health(champ)["status"] == "stale"
    ok(champ.http.put(champ.connector_path, json={"pull_every": 0}))


@pytest.mark.parametrize(
    "body", [{"to": "2026-05-01"}, {"from": "2026-05-02", "to": "2026-05-01"}, {"from": "2999-01-01"}]
)
def test_a_range_that_makes_no_sense_is_refused(champ, body):
    assert champ.http.post(f"{champ.connector_path}/pulls", json=body).status_code == 422


@pytest.mark.slow
def test_a_backfill_resumes_after_a_crash_and_the_command_follows_it(tmp_path, vendor, gate):
    salesledger = Command(tmp_path)
    gone = vendor.sell(may(30), "100.00")
    vendor.sell(may(30, 1), "0.00")
    vendor.sell(may(10), "0.00")
    vendor.sell(may(2), "5.00")
    with salesledger.serve() as admin:
        champ = Brand.create(admin, "acme", vendor.vendor, base_url=vendor.url, credentials=vendor.credentials)
        champ.pull(**MAY)
        vendor.delete(gone)
        # The first slice lacks a record, so it is read twice.
        gate.close(len(vendor.requests) + 3)
        start(champ, **MAY)
        assert gate.reached.wait(60)
        admin.process.kill()
    asked = len(vendor.requests)
    result = salesledger("pull", "--client=acme", "--from=2026-05-02", "--to=2026-05-02")
    assert (result.returncode, result.stderr) == (0, "")
    with salesledger.serve() as admin:
        champ.http = admin
        champ.settle()
        assert champ.totals() == "5.00"
    assert len(vendor.requests) == asked + 2
