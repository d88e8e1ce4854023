from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from app.reports.paid import snapshots
from app.reports.paid.query import FILTERS
from app.reports.paid.utm_matching import AdDirectory
from tests.support import ad_metrics
from tests.support.ad_metrics import DAY, fact, snapshot
from tests.support.brand import ok, sale

COMMERCE = ("commerce_initial_revenue", "commerce_upsell_revenue", "commerce_roas")
VIDEO = {"account": "1:Tea", "campaign": "11:Winter", "adset": "21:Broad", "ad": "31:Video"}
STILL = VIDEO | {"ad": "32:Still"}
WINTER = {"account": "1:Tea", "campaign": "11:Winter"}


@pytest.fixture
def keep(runtime):
    return partial(ad_metrics.store, runtime)


@pytest.fixture
def meta(brand):
    return brand.add("meta", "meta_ads")


@pytest.fixture
def credit(runtime):
    return partial(ad_metrics.credit, runtime)


def paid(brand, *columns, **query):
    report = brand.get("reports/paid-acquisition", **query)
    if "grain" not in query:
        return [report["totals"][column] for column in columns] if columns else report
    return {row["name"] or row["id"]: [row[column] for column in columns] for row in report["rows"]}


def credited(brand, **query):
    rows = brand.get("reports/attribution", **query)["rows"]
    return {row["name"]: (row["purchases"], row["revenue"]) for row in rows}


def at(minutes):
    return (datetime(2026, 3, 2, 10, tzinfo=UTC) + timedelta(minutes=minutes)).isoformat()


class TestUtmStream:
    def test_a_whole_funnel_is_one_purchase_with_all_of_its_revenue(self, brand):
        brand.send(
            [
                sale("A", "50", at(0), txn_id="a1", utm_source="facebook", utm_campaign="Winter"),
                *(sale("A", "5", at(0), txn_id=line) for line in ("a2", "a3")),
                sale("B", "20", at(5), txn_id="b"),
                sale("C", "10", at(9), txn_id="c", type="upsell"),
                sale("D", "30", at(50_000), txn_id="d", type="rebill", parent_txn_id="b"),
                sale("E", "30", at(90_000), txn_id="e", type="rebill", parent_txn_id="d"),
                sale("E", "7", at(95_000), txn_id="r", type="refund", parent_txn_id="e"),
                sale("F", "1", at(0), "c2"),
                sale("G", "99", at(0), "c3", status="test", utm_campaign="Winter"),
            ]
        )
        assert credited(brand) == {"Winter": (1, "143.00"), None: (1, "1.00")}
        report = brand.get("reports/attribution")
        assert (report["stream"], report["totals"]["revenue"]) == ("utm", brand.totals())
        assert credited(brand, start="2026-05-01") == {"Winter": (0, "23.00")}

    def test_a_row_keeps_its_own_set_whole(self, brand):
        first = sale("A", "50", at(0), utm_source="facebook", utm_campaign="Winter", product_id="KIT")
        brand.send([first, sale("B", "20", at(5), utm_source="email", product_id="POT")])
        assert credited(brand) == {"Winter": (1, "50.00"), None: (0, "20.00")}
        assert credited(brand, grain="platform") == {"facebook": (1, "50.00"), "email": (0, "20.00")}
        assert credited(brand, grain="platform", product="POT") == {"email": (0, "20.00")}

    def test_a_legacy_order_is_one_purchase(self, brand):
        lines = [sale("A", "5", txn_id=n, legacy=True, utm_campaign=f"C{n}") for n in "12"]
        brand.send([*lines, sale("A", "1", txn_id="r", type="refund", legacy=True)])
        totals = brand.get("reports/attribution")["totals"]
        assert (totals["purchases"], totals["revenue"]) == (1, "9.00")

    def test_rebills_that_name_each_other_are_unattributed(self, brand):
        brand.send([sale(me, "1", txn_id=me, type="rebill", parent_txn_id=other) for me, other in ("AB", "BA")])
        assert credited(brand) == {None: (0, "2.00")}

    def test_only_the_tied_part_is_crm_revenue(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, 90, **VIDEO), fact(10, 0, **STILL)))
        brand.send(
            [
                sale("A", "50", customer="a", utm_campaign="Winter", utm_content="31"),
                sale("B", "30", customer="b", utm_campaign="11"),
                sale("C", "7", customer="c", utm_campaign="winter"),
            ]
        )
        assert paid(brand, "crm_revenue", "crm_purchases", "crm_roas", "total_roas") == ["80.00", 2, 1.6, 1.8]
        assert paid(brand, "spend", "crm_revenue", grain="ad") == {
            "Video": ["40.00", "50.00"],
            "Still": ["10.00", "0.00"],
            None: [None, "30.00"],
        }
        assert paid(brand, "spend", "crm_revenue", campaign="Winter", ad="31") == ["40.00", "50.00"]


