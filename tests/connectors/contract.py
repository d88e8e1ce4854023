"""What every connector must do. Each vendor's tests subclass one of these, and name their simulator."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from app.connectors import VENDORS
from app.pipeline.pulls import job as steps
from tests.support.brand import ok
from tests.vendors.simulator import PERSONAL, Reply

PROVENANCE = ("connector", "feed", "delivery_id", "received_at", "triggered_at", "source_payload", "detail")
NOON = datetime.now(UTC).replace(hour=17, minute=0, second=0, microsecond=0) - timedelta(days=10)
RANGE = {"start": (NOON - timedelta(days=2)).date(), "end": (NOON + timedelta(days=2)).date()}


class PushContract:
    """For a vendor without an API to pull from. `Contract` adds the rest."""

    simulator: type

    @pytest.fixture
    def vendor(self, unpaced):
        with self.simulator() as vendor:
            vendor.page_size = 3
            yield vendor

    @pytest.fixture
    def orders(self, vendor):
        """Eight sales of 10.01 by four customers, over two days."""
        return [vendor.sell(NOON + timedelta(days=i // 4, minutes=-i), "10.01", customer=i % 4 + 1) for i in range(8)]

    @pytest.fixture
    def brand(self, connect, vendor):
        return connect(vendor)

    def test_a_webhook_counts_once_and_only_with_its_secret(self, brand, vendor, orders):
        brand.deliver(vendor.webhook(orders[0]), vendor.webhook(orders[0]))
        assert brand.totals("net_revenue", "unique_orders") == ["10.01", 1]
        assert [word for word in PERSONAL if word in json.dumps(brand.rows(), default=str)] == []
        # A replaced secret is accepted for a day, unless it is removed first.
        for secret in (None, "ANOTHERSECRET"):
            ok(brand.http.put(brand.connector_path, json={"webhook_secret": secret}))
        assert brand.post(*vendor.webhook(orders[1])).status_code == 401

    def test_an_unreadable_webhook_fails_alone(self, brand, vendor, orders):
        vendor.garble(orders[0])
        brand.deliver(*map(vendor.webhook, orders[:2]))
        assert (brand.totals(), brand.health()["failed"]) == ("10.01", 1)


class Contract(PushContract):
    has_customers = True
    """Without them, every sale is an initial one."""
    refunds_in_part = True
    changes_hold_old_refunds = True
    """If not, a refund of an old sale comes by webhook, or with the daily sweep."""
    tries_when_refused = 1
    """More than one where a refusal may be a passing one."""
    only_pushed = ()
    """The fields that a webhook gives, and the API does not."""

    def test_rows_add_up_to_the_vendors_total_and_a_repeat_changes_nothing(self, brand, vendor, orders):
        vendor.refund(orders[0], "2.50" if self.refunds_in_part else "10.01", NOON + timedelta(hours=1))
        assert brand.pull(**RANGE)["error"] is None
        measures = "net_revenue", "unique_orders", "initial_sales", "upsells", "refunds"
        net, classes = "77.58" if self.refunds_in_part else "70.07", [4, 4] if self.has_customers else [8, 0]
        assert brand.totals(*measures) == [net, 8, *classes, 1]
        before = brand.rows()
        assert brand.pull(**RANGE)["rows_written"] == 0
        assert brand.rows() == before

    def test_a_check_tells_good_credentials_from_refused_ones_and_stores_nothing(self, brand, vendor):
        vendor.sell(datetime.now(UTC) - timedelta(days=1), "50.00")
        assert ok(brand.http.post(f"{brand.connector_path}/check"))["works"] is True
        vendor.fault = "refused"
        assert ok(brand.http.post(f"{brand.connector_path}/check"))["works"] is False
        assert (brand.rows(), brand.health()["connectors"][0]["last_pull_at"]) == ([], None)

    def test_a_webhook_and_a_pull_agree(self, brand, vendor, orders):
        brand.deliver(*map(vendor.webhook, orders[:2]))
        access = {"base_url": vendor.url, "credentials": vendor.credentials, "pull_every": 0}
        pulled = brand.add("pulled", vendor.vendor, role="evidence", **access)
        for order in orders[2:]:
            vendor.delete(order)
        pulled.pull(**RANGE)
        stored = [brand.rows(connector=name) for name in (brand.connector, pulled.connector)]
        facts = [[row | dict.fromkeys((*PROVENANCE, *self.only_pushed)) for row in rows] for rows in stored]
        assert len(facts[0]) == 2
        assert facts[0] == facts[1]

    def test_a_first_pull_takes_the_history_and_the_next_takes_the_changes(self, brand, vendor):
        now = datetime.now(UTC).replace(microsecond=0)
        reach = now - timedelta(VENDORS[vendor.vendor].pull_spec.history_days)
        vendor.sell(reach - timedelta(days=3), "1000.00")
        old = vendor.sell(reach + timedelta(days=2), "20.00")
        assert (brand.pull()["error"], brand.totals()) == (None, "20.00")
        vendor.sell(now, "7.00")
        vendor.refund(old, "20.00", now)
        if not self.changes_hold_old_refunds:
            brand.deliver(vendor.webhook(old))
        assert (brand.pull()["error"], brand.totals()) == (None, "7.00")

    def test_only_a_whole_read_removes_what_the_vendor_no_longer_has(self, brand, vendor, orders):
        brand.pull(**RANGE)
        vendor.delete(orders[3])
        for fault in ("empty", "truncated", "looping", "refused"):
            vendor.fault = fault
            job, health = brand.pull(**RANGE), brand.health()
            assert (job["status"], health["status"], brand.totals()) == ("failed", "failing", "80.08"), fault
            assert health["connectors"][0]["remedy"] in job["error"], fault
        vendor.fault = None
        assert (brand.pull(**RANGE)["error"], brand.totals()) == (None, "70.07")

    @pytest.fixture
    def long_backfill(self, brand, vendor, monkeypatch):
        """Pulls three slices, with a fault in the middle one. They hold 1.00, 4 times 10.00, and 100.00."""
        vendor.sell(NOON, "1.00")
        for minutes in range(4):
            vendor.sell(NOON - timedelta(days=15, minutes=minutes), "10.00", customer=minutes + 2)
        vendor.sell(NOON - timedelta(days=45), "100.00")
        read_slice = steps.read_slice

        def pull(fault=None):
            def read_with_fault(session, job, task, days):
                vendor.fault = fault if days.first <= (NOON - timedelta(days=15)).date() <= days.last else None
                return read_slice(session, job, task, days)

            monkeypatch.setattr(steps, "read_slice", read_with_fault)
            return brand.pull((NOON - timedelta(days=47)).date(), RANGE["end"])

        assert pull()["error"] is None
        return pull

    def test_one_empty_slice_holds_its_removal(self, brand, long_backfill):
        job = long_backfill("empty")
        assert (job["rows_removed"], brand.totals()) == (0, "141.00")
        assert "lists nothing at all" in job["warnings"][0]
        assert brand.health()["status"] == "held"
        held = ok(brand.http.get(f"{brand.connector_path}/pulls/held"))
        assert [row["net_value"] for row in held["items"]] == ["10.00"] * 4

        long_backfill()
        assert (brand.totals(), brand.health()["status"]) == ("141.00", "ok")

    def test_one_broken_slice_fails_the_pull_and_removes_nothing(self, brand, long_backfill):
        for fault in ("truncated", "looping", "refused"):
            job = long_backfill(fault)
            assert (job["status"], brand.health()["status"], brand.totals()) == ("failed", "failing", "141.00"), fault

    def test_an_unreadable_order_fails_alone_and_keeps_its_rows(self, brand, vendor, orders):
        brand.pull(**RANGE)
        vendor.garble(orders[0])
        vendor.sell(NOON, "1.00", customer=9)
        job = brand.pull(**RANGE)
        assert (job["status"], job["rows_rejected"], brand.totals()) == ("succeeded", 1, "81.08")
        assert [failure["order_id"] for failure in brand.failures()] == [orders[0]]

    def test_a_busy_vendor_is_asked_again(self, brand, vendor, orders):
        vendor.script = [Reply(b"", 429, (("Retry-After", "0"),)), Reply(b"<html>", 503), Reply(b"<html>")]
        assert (brand.pull(**RANGE)["error"], brand.totals()) == (None, "80.08")

    def test_bad_credentials_fail_at_once(self, brand, vendor):
        secret = next(
            name for name in ("password", "access_token", "api_key", "consumer_secret") if name in vendor.credentials
        )
        ok(brand.http.put(brand.connector_path, json={"credentials": {secret: "wrong-secret"}}))
        job = brand.pull(**RANGE)
        assert (job["status"], len(vendor.requests)) == ("failed", self.tries_when_refused)
        assert "wrong-secret" not in job["error"]
        assert brand.health()["connectors"][0]["remedy"]

    def test_no_secret_or_personal_detail_reaches_a_row_a_log_or_an_error(self, brand, vendor, orders, capfd):
        private = [*PERSONAL, vendor.secret, *(v for k, v in vendor.credentials.items() if k != "shop")]
        vendor.garble(orders[0])
        brand.deliver(vendor.webhook(orders[1]))
        seen = [brand.pull(**RANGE), brand.rows(), brand.failures()]
        vendor.script = [Reply({"result": "ERROR", "message": " ".join(private), "errors": " ".join(private)})] * 9
        seen += [brand.pull(**RANGE), brand.health(), capfd.readouterr()]
        assert seen[3]["status"] == "failed"
        assert [word for word in private if word in json.dumps(seen, default=str)] == []
