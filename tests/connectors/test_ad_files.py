from datetime import date
from functools import partial

import pytest

from app.errors import Invalid
from tests.support.ad_metrics import fact, snapshot
from tests.support.ad_platforms import imported, spends
from tests.support.files import previewed, workbook

meta, google = partial(imported, "meta_ads"), partial(imported, "google_ads")

META = """\ufeff"Reporting starts","Reporting ends","Campaign name","Ad Set Name","Ad name","Ad ID",Age,Results,\
"Amount spent (EUR)",Purchases,"Average purchases conversion value","Purchases conversion value"
2026-03-02,2026-03-03,,,,,,77,60.75,3,40,120
2026-03-02,2026-03-02,Winter,Broad,Video,120000000000000031,18-24,70,30.25,2,45,90
2026-03-02,2026-03-02,Winter,Broad,Video,120000000000000031,25-34,7,10,1,30,30
2026-03-03,2026-03-03,Winter,Broad,Video,120000000000000031,18-24,,20.5,,,
"""
GOOGLE = """Campaign report
"March 2, 2026 - March 3, 2026"
Day,Campaign status,Campaign,Currency code,Cost / conv.,Cost (Converted currency),Cost,Conversions,\
Conv. value / cost,Original conv. value,Conv. value,Search impr. share
2026-03-02,Enabled,Tea,GBP,9.99,9.99,1200.50,2.53,9.99,9.99,"2,100.75",< 10%
2026-03-03,Paused,Tea,GBP, --,9.99,4.50, --, --, --, --,2.14%
Total: Campaigns, --, --,GBP,9.99,9.99,1205.00,2.53,9.99,9.99,"2,100.75", --
Total: Account,,,GBP,9.99,9.99,1300.00,2.53,9.99,9.99,"2,100.75",
Total: Search,,,GBP,9.99,9.99,4.50,0.00,9.99,9.99,0.00,
"""
SPAN = "Reporting starts,Reporting ends"
MARCH_3 = date(2026, 3, 3)


class TestRecognition:
    @pytest.mark.parametrize(
        ("content", "vendor"),
        [
            (META, "meta_ads"),
            (GOOGLE, "google_ads"),
            ("Day,Campaign ID,Ad ID,Amount spent (USD)\n2026-03-02,1,2,5\n", "meta_ads"),
            ("Day,Campaign,Cost\n2026-03-02,Tea,5\n", "google_ads"),
            ("Order,Date,Total,Campaign,Cost,Customer ID\nA,2026-03-02,5,Tea,1,c\n", "generic"),
            ("Order,Date,Total,Currency,Amount spent\nA,2026-03-02,5,USD,1\n", "generic"),
        ],
    )
    def test_a_file_needs_no_flag(self, content, vendor):
        assert previewed(content).destination.connector.vendor == vendor

    def test_a_day_and_a_cost_alone_are_googles_only_if_the_user_says_so(self):
        content = "Sale,Day,Amount,Cost\nA,2026-03-02,5,1\n"
        with pytest.raises(Invalid, match="No column holds order_id"):
            previewed(content)
        assert previewed(content, vendor="google_ads").records == 1

    @pytest.mark.parametrize(
        ("content", "wrong", "right"),
        [(META, "google_ads", "meta_ads"), (GOOGLE, "meta_ads", "google_ads"), (GOOGLE, "generic", "google_ads")],
    )
    def test_a_file_in_the_wrong_connector_is_refused(self, content, wrong, right):
        with pytest.raises(Invalid, match=f"--vendor {right}"):
            previewed(content, vendor=wrong)

    def test_a_report_without_its_spend_says_how_to_add_it(self):
        with pytest.raises(Invalid, match="Add Amount spent"):
            previewed(META.replace("Amount spent (EUR)", "Reach"))