@pytest.mark.parametrize(
    ("campaign", "content", "term", "tied"),
    [
        ("11", "", "", ("11", "", "")),
        ("Winter", "Video", "", ("11", "21", "31")),
        ("Winter", "", "Broad", ("11", "21", "")),
        ("Spring", "31", "", ("11", "21", "31")),
        ("", "Still", "", ("11", "21", "32")),
        ("", "Video", "", None),
        ("Twin", "", "", None),
        ("winter", "", "", None),
        ("Newsletter", "Still", "", None),
        ("1.1E+1", "", "", None),
    ],
)
def test_a_set_is_tied_only_by_an_exact_id_or_a_unique_exact_name(campaign, content, term, tied):
    spring = {"campaign": "12:Spring", "adset": "22:Broad", "ad": "33:Video"}
    known = VIDEO, STILL, spring, {"campaign": "13:Twin"}, {"campaign": "14:Twin"}, {"campaign": ":Winter"}
    place = AdDirectory([fact(**levels).ad_path for levels in known]).match(("facebook", "", campaign, content, term))
    assert (place and (place.campaign_id, place.adset_id, place.ad_id)) == tied


class TestDirectStream:
    @pytest.fixture
    def hyros(self, brand):
        return brand.add("hyros", "hyros")

    def test_a_fresh_utm_row_neither_hides_nor_adds_to_a_stale_hierarchy(self, brand, hyros, credit):
        credit(hyros, "ad", fact(0, 70, 2, **VIDEO), taken_at=datetime.now(UTC) - timedelta(days=9))
        brand.send(sale("A", "50", utm_campaign="Winter"))
        report = brand.get("reports/attribution", grain="ad")
        assert (report["stream"], report["totals"]["revenue"], report["totals"]["purchases"]) == ("direct", "70.00", 2)
        assert [(row["campaign_name"], row["name"]) for row in report["rows"]] == [("Winter", "Video")]
        assert report["attribution"]["age_seconds"] // 86_400 == 9
        assert report["attribution"]["model"] == "last_click"

    def test_levels_models_and_modes_are_never_added(self, brand, hyros, credit):
        credit(hyros, "account", fact(0, 100, account="1:Tea"))
        credit(hyros, "adset", fact(0, 90, **WINTER, adset="21:Broad"))
        credit(hyros, "ad", fact(0, 60, **VIDEO))
        credit(hyros, "account", fact(0, 1000, account="1:Tea"), model="first_click")
        credit(hyros, "account", fact(0, 2000, account="1:Tea"), mode="another")
        assert paid(brand, "crm_revenue") == ["100.00"]
        by_grain = [paid(brand, "crm_revenue", grain=grain) for grain in ("account", "campaign", "ad")]
        assert by_grain == [{"Tea": ["100.00"]}, {"Winter": ["90.00"]}, {"Video": ["60.00"]}]

    def test_a_newer_snapshot_replaces_the_older_whole_and_an_empty_one_erases_nothing(self, brand, hyros, credit):
        credit(hyros, "ad", fact(0, 60, 1, **VIDEO), fact(0, 5, 1, **STILL))
        credit(hyros, "ad", fact(0, 61, 1, **VIDEO))
        credit(hyros, "ad", fact(0, 9, 1, **STILL), taken_at=datetime.now(UTC) - timedelta(hours=1))
        credit(hyros, "ad")
        assert credited(brand, grain="ad") == {"Video": (1, "61.00")}

    def test_the_stream_is_chosen_by_vendor_and_never_by_its_data(self, brand, credit):
        def served():
            health = brand.health()
            return health["attribution_stream"], health["attribution"]["connectors"], health["attribution"]["label"]

        brand.send(sale("A", "50"))
        assert served() == ("utm", ["generic"], None)
        credit(brand.add("northbeam", "northbeam"), "ad", fact(0, 9, **VIDEO))
        assert served() == ("direct", ["northbeam"], "attribution-only")
        brand.add("hyros", "hyros")
        assert served() == ("direct", ["hyros"], None)
        totals = brand.get("reports/attribution")["totals"]
        assert (totals["revenue"], "pulled" in totals["unavailable"]["revenue"]) == (None, True)
        streams = {
            connector["connector"]: (connector["stream"], connector["role"])
            for connector in brand.health()["connectors"]
        }
        assert streams == {
            "generic": ("utm", "revenue"),
            "hyros": ("direct", "evidence"),
            "northbeam": ("direct", None),
        }

        brand.add("second", "hyros")
        assert "northbeam, second" in brand.health()["attribution"]["reason"]

        ok(brand.http.put(brand.path, json={"attribution_connector": "generic"}))
        assert served() == ("utm", ["generic"], None)
        assert brand.http.put(brand.path, json={"attribution_connector": "typo"}).status_code == 422

    def test_unpaid_credit_is_attributed_and_is_not_crm_revenue(self, brand, credit):
        thirds = [fact(0, "33.333333333333", "0.333333333333", campaign=f":{n}") for n in "abc"]
        credit(brand.add("nb", "northbeam"), "campaign", *thirds, fact(0, 8, 1, is_paid=False, platform="organic"))
        totals = brand.get("reports/attribution")["totals"]
        assert (totals["revenue"], totals["purchases"]) == ("108.00", 2)
        assert paid(brand, "crm_revenue", "crm_purchases") == ["100.00", 1]

    def test_a_platform_that_a_source_does_not_cover_is_null_and_not_zero(self, brand, meta, hyros, keep, credit):
        keep(meta, snapshot("campaign", fact(40, **WINTER), fact(5, campaign="12:Spring")))
        credit(hyros, "campaign", fact(0, 80, campaign="11:"), fact(0, 9, platform="tiktok", campaign="71:Dance"))
        assert paid(brand, "spend", "crm_revenue", grain="campaign") == {
            "Winter": ["40.00", "80.00"],
            "Spring": ["5.00", "0.00"],
            "Dance": [None, "9.00"],
        }
        assert paid(brand, "spend", "crm_revenue", campaign="Winter") == ["40.00", "80.00"]
        assert paid(brand, "spend", "crm_revenue", platform="TikTok") == [None, "9.00"]
        assert "tiktok" in paid(brand)["totals"]["unavailable"]["crm_roas"]


