import hmac
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from app.connectors.base.contract import Rejected
from app.connectors.base.http import FatalVendorError, IncompleteListing, RetryableVendorError, VendorError
from app.connectors.meta_ads import META_ADS
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.date_ranges import DateRange
from tests.support.ad_metrics import DAY, fact, snapshot
from tests.support.ad_platforms import paid, pulled, pulling, spends
from tests.support.brand import sample
from tests.vendors.meta_ads import ACCOUNT, TOKEN, MetaAds, error
from tests.vendors.simulator import Reply

NEXT = DAY + timedelta(1)
WEEK = DateRange(DAY, DAY + timedelta(6))
ITS_ZONE = Reply({"currency": "USD", "timezone_name": "UTC"})
NOTHING = Reply({"data": []})


@pytest.fixture
def meta():
    with MetaAds() as meta:
        meta.spend(DAY, "31", "180.22", "352.5", 4)
        yield meta


def real(name):
    return Reply(sample(f"ads/meta_{name}.json").read_bytes())


def test_the_account_and_its_ads_are_apart_and_a_purchase_counts_once_without_carts(meta):
    ad = {"account": ACCOUNT, "campaign": "11:Winter", "adset": "21:Broad", "ad": "31:Ad 31"}
    assert pulled(meta) == [
        snapshot("account", fact("180.22", "352.5", 4, account=ACCOUNT), account=ACCOUNT),
        snapshot("ad", fact("180.22", "352.5", 4, **ad), account=ACCOUNT),
    ]


@pytest.mark.parametrize(
    ("values", "revenue"),
    [
        ({"offsite_conversion.fb_pixel_purchase": "1", "purchase": "2", "omni_purchase": "3"}, 3),
        ({"offsite_conversion.fb_pixel_purchase": "1", "purchase": "2"}, 2),
        ({"offsite_conversion.fb_pixel_purchase": "1", "onsite_web_purchase": "9"}, 1),
        ({"omni_initiated_checkout": "9"}, 0),
    ],
)
def test_the_widest_type_of_purchase_is_taken(meta, values, revenue):
    meta.edit = lambda row: row | {"action_values": [{"action_type": k, "value": v} for k, v in values.items()]}
    assert pulled(meta)[0].facts[0].revenue == revenue


def test_deleted_ads_and_ads_that_only_collect_purchases_are_kept(meta):
    meta.spend(DAY, "32", "10", is_deleted=True)
    meta.spend(DAY, "33", "0", "25", 1)
    assert [(fact.spend, fact.revenue) for fact in pulled(meta)[1].facts[1:]] == [(10, 0), (0, 25)]


def test_a_real_page_of_ads(meta):
    page = real("insights_ad_daily")
    meta.script = [ITS_ZONE, NOTHING, page, NOTHING]
    facts = [fact for found in pulled(meta, DateRange(date(2026, 4, 2), date(2026, 4, 9))) for fact in found.facts]
    rows = json.loads(page.body)["data"]
    assert [fact.spend for fact in facts] == [Decimal(row["spend"]) for row in rows]
    assert next(fact.purchases for fact in facts if fact.ad_path.ad_name == "ad 53") == 1
    assert meta.requests[-1].query["after"] == "MzY2NzkwMjA3MDc4NQZDZD"


def test_a_real_background_report(meta):
    # It was asked for three days, and for no spend.
    result = json.loads(real("async_3_result").body)
    last_day = Reply(result | {"data": [result["data"][-1] | {"spend": "5"}]})
    meta.script = [ITS_ZONE, error(100, 1487534), real("async_1_create"), real("async_2_status"), last_day, NOTHING]
    (found,) = pulled(meta, DateRange(date(2021, 8, 9), date(2021, 8, 9)))
    assert (found.facts[0].purchases, meta.requests[-2].path) == (11, "/v27.0/192025512975195/insights")


def test_pages_go_by_cursor_and_the_token_is_in_no_address(meta):
    meta.page_size, meta.credentials["app_secret"] = 1, "shh"
    meta.spend(DAY, "32", "1")
    assert spends(pulled(meta, options={"version": "v26.0"}))["ad", 2] == "181.22"
    assert len(meta.requests) == 4
    for request in meta.requests:
        assert request.path.startswith(f"/v26.0/act_{ACCOUNT}")
        assert TOKEN not in str(request.query)
        assert request.query["appsecret_proof"] == hmac.new(b"shh", TOKEN.encode(), "sha256").hexdigest()


@pytest.mark.parametrize("fault", ["truncated", "looping"])
def test_a_listing_that_is_not_whole_gives_no_snapshot(meta, fault):
    meta.page_size, meta.fault = 1, fault
    meta.spend(DAY, "32", "1")
    outcomes = pulling(meta)
    assert next(outcomes).level == "account"
    with pytest.raises(VendorError):
        next(outcomes)


@pytest.mark.parametrize(
    "change", [{"date_stop": str(NEXT)}, {"date_start": str(NEXT), "date_stop": str(NEXT)}, {"ad_id": "31"}]
)
def test_a_row_of_a_period_or_another_day_or_listed_twice_fails_the_listing(meta, change):
    meta.spend(DAY, "32", "1")
    meta.edit = lambda row: row | change
    with pytest.raises(IncompleteListing):
        pulled(meta)


@pytest.mark.parametrize("change", [{"spend": "NaN"}, {"spend": ""}, {"actions": 3}, {"ad_id": ""}])
def test_an_unreadable_row_holds_back_only_its_own_day_and_level(meta, change):
    meta.spend(DAY, "32", "1")
    meta.spend(NEXT, "31", "2")
    meta.edit = lambda row: row | change if row.get("ad_id") == "32" else row
    outcomes = pulled(meta, WEEK)
    (rejected,) = [outcome for outcome in outcomes if isinstance(outcome, Rejected)]
    assert "by ad for 2026-03-02" in rejected.cause
    assert set(spends(outcome for outcome in outcomes if outcome is not rejected)) == {
        ("account", 2),
        ("account", 3),
        ("ad", 3),
    }


