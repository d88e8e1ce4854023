import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from msgspec import Raw

from app.connectors.base.contract import Rejected
from app.connectors.base.http import IncompleteListing, VendorError
from app.connectors.hyros import HYROS
from app.connectors.hyros.normalize.credit import index_parents
from app.ledger.ad_metrics import AdPath, Snapshot
from app.ledger.date_ranges import DateRange
from tests.connectors.contract import NOON
from tests.support.brand import sample
from tests.support.sources import http_to, source_of
from tests.vendors.hyros import ROOT, encode, error
from tests.vendors.hyros_attribution import Ad, Attributing
from tests.vendors.simulator import Reply

AT = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
MIDNIGHT = datetime(2026, 3, 2, tzinfo=Attributing.zone)
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)
ONE_DAY, WEEK = DateRange(AT.date(), AT.date()), DateRange(date(2026, 3, 1), date(2026, 3, 7))
VIDEO, STILL, ELSEWHERE = Ad("31"), Ad("32"), Ad("33", "22", "12", account="2")
DENIAL = error("Missing role", 403)


@pytest.fixture
def hyros():
    with Attributing() as hyros:
        yield hyros


@pytest.fixture
def reading(hyros):
    def outcomes(days=ONE_DAY, now=AT + 90 * DAY, **settings):
        source = source_of("hyros", now, credentials=hyros.credentials, **settings)
        return HYROS.pull_spec.metrics.read(source, http, days)

    with http_to(hyros) as http:
        yield outcomes


@pytest.fixture
def read(reading):
    return lambda *days, **settings: list(reading(*days, **settings))


@pytest.fixture
def sold(hyros):
    return hyros.credit(hyros.add(AT, "50.10"), VIDEO)


def revenues(outcomes):
    """By level."""
    return {
        outcome.level: sum(fact.revenue for fact in outcome.facts)
        for outcome in outcomes
        if isinstance(outcome, Snapshot)
    }


def by_day(outcomes, level):
    return {
        outcome.day.day: sum(fact.revenue for fact in outcome.facts) for outcome in outcomes if outcome.level == level
    }


def at_every_level(amount):
    return dict.fromkeys(("account", "adset", "ad"), Decimal(amount))


def asked(hyros, path):
    return [request.query for request in hyros.requests if request.path == ROOT + path]


def place(platform, **ids):
    ids = {"account": "1"} | ids
    named = {f"{level}_name": f"name of {its_id}" for level, its_id in ids.items()}
    return AdPath(platform=platform, **named, **{f"{level}_id": its_id for level, its_id in ids.items()})


# Figures


@pytest.mark.parametrize(("options", "amount"), [({}, "80.10"), ({"revenue": "revenue"}, "50.10")])
def test_revenue_leaves_out_rebills_and_total_revenue_holds_them_once(read, hyros, sold, options, amount):
    hyros.credit(hyros.add(AT, "30.00", recurring=True), VIDEO)
    assert revenues(read(options=options)) == at_every_level(amount)


def test_an_order_of_two_lines_is_one_purchase(read, hyros, sold):
    hyros.credit(hyros.add(AT, "5.00", order_id=sold.order_id), VIDEO)
    assert [fact.purchases for snapshot in read() for fact in snapshot.facts] == [1, 1, 1]


def test_levels_that_do_not_add_up_are_kept_apart(read, hyros, sold):
    hyros.credit(hyros.add(AT, "20.00"), Ad(None))
    assert revenues(read()) == at_every_level("70.10") | {"ad": Decimal("50.10")}


def test_the_model_and_the_source_configuration_are_always_sent_and_named(read, hyros, sold):
    for options, model, sources in [
        ({}, "last_click", "all_sources"),
        ({"model": "first_click", "source_configuration": "only_paid"}, "first_click", "only_paid"),
    ]:
        hyros.requests.clear()
        assert {(snapshot.model, snapshot.mode) for snapshot in read(options=options)} == {
            (model, f"{sources}, total_revenue")
        }
        queries = asked(hyros, "/attribution") + asked(hyros, "/attribution/ad-account")
        assert {(query["attributionModel"], query["sourceConfiguration"]) for query in queries} == {(model, sources)}