class TestCommerce:
    def test_it_equals_the_lifecycle_report_at_client_grain_and_is_null_everywhere_else(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, 90, **VIDEO)))
        brand.send([sale("A", "50", at(0), utm_content="31"), sale("B", "30", at(5)), sale("C", "9", customer=None)])
        assert paid(brand, *COMMERCE) == [*brand.totals("initial_revenue", "upsell_revenue"), 2.0]
        deeper = [{"grain": grain} for grain in ("platform", "account", "campaign", "adset", "ad", "creative")]
        for query in [*deeper, *({name: "31"} for name in FILTERS)]:
            report = brand.get("reports/paid-acquisition", **query)
            for row in [report["totals"], *report["rows"]]:
                assert [(row[name], "whole client" in row["unavailable"][name]) for name in COMMERCE] == [
                    (None, True)
                ] * 3

    def test_without_ads_it_stands_alone(self, brand):
        brand.send(sale("A", "50"))
        totals = paid(brand)["totals"]
        assert [name for name, value in totals.items() if value and name != "unavailable"] == list(COMMERCE[:2])
        assert all(totals["unavailable"][name] for name, value in totals.items() if value is None)


class TestAdFacts:
    def test_totals_come_from_the_highest_level_and_rows_say_what_they_lack(self, brand, keep):
        google = partial(fact, platform="google")
        campaigns = snapshot("campaign", google(40, **WINTER), google(60, campaign="12:PMax"))
        keep(brand.add("google", "google_ads"), campaigns, snapshot("ad", google(40, **VIDEO)))
        assert paid(brand, "spend", grain="campaign") == {"PMax": ["60.00"], "Winter": ["40.00"]}
        report = brand.get("reports/paid-acquisition", grain="ad")
        assert (report["totals"]["spend"], [row["spend"] for row in report["rows"]]) == ("100.00", ["40.00"])
        assert "40.00 of the 100.00" in report["warnings"][0]

    def test_a_grain_or_filter_that_a_source_lacks_is_null_with_a_reason(self, brand, meta, keep):
        keep(meta, snapshot("campaign", fact(40, None, None, **WINTER)))
        assert paid(brand, "spend", "total_revenue") == ["40.00", None]
        for name in ("ad", "funnel", "product", "creative"):
            totals = paid(brand, **{name: "x"})["totals"]
            assert (totals["spend"], name in totals["unavailable"]["spend"]) == (None, True)
        assert "creative" in brand.get("reports/paid-acquisition", grain="creative")["rows_unavailable"]

    def test_the_same_days_from_two_places_never_double_spend(self, brand, meta, keep):
        unnamed = partial(snapshot, "campaign", fact(41, campaign=":Winter"), account="")
        keep(meta, snapshot("ad", fact(40, **VIDEO)), snapshot("ad", fact(3, campaign="9:Other"), account="2"))
        for name in ("files", "more-files"):
            keep(brand.add(name, "meta_ads"), unnamed(), unnamed(day=DAY + timedelta(1)), is_file=True)
        keep(brand.add("again", "meta_ads"), snapshot("ad", fact(42, **VIDEO)))
        assert paid(brand, "spend", grain="campaign") == {"Winter": ["83.00"], "Other": ["3.00"]}
        assert paid(brand, "spend", campaign="11") == ["83.00"]
        assert "names no account" in paid(brand)["warnings"][0]

    def test_a_filtered_download_erases_nothing_that_has_an_id(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, **VIDEO), fact(10, **STILL)), is_file=True)
        written = [keep(meta, snapshot("ad", fact(spend, **STILL)), is_file=True) for spend in ("11", "11.0")]
        assert (written, paid(brand, "spend")) == ([2, 0], ["51.00"])

    def test_a_filtered_download_keeps_an_ad_in_the_ad_groups_that_it_leaves_out(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, **VIDEO), fact(10, **VIDEO | {"adset": "22:Narrow"})), is_file=True)
        keep(meta, snapshot("ad", fact(41, **VIDEO)), is_file=True)
        assert paid(brand, "spend") == ["51.00"]

    def test_a_renamed_campaign_is_one_row_under_its_newest_name(self, brand, meta, keep):
        later = snapshot("campaign", fact(2, campaign="11:Autumn"), day=DAY + timedelta(1))
        keep(meta, snapshot("campaign", fact(1, campaign="11:Winter")), later)
        assert paid(brand, "spend", grain="campaign", campaign="Winter") == {"Autumn": ["3.00"]}
        assert paid(brand, "spend", start=DAY, end=DAY) == ["1.00"]

    def test_the_newest_name_holds_with_a_credited_sale_and_over_several_queries(self, brand, meta, keep, monkeypatch):
        names = ["Autumn", "Winter", "Spring", "Summer", "Autumn"]
        days = [
            snapshot("ad", fact(1, campaign=f"11:{name}", ad=f"3{number}:"), day=DAY + timedelta(number))
            for number, name in enumerate(names)
        ]
        keep(meta, *days)
        brand.send(sale("A", "50", utm_campaign="11"))
        assert credited(brand) == {"Autumn": (1, "50.00")}
        assert paid(brand, "spend", grain="campaign") == {"Autumn": ["5.00"]}
        monkeypatch.setattr(snapshots, "split_for_binding", lambda keys: ([key] for key in sorted(keys)))
        assert paid(brand, "spend", grain="campaign") == {"Autumn": ["5.00"]}

    def test_spend_in_another_currency_is_shown_apart(self, brand, meta, keep):
        euros = snapshot("campaign", fact(7, 8, currency="EUR", campaign="12:Paris"), account="2")
        keep(meta, snapshot("campaign", fact(40, 80, **WINTER)), euros)
        brand.send(sale("A", "50"))
        report = paid(brand)
        assert [report["totals"][name] for name in ("spend", "total_roas", "commerce_roas")] == ["40.00", 2.0, None]
        assert [(other["currency"], other["spend"]) for other in report["other_currencies"]] == [("EUR", "7.00")]
        assert paid(brand, "spend", currency="EUR") == ["7.00"]