class TestMeta:
    def test_the_total_and_look_alikes_are_left_and_a_breakdown_adds_up(self):
        ad = {"currency": "EUR", "campaign": ":Winter", "adset": ":Broad", "ad": "120000000000000031:Video"}
        assert meta(META) == [
            snapshot("ad", fact("40.25", 120, 3, **ad), account=""),
            snapshot("ad", fact("20.5", 0, 0, **ad), account="", day=MARCH_3),
        ]

    def test_a_missing_column_is_unknown_and_not_zero(self):
        (found,) = meta("day,campaign name,amount spent (jpy)\n2026-03-02,Tea,500\n")
        assert (found.level, found.facts) == ("campaign", (fact(500, None, None, "JPY", campaign=":Tea"),))

    @pytest.mark.parametrize(
        ("lines", "expected"),
        [
            ("2,2,,5 3,3,,5", {2: "5.00", 3: "5.00"}),
            ("2,2,,9 3,3,,4 4,4,,5", {2: "9.00", 3: "4.00", 4: "5.00"}),
            ("2,3,,9 2,2,,4 3,3,,5", {2: "4.00", 3: "5.00"}),
            ("2,2,,4 3,3,,5 2,3,,9", {2: "4.00", 3: "5.00"}),
            ("2,2,,9 2,2,,9", {2: "9.00"}),
            ("2,2,,9 2,2,,4 2,2,,5", {2: "9.00"}),
            ("2,2,,4 2,2,,5", {2: "9.00"}),
            ("2,2,,9 2,2,A,4 2,2,B,5", {2: "9.00"}),
            ("2,2,,12 2,2,A,4 2,2,B,5", {2: "9.00"}),
            ("2,2,Total,4 2,2,B,4", {2: "8.00"}),
        ],
    )
    def test_blank_names_alone_do_not_mark_a_total(self, lines, expected):
        rows = ("2026-03-0{},2026-03-0{},{},{}\n".format(*line.split(",")) for line in lines.split())
        found = meta(f"{SPAN},Campaign name,Amount spent (USD)\n" + "".join(rows))
        assert {day: spend for (_, day), spend in spends(found).items()} == expected

    def test_the_day_wins_over_the_reporting_period(self):
        content = f"Day,Amount spent (USD),{SPAN}\n2026-03-05,5,2026-03-01,2026-03-31\n"
        assert spends(meta(content)) == {("account", 5): "5.00"}

    @pytest.mark.parametrize(
        "content",
        [
            f"{SPAN},Campaign name,Amount spent (USD)\n2026-03-02,2026-03-02,A,5\n2026-03-03,2026-03-09,A,5\n",
            f"{SPAN},Amount spent (USD)\n" + "2026-03-02,2026-03-09,5\n" * 2,
            "Campaign name,Amount spent (USD)\nA,5\n",
        ],
    )
    def test_period_totals_are_refused_with_how_to_export_again(self, content):
        with pytest.raises(Invalid, match="Breakdown, Time, Day"):
            meta(content)

    @pytest.mark.parametrize(
        ("names", "level", "facts"),
        [(("A", "B"), "ad", [("", "A", 4), ("", "B", 5)]), (("", ""), "account", [("", "", 9)])],
    )
    def test_ruined_ids_are_never_joined_on(self, names, level, facts):
        lines = "2026-03-02,1.20253E+17,{},4\n2026-03-02,1.20253E+17,{},5\n".format(*names)
        (found,) = meta("Day,Ad ID,Ad name,Amount spent (USD)\n" + lines)
        assert (found.level, [(fact.ad_path.ad_id, fact.ad_path.ad_name, fact.spend) for fact in found.facts]) == (
            level,
            facts,
        )

    @pytest.mark.parametrize(
        ("accounts", "expected"),
        [(["7,", "8,"], ["7", "8"]), ([",Tea"] * 2, ["9"]), (["1.0E+15,"] * 2, ["9"]), ([",Tea", ",Pots"], [""])],
    )
    def test_the_account_is_the_files_else_the_connectors_if_it_can_be(self, accounts, expected):
        lines = "".join(f"2026-03-02,{account},A,5\n" for account in accounts)
        content = "Day,Account ID,Account name,Campaign name,Amount spent (USD)\n" + lines
        assert [snapshot.account for snapshot in meta(content, credentials={"account_id": "act_9"})] == expected

    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            ("2026-03-02,B,x,USD", "spend is not a number"),
            ("soon,B,1,USD", "day is not a time"),
            (",B,1,USD", "day is not a day"),
            ("2026-03-02,B,1,USD,2", "The line has 5 cells"),
            ("2026-03-02,B,1,EUR", "The currency is EUR, but the header says USD"),
            ("2026-03-02,,1,USD", "It has no name"),
        ],
    )
    def test_one_unreadable_line_refuses_the_file(self, line, cause):
        with pytest.raises(Invalid, match=f"Line 3: {cause}.*Nothing was written"):
            meta(f"Day,Ad name,Amount spent (USD),Currency\n2026-03-02,A,5,USD\n{line}\n2026-03-03,A,5,USD\n")

    def test_a_sign_in_the_header_must_be_the_files_currency(self):
        content = "Day,Amount spent (€)\n2026-03-02,5\n"
        assert meta(content, currency="EUR")[0].facts[0].currency == "EUR"
        with pytest.raises(Invalid, match="--currency"):
            meta(content)


