from datetime import timedelta

import httpx
import pytest

from app.connectors.base import http
from app.connectors.base.contract import Rejected
from app.connectors.base.http import FatalVendorError, HttpClient, IncompleteListing, RetryableVendorError, VendorError
from app.connectors.google_ads import GOOGLE_ADS
from app.connectors.google_ads.client import sign_in
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.date_ranges import DateRange
from tests.support.ad_metrics import DAY, fact, snapshot
from tests.support.ad_platforms import paid, pulled, pulling, source, spends
from tests.vendors.google_ads import CUSTOMER, GRANT, TOKEN, GoogleAds, failure
from tests.vendors.simulator import Reply

WEEK = DateRange(DAY, DAY + timedelta(6))


@pytest.fixture
def google():
    with GoogleAds() as google:
        google.spend(DAY, "1", 45_230_001, 221.852265, 2.530741, "21", "31")
        google.spend(DAY, "2", 100_000_000)
        yield google


def test_micros_are_exact_values_are_not_micros_and_performance_max_is_only_a_campaign(google):
    figures, own = ("45.230001", "221.852265", "2.530741"), {"platform": "google", "account": CUSTOMER}
    brand = own | {"campaign": "1:Campaign 1"}
    assert pulled(google) == [
        snapshot("campaign", fact(*figures, **brand), fact(100, campaign="2:Campaign 2", **own), account=CUSTOMER),
        snapshot("ad", fact(*figures, adset="21:Group 21", ad="31", **brand), account=CUSTOMER),
    ]


def test_one_ad_in_two_groups_is_two_facts(google):
    google.spend(DAY, "1", 1_000_000, group="22", ad="31")
    assert [fact.ad_path.adset_id for fact in pulled(google)[1].facts] == ["21", "22"]


def test_a_day_restated_to_nothing_still_replaces_what_was_stored(google):
    google.spend(DAY + timedelta(1), "2", 0)
    assert spends(pulled(google, WEEK))["campaign", 3] == "0.00"


def test_the_manager_and_the_developer_token_are_sent_only_if_given(google):
    pulled(google)
    assert {"login-customer-id", "developer-token"}.isdisjoint(google.requests[-1].headers)
    google.credentials |= {"login_customer_id": "999-000-1111", "developer_token": "dev"}
    pulled(google, options={"version": "v26"})
    path, headers = google.requests[-1].path, google.requests[-1].headers
    assert (path[:5], headers["login-customer-id"], headers["developer-token"]) == ("/v26/", "9990001111", "dev")
    assert not any(request.query for request in google.requests)


def test_without_a_base_url_the_token_comes_from_googles_other_host():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json={"access_token": str(request.url)}))
    with httpx.Client(transport=transport) as client:
        headers = sign_in(source("google_ads", GRANT).connector, HttpClient(client, lambda seconds: None))
    assert headers == {"Authorization": "Bearer https://accounts.google.com/o/oauth2/token"}


@pytest.mark.parametrize("body", [[], [{"fieldMask": "campaign.id"}]])
def test_no_rows_give_no_snapshot(google, body):
    google.instead = [Reply(body)] * 2
    assert pulled(google) == []


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("truncated", RetryableVendorError), ("looping", IncompleteListing), ("refused", FatalVendorError)],
)
def test_a_stream_that_is_not_whole_gives_no_snapshot(google, fault, kind):
    google.fault = fault
    with pytest.raises(kind):
        next(pulling(google))


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"", 429),
        Reply([failure("RESOURCE_EXHAUSTED")], 403),
        Reply([{"results": [{}]}, failure("INTERNAL_ERROR", 500)]),
        Reply({}),
    ],
)
def test_a_busy_vendor_or_an_error_in_mid_stream_is_asked_again(google, reply):
    google.instead = [reply] * 2
    assert spends(pulled(google)) == {("campaign", 2): "145.23", ("ad", 2): "45.23"}