def test_a_vendor_without_orders_has_no_role_and_no_report_of_sales(brand):
    reply = ok(brand.http.put(f"{brand.path}/connectors/nb", json={"vendor": "northbeam", "role": "revenue"}))
    assert (reply["role"], reply["label"], reply["pull_every"]) == (None, "attribution-only", 360)
    assert brand.report()["connectors"] == ["generic"]
    assert brand.http.get(f"{brand.path}/reports/lifecycle?connector=nb").status_code == 422
    upload = brand.http.post(f"{brand.path}/connectors/nb/imports?legacy=true", content="order_id,amount\n1,5\n")
    assert (upload.status_code, "never holds sales" in upload.text) == (422, True)


def test_a_rebill_without_a_parent_is_credited_to_the_checkout_of_its_product(brand):
    brand.send(
        [
            sale("A", "50", at(0), product_id="TEA", utm_campaign="Winter"),
            sale("B", "20", at(9_000), product_id="POT", utm_campaign="Spring"),
            sale("C", "30", at(50_000), product_id="TEA", type="rebill"),
            sale("D", "7", at(50_000), product_id="JAM", type="rebill"),
        ]
    )
    assert credited(brand) == {"Winter": (1, "80.00"), "Spring": (1, "20.00"), None: (0, "7.00")}


