"""Sources that cover the same money, or only some of each other's days."""

from datetime import timedelta
from functools import partial

import pytest

from app.ledger.ad_uploads import merge_with_stored
from app.reports.paid.ad_matching import assign_keys
from tests.support import ad_metrics
from tests.support.ad_metrics import DAY, fact, snapshot
from tests.support.ad_platforms import paid
from tests.support.brand import ok, sale

WINTER, SPRING = {"campaign": "11:Winter"}, {"campaign": "12:Spring"}
VIDEO = WINTER | {"adset": "21:Broad", "ad": "31:Video"}
STILL = SPRING | {"adset": "22:Broad", "ad": "32:Still"}
NEXT_DAY = DAY + timedelta(1)


@pytest.fixture
def keep(runtime):
    return partial(ad_metrics.store, runtime)


@pytest.fixture
def meta(brand):
    return brand.add("meta", "meta_ads", credentials={"account_id": "1"})


@pytest.fixture
def credit(runtime, brand):
    return partial(ad_metrics.credit, runtime, brand.add("hyros", "hyros"))


class TestDownloadAfterPull:
    PULLED = fact(40, 90, 2, **WINTER), fact(10, 5, 1, **SPRING)

    @pytest.mark.parametrize(
        ("lines", "kept"),
        [
            ([fact(40, None, None, campaign=":Winter")], PULLED),
            ([fact(41, None, None, campaign=":Winter")], (fact(41, None, None, **WINTER), PULLED[1])),
            ([fact(41, 0, 0, campaign="11:")], (fact(41, 0, 0, **WINTER), PULLED[1])),
            ([fact(40, campaign=":Renamed")], (fact(40, campaign=":Renamed"),)),
        ],
        ids=["says less", "revenue is out of date", "id alone", "may be either"],
    )
    def test_it_erases_only_what_it_may_hold_again(self, lines, kept):
        assert merge_with_stored(snapshot("campaign", *lines), self.PULLED, keep_doubtful=False).snapshot.facts == kept

    def test_namesakes_are_replaced_together_and_lend_no_id(self):
        twins = snapshot("campaign", fact(3, campaign=":Twin"))
        assert (
            merge_with_stored(
                twins, [fact(1, campaign="1:Twin"), fact(2, campaign="2:Twin")], keep_doubtful=False
            ).snapshot
            == twins
        )

    def test_sales_stay_tied_by_their_campaigns_id(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, 90, account="1:", **VIDEO)))
        brand.send(sale("A", "50", utm_campaign="11"))
        meta.load(
            "Day,Campaign name,Ad set name,Ad name,Ad ID,Amount spent (USD)\n2026-03-02,Winter,Broad,Video,31,40\n"
        )
        assert paid(brand, "spend", "total_revenue", "crm_revenue") == ["40.00", "90.00", "50.00"]


class TestChoiceOfSnapshot:
    def test_a_day_read_in_part_gives_way_to_a_later_one_that_holds_more(self, brand, meta, keep):
        keep(meta, snapshot("account", fact(12, 20, account="1:")))
        keep(meta, snapshot("ad", fact(40, 90, **VIDEO)), is_file=True)
        assert paid(brand, "spend", "total_revenue") == ["40.00", "90.00"]
        keep(meta, snapshot("account", fact(39, 95, account="1:")))
        assert paid(brand, "spend", "total_revenue") == ["39.00", "95.00"]

    def test_a_filtered_download_hides_no_campaign_of_another_level_or_connector(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, **VIDEO), fact(10, **STILL)))
        keep(meta, snapshot("campaign", fact(40, **WINTER)), is_file=True)
        keep(brand.add("files", "meta_ads"), snapshot("ad", fact(40, **VIDEO)), is_file=True)
        assert paid(brand, "spend", grain="campaign") == {"Winter": ["40.00"], "Spring": ["10.00"]}
        assert paid(brand, "spend", grain="ad") == {"Video": ["40.00"], "Still": ["10.00"]}

    def test_a_download_without_revenue_hides_none(self, brand, meta, keep):
        keep(meta, snapshot("ad", fact(40, 90, **VIDEO)))
        keep(meta, snapshot("campaign", fact(40, None, None, campaign=":Winter")), is_file=True)
        assert paid(brand, "spend", "total_revenue", grain="campaign") == {"Winter": ["40.00", "90.00"]}

    def test_files_that_share_an_id_are_one_accounts_in_whichever_connector(self, brand, keep):
        files = {"a": ("campaign", 40, WINTER), "b": ("ad", 40, VIDEO), "c": ("ad", 7, STILL)}
        for name, (level, spend, place) in files.items():
            keep(brand.add(name, "meta_ads"), snapshot(level, fact(spend, **place), account=""), is_file=True)
        assert paid(brand, "spend") == ["47.00"]