class TestGoogle:
    @pytest.mark.parametrize(
        "content",
        [GOOGLE, GOOGLE.replace(",", "\t").replace("2\t100", "2,100").replace("\t 2026", ", 2026").encode("utf-16")],
        ids=["utf-8", "utf-16"],
    )
    def test_titles_totals_dashes_and_look_alikes_are_left(self, content):
        tea = {"currency": "GBP", "platform": "google", "account": "1234567890", "campaign": ":Tea"}
        assert google(content, credentials={"customer_id": "123-456-7890"}) == [
            snapshot("campaign", fact("1200.50", "2100.75", "2.53", **tea), account="1234567890"),
            snapshot("campaign", fact("4.50", 0, 0, **tea), account="1234567890", day=MARCH_3),
        ]

    @pytest.mark.parametrize(
        "total",
        [
            "Total: Account,,,99.00",
            ",Total: Account,,99.00",
            "2026-03-02,Total: Search,,4.00",
            "2026-03-02,,Total: Performance Max,5.00",
            "2026-03-02,,Gesamt: Konto,9.00",
            ",,Total - filtered,9.00",
            ",,Total,9.00",
            "合計: アカウント,,,9.00",
        ],
    )
    def test_a_total_is_left_wherever_its_label_is_but_a_campaign_may_be_called_total(self, total):
        content = f"Day,Campaign status,Campaign,Cost\n2026-03-02,On,Total,4.00\n2026-03-02,On,B,5.00\n{total}\n"
        assert spends(google(content)) == {("campaign", 2): "9.00"}

    def test_a_total_that_looks_like_a_campaign_in_another_language_is_refused(self):
        content = "Day,Campaign,Cost\n2026-03-02,US: A,4\n2026-03-02,US: B,4\n2026-03-02,Razem: konto,8\n"
        with pytest.raises(Invalid, match="Line 4: It seems to be the total"):
            google(content)

    def test_a_campaign_whose_name_starts_like_a_total_is_never_dropped(self):
        lines = "2026-03-02,1,Tea,4\n2026-03-02,2,Total: Gym,7\n"
        with pytest.raises(Invalid, match="Line 3: It could be a total or a campaign"):
            google("Day,Unread,Campaign,Cost\n" + lines)
        assert spends(google("Day,Campaign ID,Campaign,Cost\n" + lines)) == {("campaign", 2): "11.00"}

    def test_totals_alone_are_no_figures(self):
        with pytest.raises(Invalid, match="lists no campaign"):
            google("2 March 2026\nStatus,Campaign,Cost\nTotal: Account,,5\nTotal: Search,,5\n")

    def test_a_managers_report_has_a_snapshot_for_each_account(self):
        lines = "2026-03-02,111-111-1111,5,USD\n2026-03-02,222-222-2222,5,EUR\nTotal: Account,,10,\n"
        found = google("Day,Customer ID,Cost,Currency code\n" + lines, credentials={"customer_id": "1234567890"})
        assert [(snapshot.account, snapshot.level, snapshot.facts[0].currency) for snapshot in found] == [
            ("1111111111", "account", "USD"),
            ("2222222222", "account", "EUR"),
        ]

    @pytest.mark.parametrize(
        "titles",
        [
            'Ad report\n"March 2, 2026 - March 2, 2026"',
            "1 May 2025\n2 March 2026 - 2 March 2026",
            "Ad report\nMarch 2, 2026",
            '"Ad report (Mar 2, 2026-Mar 2, 2026)"',
        ],
    )
    def test_a_title_of_one_day_dates_the_report(self, titles):
        content = f"{titles}\nCampaign,Ad group,Device,Cost\nTea,Exact,Phone,4\nTea,Exact,Tablet,5\nTotal,,,9\n"
        assert spends(google(content)) == {("adset", 2): "9.00"}

    def test_a_workbook_has_its_title_too(self):
        rows = [["Campaign report"], ["March 2, 2026 - March 2, 2026"], ["Campaign", "Cost"], ["Tea", 4.5]]
        assert spends(google(workbook(report=rows))) == {("campaign", 2): "4.50"}

    @pytest.mark.parametrize(
        "titles", ["", '"March 2, 2026 - March 3, 2026"', "2 March 2026\nAll time", "1 - 2 March 2026", "31 June 2026"]
    )
    def test_period_totals_are_refused_with_how_to_download_again(self, titles):
        with pytest.raises(Invalid, match="segment Day"):
            google(f"{titles}\nCampaign,Cost\nTea,5\n")

    def test_translated_headers_are_mapped(self):
        content = "Bericht\nTag;Kampagne;Währung;Kosten\n2026-03-02;Tee;EUR;1.200,50\nGesamt: Konto;;EUR;1.200,50\n"
        pairs = "day=Tag", "campaign_name=Kampagne", "currency=Währung", "spend=Kosten"
        assert previewed(content, *pairs, vendor="google_ads").records == 1
        assert google(content, *pairs)[0].facts == (fact("1200.5", None, None, "EUR", True, "google", campaign=":Tee"),)

    def test_a_blank_currency_is_the_other_lines_if_they_agree(self):
        content = "Day,Campaign,Currency code,Cost\n2026-03-02,A,EUR,1\n2026-03-02,B, --,2\n"
        assert {fact.currency for fact in google(content)[0].facts} == {"EUR"}
        with pytest.raises(Invalid, match="Line 3: It has no currency"):
            google(content + "2026-03-02,C,GBP,3\n")


@pytest.mark.parametrize(("read", "spend"), [(meta, "Amount spent (USD)"), (google, "Cost")])
def test_weeks_mapped_as_days_are_refused_but_the_vendors_own_days_may_be_a_week_apart(read, spend):
    lines = f",{spend}\n2026-03-02,5\n2026-03-09,6\n"
    assert len(read(f"Day{lines}")) == 2
    with pytest.raises(Invalid, match="weekly totals"):
        read(f"Week{lines}", "day=Week")