def test_a_return_is_not_given_while_sales_in_another_currency_are_left_out(brand, meta, keep):
    keep(meta, snapshot("campaign", fact(40, 90, **WINTER)))
    tagged = {"utm_campaign": "11"}
    brand.send([sale("A", "50", **tagged), sale("B", "30", customer="b", currency="EUR", **tagged)])
    report = paid(brand, start=DAY, end=DAY)["totals"]
    assert (report["crm_roas"], report["commerce_roas"]) == (None, None)
    assert "Some sales are in EUR" in report["unavailable"]["commerce_roas"]


def test_sales_from_a_source_without_utm_values_have_no_attributed_revenue(brand, meta, keep):
    keep(meta, snapshot("campaign", fact(40, 90, **WINTER)))
    brand.send(sale("A", "50"))
    totals = paid(brand)["totals"]
    assert totals["crm_revenue"] is None
    assert "carries no UTM values" in totals["unavailable"]["crm_revenue"]


def test_the_funnel_filter_gives_the_credit_of_its_sales(brand):
    tagged = {"utm_campaign": "Winter"}
    brand.send([sale("A", "50", funnel="Tea", **tagged), sale("B", "30", customer="b", funnel="Jam", **tagged)])
    assert credited(brand, funnel="Tea") == {"Winter": (1, "50.00")}