class TestMatching:
    def test_hyros_names_in_lower_case_meet_a_download_with_few_ids(self, brand, meta, keep, credit):
        keep(meta, snapshot("ad", fact(40, campaign=":Winter", adset=":Broad", ad="31:Video")), is_file=True)
        credit("ad", fact(0, 70, campaign="11:winter", adset="21:broad", ad="31:video"))
        for grain, name in ("campaign", "Winter"), ("ad", "Video"):
            assert paid(brand, "spend", "crm_revenue", grain=grain) == {name: ["40.00", "70.00"]}
        for campaign in ("11", "Winter"):
            assert paid(brand, "spend", "crm_revenue", campaign=campaign) == ["40.00", "70.00"]

    def test_an_ad_is_known_by_its_id_though_its_ad_set_was_renamed(self):
        places = [fact(**VIDEO).ad_path, fact(adset=":Narrow", ad="31:Video").ad_path]
        assert len(set(assign_keys(places, snapshot("ad").level).values())) == 1

    def test_what_cannot_be_matched_is_null_and_not_zero(self, brand, meta, keep, credit):
        keep(meta, snapshot("campaign", fact(40, campaign=":Winter")), is_file=True)
        credit("campaign", fact(0, 70, campaign="11:"))
        assert paid(brand, "spend", "crm_revenue", grain="campaign") == {
            "Winter": ["40.00", None],
            "11": [None, "70.00"],
        }
        assert paid(brand, "spend", "crm_revenue", campaign="11") == [None, "70.00"]
        assert paid(brand, "spend", "crm_revenue", campaign="Winter") == ["40.00", None]


class TestReturnOnSpend:
    def test_a_months_sales_are_not_divided_by_a_days_spend(self, brand, meta, keep):
        keep(meta, snapshot("campaign", fact(40, 80, **WINTER)), is_file=True)
        brand.send([sale("A", "50", utm_campaign="11"), sale("B", "900", "2026-03-20T10:00:00Z", "c2")])
        march = {"start": "2026-03-01", "end": "2026-03-31"}
        assert paid(brand, "total_roas", "commerce_roas", **march) == [2.0, None]
        assert "only from 2026-03-02 to 2026-03-02" in brand.get("reports/paid-acquisition", **march)["warnings"][0]
        assert paid(brand, "crm_roas", "commerce_roas", start=DAY, end=NEXT_DAY) == [1.25, 1.25]

    def test_days_with_spend_and_no_credit_give_no_return(self, brand, meta, keep, credit):
        keep(meta, *(snapshot("campaign", fact(40, **WINTER), day=day) for day in (DAY, NEXT_DAY)))
        credit("campaign", fact(0, 80, **WINTER))
        assert paid(brand, "crm_revenue", "crm_roas", grain="campaign") == {"Winter": ["80.00", None]}
        assert "1 day with spend" in brand.get("reports/paid-acquisition")["warnings"][-1]
        assert paid(brand, "crm_roas", end=DAY) == [2.0]

    def test_days_with_credit_and_no_known_spend_give_no_return(self, brand, meta, keep, credit):
        keep(meta, snapshot("campaign", fact(40, **WINTER)))
        for day in (DAY, NEXT_DAY):
            credit("campaign", fact(0, 80, **WINTER), day=day)
        assert paid(brand, "crm_revenue", "crm_roas") == ["160.00", None]

    def test_spend_on_a_platform_that_the_stream_does_not_track_gives_no_return(self, brand, meta, keep, credit):
        keep(meta, snapshot("campaign", fact(40, **WINTER)))
        keep(brand.add("google", "google_ads"), snapshot("campaign", fact(60, platform="google", **SPRING)))
        credit("campaign", fact(0, 80, **WINTER))
        assert paid(brand, "spend", "crm_roas") == ["100.00", None]
        assert paid(brand, "spend", "crm_roas", platform="meta") == ["40.00", 2.0]


def test_clearing_says_that_figures_would_go(brand, meta, keep):
    keep(meta, snapshot("campaign", fact(40, **WINTER)), snapshot("ad", fact(40, **VIDEO)))
    assert "figures for 1 day" in ok(brand.http.get(f"{meta.connector_path}/data"))["summary"]