@pytest.mark.parametrize(("told", "sent", "kept"), [("AUD", "user_currency", "AUD"), (None, "usd", "USD")])
def test_figures_are_in_the_accounts_currency_or_else_dollars_are_asked_for(read, hyros, sold, told, sent, kept):
    hyros.currency = told
    assert {fact.currency for snapshot in read() for fact in snapshot.facts} == {kept}
    assert {query["currency"] for query in asked(hyros, "/attribution")} == {sent}


def test_a_null_is_not_a_zero_and_extra_keys_do_no_harm(read, hyros, sold):
    hyros.edit = lambda query, row: row | {"total_revenue": None, "cost": Raw(b"1.25E7"), "roas": None}
    assert {(fact.revenue, fact.spend) for snapshot in read() for fact in snapshot.facts} == {(None, 12_500_000)}
    hyros.edit = lambda query, row: row | dict.fromkeys(("total_revenue", "unique_sales", "cost"))
    assert read() == []


# The hierarchy


@pytest.mark.parametrize(
    ("kind", "platform", "levels"),
    [
        *((kind, kind.lower(), ["adset", "ad"]) for kind in ("TIKTOK", "SNAPCHAT", "PINTEREST")),
        ("FACEBOOK", "meta", ["adset", "ad"]),
        ("BING", "microsoft", ["adset", "ad"]),
        ("GOOGLE", "google", ["campaign", "ad"]),
        ("GOOGLE_V2", "google", ["adset"]),
        ("TWITTER", "x", ["adset"]),
        ("LINKEDIN", "linkedin", ["campaign"]),
        ("REDDIT", "reddit", []),
    ],
)
def test_each_type_of_account_is_asked_only_for_its_usable_levels(read, hyros, kind, platform, levels):
    hyros.credit(hyros.add(AT, 5), Ad("31", "11" if "campaign" in levels else "21", type=kind))
    group = {"campaign": "11"} | ({"adset": "21"} if "adset" in levels else {})
    places = [place(platform), place(platform, **group), place(platform, **group, ad="31")]
    assert [(snapshot.level, snapshot.facts[0].ad_path) for snapshot in read()] == list(
        zip(["account", *levels], places, strict=False)
    )
    assert len(asked(hyros, "/attribution")) == len(levels)


def test_a_level_that_hyros_does_not_support_is_left_out(read, hyros, sold):
    hyros.denied["/attribution"] = error("Unsupported level type")
    assert list(revenues(read())) == ["account"]


def test_without_the_role_for_ads_an_ads_ad_set_has_only_a_name(read, hyros, sold):
    hyros.denied["/ads"] = DENIAL
    ad = read()[-1].facts[0].ad_path
    assert (ad.campaign_id, ad.adset_id, ad.adset_name, ad.ad_id) == ("11", "", "name of 21", "31")


def test_the_real_ads_give_their_ad_sets_and_one_under_two_has_none():
    ads = json.loads(sample("hyros/ads_page.json").read_bytes())["result"]
    twice = ads[0] | {"source": {"adSource": {"adSourceId": "7"}}}
    parents = index_parents(Raw(encode(ad)) for ad in [*ads, twice, ads[0], "unreadable"])
    assert (len(parents), parents["11911946949205317"]) == (len(ads), "13161485785910666")
    assert parents["13636809744141230"] == ""


# DateRange


def test_days_are_the_accounts_own_across_a_change_of_clocks(read, hyros):
    hyros.zone, hyros.zone_name = ZoneInfo("America/New_York"), "America/New_York"
    start, end = DateRange(date(2026, 3, 8), date(2026, 3, 8)).get_bounds(hyros.zone)
    for amount, at in [(1, start - SECOND), (20, start), (300, end - SECOND), (4000, end)]:
        hyros.credit(hyros.add(at, amount), VIDEO)
    outcomes = read(DateRange(date(2026, 3, 7), date(2026, 3, 9)))
    assert by_day(outcomes, "account") == by_day(outcomes, "ad") == {7: 1, 8: 320, 9: 4000}


