"""When a vendor's daily figures are read, shown on a vendor that only notes the days asked of it."""

from datetime import UTC, datetime, timedelta

import pytest

from app.connectors import VENDORS
from app.connectors.base.contract import Accepted, MetricsSpec, Options, PullSpec, Rejected, Vendor
from app.connectors.base.rows import build_base_row
from app.ledger.accounts import ConnectorAddress
from app.pipeline.pulls import plans
from tests.support.ad_metrics import fact, snapshot
from tests.support.brand import ok


class Model(Options):
    model: str = "a"


class Platform:
    def __init__(self):
        self.days = []
        self.extra = lambda source: []

    def read(self, source, http, days):
        self.days.append(len(days))
        yield from self.extra(source)
        yield snapshot("campaign", fact(1, campaign="1:Winter"), day=days.last)


@pytest.fixture
def platform(monkeypatch):
    found = Platform()
    figures = MetricsSpec("spend", found.read, restated_days=2, history_days=9, days_at_once=6)
    pulling = PullSpec(lambda credentials: "http://127.0.0.1:1", None, "nothing", metrics=figures)
    monkeypatch.setitem(
        VENDORS,
        "meta_ads",
        Vendor(title="Meta Ads", pull_spec=pulling, has_orders=False, platform="meta", options=Model),
    )
    return found


@pytest.fixture
def ads(brand, platform):
    added = brand.add("ads", "meta_ads")
    yield added
    ok(added.http.put(added.connector_path, json={"pull_every": 0, "options": {"model": None}}))


def test_the_history_is_read_once_and_again_under_other_options(ads, platform):
    ads.pull()
    ads.pull()
    ok(ads.http.put(ads.connector_path, json={"options": {"model": "b"}}))
    ads.pull()
    assert platform.days == [6, 4, 3, 6, 4]
    warnings = ads.get("reports/paid-acquisition", start="2020-01-01")["warnings"]
    assert any("pulled only from" in warning for warning in warnings)


def test_figures_are_due_every_six_hours(ads, platform, runtime, monkeypatch):
    # Other tests' connectors must not come due.
    monkeypatch.setattr(plans, "can_pull", lambda connector: (connector.client, connector.name) == (ads.name, "ads"))

    def queued(hours):
        plans.queue_due_pulls(runtime.store, datetime.now(UTC) + timedelta(hours=hours))
        return len(runtime.store.jobs.list_of_kind(ConnectorAddress(ads.name, "ads"), "pull"))

    assert (queued(5.9), queued(6.1)) == (0, 1)
    ads.settle()


def test_a_row_that_cannot_be_read_fails_the_read_until_one_is_whole(ads, platform):
    platform.extra = lambda source: [Rejected("A row is odd.")]
    assert (ads.pull()["status"], ads.health()["status"]) == ("failed", "failing")
    assert ads.get("reports/paid-acquisition")["totals"]["spend"] == "1.00"
    platform.extra = lambda source: []
    assert (ads.pull()["status"], ads.health()["status"], platform.days) == ("succeeded", "ok", [6, 6, 4])


def test_a_vendor_without_orders_can_never_write_a_ledger_row(ads, platform, runtime):
    platform.extra = lambda source: [Accepted((build_base_row(source, "A", "1"),))]
    assert ads.pull()["status"] == "failed"
    assert not runtime.store.sales(ConnectorAddress(ads.name, "ads")).has_rows()