@pytest.mark.parametrize(
    ("reply", "kind", "remedy"),
    [
        (Reply([failure("USER_PERMISSION_DENIED")], 403), FatalVendorError, "login_customer_id"),
        (Reply(failure("CUSTOMER_NOT_ENABLED"), 403), FatalVendorError, "not active"),
        (Reply([failure("CLOUD_PROJECT_NOT_APPROVED_FOR_PRODUCTION")], 403), FatalVendorError, "Explorer"),
        (Reply([failure("REQUESTED_METRICS_FOR_MANAGER", 400)], 400), FatalVendorError, "is a manager account"),
        (
            Reply([failure("DEVELOPER_TOKEN_PARAMETER_MISSING", 400)], 400),
            FatalVendorError,
            "credential developer_token",
        ),
        (Reply([failure("UNSUPPORTED_VERSION", 400)], 400), FatalVendorError, "retired this version"),
        (Reply([failure("UNRECOGNIZED_FIELD", 400)], 400), FatalVendorError, "version"),
        (Reply([failure("REQUESTED_DATE_GRANULARITY_NOT_SUPPORTED", 400)], 400), VendorError, "37 months"),
        (Reply([failure("SOMETHING_NEW", 400)], 400), VendorError, "SOMETHING_NEW"),
        (Reply([failure(TOKEN, 400)], 400), VendorError, "HTTP 400"),
        (Reply([{"error": {"code": 401}}], 401), FatalVendorError, "refresh_token"),
        (Reply(b"<html>", 404), FatalVendorError, "version"),
    ],
)
def test_an_error_is_known_by_its_code_and_quotes_nothing(google, reply, kind, remedy):
    google.instead = [reply]
    with pytest.raises(VendorError, match=remedy) as raised:
        pulled(google)
    assert (type(raised.value), TOKEN in str(raised.value)) == (kind, False)


def test_a_revoked_refresh_token_is_a_refusal(google):
    google.credentials["refresh_token"] = "old"
    with pytest.raises(FatalVendorError, match="Set a new refresh_token"):
        pulled(google)


def test_a_reply_too_large_to_hold_is_asked_for_in_shorter_ranges(google, monkeypatch):
    for i in range(1, 7):
        google.spend(DAY + timedelta(i), "2", 1_000_000)
    expected = spends(pulled(google, WEEK))
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 600)
    assert spends(pulled(google, WEEK)) == expected
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 100)
    with pytest.raises(IncompleteListing, match="larger"):
        pulled(google, WEEK)


@pytest.mark.parametrize("metrics", [{"costMicros": "x"}, {"conversionsValue": "NaN"}])
def test_an_unreadable_row_holds_back_its_own_level(google, metrics):
    google.edit = lambda row: row | {"metrics": metrics} if row["campaign"]["id"] == "2" else row
    rejected, ads = pulled(google)
    assert (type(rejected), ads.level) == (Rejected, "ad")


@pytest.mark.parametrize("credentials", [{"customer_id": "123"}, {"login_customer_id": "x"}, {"client_id": "a\n"}])
def test_credentials_that_could_never_work_are_refused(credentials):
    with pytest.raises(Invalid, match=next(iter(credentials))):
        GOOGLE_ADS.check_secrets(Secrets(credentials=credentials))


def test_campaigns_their_ads_and_files_of_the_same_days_never_double_spend(google, connect):
    file = "Campaign report\nMarch 2, 2026 - March 2, 2026\nCampaign,Cost\nCampaign 1,45.23\nCampaign 2,100.00\n"
    brand = connect(google)
    other = brand.add("files", "google_ads", credentials={"customer_id": CUSTOMER})
    assert brand.pull(DAY, DAY)["status"] == "succeeded"
    assert paid(brand, "spend", "total_revenue") == ["145.23", "221.8523"]
    for connector in (brand, brand, other):
        assert connector.load(file.encode("utf-16"))["status"] == "succeeded"
        assert paid(brand, "spend", grain="campaign") == {"Campaign 1": ["45.23"], "Campaign 2": ["100.00"]}
    assert paid(brand, "spend") == ["145.23"]