def test_today_ends_before_now_and_the_accounts_tomorrow_is_not_asked_for(read, hyros, sold):
    assert read(now=MIDNIGHT - SECOND) == []
    assert by_day(read(WEEK, now=AT + 600 * SECOND), "ad") == {1: 0, 2: Decimal("50.10")}
    ends = [query["endDate"] for query in asked(hyros, "/attribution") + asked(hyros, "/attribution/ad-account")]
    assert max(ends) == "2026-03-02T11:39:00-05:00"


@pytest.mark.parametrize("span", [{"end_date": "2026-03-03T23:59:59"}, {"start_date": "2026-03-02T10:00:00"}])
def test_a_bucket_of_48_hours_or_of_part_of_a_day_is_never_taken_for_a_day(reading, hyros, sold, span):
    hyros.edit = lambda query, row: row | span
    with pytest.raises(VendorError, match="other spans"):
        next(reading())


def test_a_wrong_zone_is_noticed(reading, hyros, sold):
    hyros.denied["/user-info"] = DENIAL
    with pytest.raises(VendorError, match="timezone"):
        next(reading())
    assert revenues(reading(timezone="America/Bogota")) == at_every_level("50.10")


@pytest.mark.parametrize("lists_idle_rows", [True, False])
def test_idle_days_share_a_request_and_replace_earlier_credit_with_zero(read, hyros, sold, lists_idle_rows):
    hyros.lists_idle_rows = lists_idle_rows
    hyros.advertise(STILL)
    outcomes = read(WEEK)
    assert by_day(outcomes, "ad") == dict.fromkeys(range(1, 8), 0) | {2: Decimal("50.10")}
    assert {len(outcome.facts) for outcome in outcomes} == {1}
    paths = "/ad-accounts", "/user-info", "/ads", "/attribution/ad-account", "/attribution"
    assert [len(asked(hyros, path)) for path in paths] == [1, 1, 1, 1, 2 * 3]


def test_credit_that_the_account_level_lacks_is_still_found_on_its_day(read, hyros, sold):
    hyros.edit = lambda query, row: row if "level" in query else row | {"total_revenue": 0, "unique_sales": 0}
    assert by_day(read(WEEK), "ad") == dict.fromkeys(range(1, 8), 0) | {2: Decimal("50.10")}


# Replies that are not whole


def test_an_empty_reply_is_no_snapshot(read, hyros, sold):
    hyros.denied["/attribution"] = Reply({"result": []})
    assert list(revenues(read())) == ["account"]
    hyros.denied["/attribution/ad-account"] = Reply({"result": []})
    assert read() == []


@pytest.mark.parametrize("fault", [{"total_revenue": "Given"}, {"id": None}, {"name": ["Given"]}])
def test_an_unreadable_row_withholds_its_snapshot_alone(read, hyros, sold, fault):
    hyros.credit(hyros.add(AT, "1.00"), STILL)
    hyros.edit = lambda query, row: row | fault if row["id"] == STILL.id else row
    *whole, rejected = read()
    assert list(revenues(whole)) == ["account", "adset"]
    assert "facebook_ad of ad account 1 on 2026-03-02" in rejected.cause
    assert "Given" not in rejected.cause


def test_an_unreadable_account_or_day_fails_alone(read, hyros, sold):
    hyros.ad_accounts.insert(0, {"name": "no id"})
    hyros.edit = lambda query, row: row | {"cost": "?"} if row.get("start_date", "").startswith("2026-03-03") else row
    first, second, *whole = read(WEEK)
    assert (type(first), "ad account 1 on 2026-03-03" in second.cause) == (Rejected, True)
    assert list(by_day(whole, "account")) == [1, 2, 4, 5, 6, 7]