@pytest.mark.parametrize("reply", [error(100, 1487534), error(100, 1504018), error(2, 1504038), error(1, status=500)])
def test_too_much_data_is_asked_for_in_shorter_ranges(meta, reply):
    for i in range(7):
        meta.spend(DAY + timedelta(i), "32", "1")
    expected = spends(pulled(meta, WEEK))
    meta.most_days, meta.too_much = 2, reply
    assert spends(pulled(meta, WEEK)) == expected
    assert {request.method for request in meta.requests} == {"GET"}


def test_a_day_that_is_too_much_runs_in_the_background_until_it_is_wholly_complete(meta):
    meta.most_days, meta.statuses = 0, [("Job Skipped", 0), ("Job Running", 100), ("Job Completed", 99)]
    assert spends(pulled(meta))["ad", 2] == "180.22"
    assert [request.path for request in meta.requests[-4:]] == [*["/v27.0/1"] * 3, "/v27.0/1/insights"]


@pytest.mark.parametrize(("status", "cause"), [("Job Failed", "failed 3 times"), ("Job Running", "an hour")])
def test_a_background_report_is_not_awaited_for_ever(meta, status, cause):
    meta.most_days, meta.statuses = 0, [(status, 0)] * 200
    with pytest.raises(RetryableVendorError, match=cause):
        pulled(meta)


@pytest.mark.parametrize("reply", [error(4, 1504022), error(2, 1504043), error(9, is_transient=True), Reply(b"{")])
def test_a_busy_vendor_is_asked_again(meta, reply):
    meta.script = [reply] * 2
    assert len(pulled(meta)) == 2


@pytest.mark.parametrize("code", [4, 17, 613, 80000, 80004])
def test_a_lasting_throttle_postpones_the_pull_and_shortens_nothing(meta, code):
    meta.script = [ITS_ZONE, *[error(code, status=403)] * 5]
    with pytest.raises(RetryableVendorError) as raised:
        pulled(meta, WEEK)
    assert (raised.value.is_long, len(meta.requests)) == (True, 6)


@pytest.mark.parametrize(
    ("reply", "kind", "remedy"),
    [
        (error(190), FatalVendorError, "access_token"),
        (error(190, status=200), FatalVendorError, "access_token"),
        (error(200), FatalVendorError, "ads_read"),
        (error(2635), FatalVendorError, "version"),
        (error(3018), VendorError, "37 months"),
        (error(100, 33), VendorError, "account_id"),
        (Reply(TOKEN.encode(), 404), FatalVendorError, "base_url"),
    ],
)
def test_an_error_is_known_by_its_code_and_quotes_nothing(meta, reply, kind, remedy):
    meta.script = [reply]
    with pytest.raises(VendorError, match=remedy) as raised:
        pulled(meta)
    assert (type(raised.value), TOKEN in str(raised.value), len(meta.requests)) == (kind, False, 1)


def test_the_accounts_tomorrow_is_not_asked_for(meta):
    now = datetime(2026, 3, 3, 2, tzinfo=UTC)
    assert pulled(meta, DateRange(NEXT, NEXT), now=now) == []
    pulled(meta, DateRange(DAY, NEXT), now=now)
    assert {json.loads(request.query["time_range"])["until"] for request in meta.requests[2:]} == {str(DAY)}


@pytest.mark.parametrize("credentials", [{"account_id": "1/ads"}, {"account_id": "1,2"}, {"access_token": "a b"}])
def test_credentials_that_could_never_work_are_refused(credentials):
    with pytest.raises(Invalid, match=next(iter(credentials))):
        META_ADS.check_secrets(Secrets(credentials=credentials))


def test_restated_days_are_read_again_and_an_empty_or_refused_read_erases_nothing(meta, connect, caplog):
    caplog.set_level("DEBUG", "httpx")
    meta.spend(day := datetime.now(UTC).date() - timedelta(27), "31", "10", "20", 1)
    brand = connect(meta)
    assert brand.pull()["status"] == "succeeded"
    meta.spend(day, "31", "10", "45", 2)
    for meta.fault in (None, "empty", "refused"):
        job = brand.pull()
        assert paid(brand, "spend", "total_revenue", start=str(day)) == ["10.00", "45.00"]
    assert "Meta refused the access token" in job["error"]
    assert TOKEN not in f"{job}{brand.health()}{caplog.text}"


def test_a_file_imported_twice_or_beside_the_api_never_doubles_spend(meta, connect):
    file = "Day,Campaign name,Ad name,Amount spent (USD)\n,,,180.22\n2026-03-02,Winter,Ad 31,180.22\n"
    brand = connect(meta)
    other = brand.add("files", "meta_ads")
    for step in (lambda: brand.load(file), lambda: brand.load(file), lambda: brand.pull(DAY, DAY)):
        assert step()["status"] == "succeeded"
        assert paid(brand, "spend") == ["180.22"]
    assert [owner.load(file)["status"] for owner in (brand, other)] == ["succeeded"] * 2
    assert paid(brand, "spend", "total_revenue") == ["180.22", "352.50"]
    assert paid(brand, "spend", grain="ad") == {"Ad 31": ["180.22"]}
    assert "Line 4" in brand.load(file.replace("180.22", "1") + "2026-03-02,Winter,Ad 32,x\n")["error"]
    assert paid(brand, "spend", grain="ad") == {"Ad 31": ["180.22"]}
    assert brand.rows() == []