def test_every_page_is_read_and_a_row_on_two_of_them_counts_once(read, hyros, sold):
    hyros.page_size = 2
    rows = [{"id": its_id, "total_revenue": 5} for its_id in ("7", "8", "8", "9")]
    hyros.routes["/attribution"] = lambda query: hyros.page(query, rows)
    assert revenues(read())["ad"] == 15


def test_a_listing_that_breaks_off_is_no_snapshot_and_the_other_accounts_are_still_read(reading, hyros, sold):
    hyros.advertise(STILL, Ad("34"), ELSEWHERE._replace(type="TIKTOK"))
    hyros.page_size, hyros.fault, seen = 2, "truncated", []
    with pytest.raises(IncompleteListing):
        seen.extend(f"{snapshot.account} {snapshot.level}" for snapshot in reading())
    assert seen == ["1 account", "1 adset", "2 account", "2 adset", "2 ad"]


def test_a_request_that_is_already_being_processed_is_asked_again(read, hyros, sold):
    busy = error("Already processing a request for id: 1")
    hyros.before_reply = lambda request: len(hyros.requests) == 4 and hyros.script.append(busy)
    assert revenues(read()) == at_every_level("50.10")
    assert len(asked(hyros, "/attribution")) == 3


def test_attribution_that_is_turned_off_costs_no_request(read, hyros, sold):
    assert (read(options={"attribution": False}), hyros.requests) == ([], [])


# Through the service


def test_a_key_that_may_read_only_sales_pulls_them_with_a_warning_for_one_more_request(connect, hyros):
    hyros.credit(hyros.add(NOON, "50.00"), VIDEO)
    hyros.denied = dict.fromkeys(hyros.routes.keys() - {"/sales"}, DENIAL)
    brand = connect(hyros)
    job = brand.pull()
    assert (job["status"], brand.totals(), brand.health()["status"]) == ("succeeded", "50.00", "ok")
    assert "not the attribution" in job["warnings"][0]
    others = [request.path for request in hyros.requests if not request.path.endswith(("/sales", "/user-info"))]
    assert others == [f"{ROOT}/ad-accounts"]


def test_a_pull_serves_both_paid_reports_and_each_ads_sales_and_follows_a_restated_day(connect, hyros):
    moved = hyros.credit(hyros.add(NOON, "50.00"), ELSEWHERE, first=STILL)
    stays = hyros.credit(hyros.add(NOON, "20.00", customer=2), VIDEO)
    hyros.credit(hyros.add(NOON - 40 * DAY, "3.00", customer=3), Ad(None))
    brand = connect(hyros)

    def credited(grain):
        rows = brand.get("reports/attribution", grain=grain)["rows"]
        return {row["id"]: (row["purchases"], row["revenue"]) for row in rows if row["purchases"]}

    def sales_of(ad, **touch):
        return {row["txn_id"] for row in brand.get("ad-sales", ad=ad.id, **touch)["items"]}

    assert brand.pull()["warnings"] == []
    report = brand.get("reports/paid-acquisition")
    assert [report["totals"][name] for name in ("crm_revenue", "crm_purchases", "spend")] == ["73.00", 3, None]
    assert report["totals"]["commerce_initial_revenue"] == "73.00"
    assert (report["stream"], report["attribution"]["mode"]) == ("direct", "all_sources, total_revenue")
    assert credited("campaign") == {"11": (2, "23.00"), "12": (1, "50.00")}
    assert credited("ad") == {"31": (1, "20.00"), "33": (1, "50.00")}
    assert [sales_of(ELSEWHERE), sales_of(STILL), sales_of(STILL, touch="first")] == [{moved.id}, set(), {moved.id}]

    hyros.credit(moved, VIDEO, first=STILL)
    hyros.requests.clear()
    brand.pull()
    assert (credited("account"), credited("ad")) == ({"1": (3, "73.00")}, {"31": (2, "70.00")})
    assert len(asked(hyros, "/ad-accounts")) == 1
    # Sales of that age are read again by the daily pull, as by a backfill.
    brand.pull(NOON.date(), NOON.date())
    assert [sales_of(VIDEO), sales_of(ELSEWHERE)] == [{moved.id, stays.id}, set()]
