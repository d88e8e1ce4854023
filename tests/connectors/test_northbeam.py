from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
import pytest

from app.connectors.base.contract import IngestSource, Rejected
from app.connectors.base.http import FatalVendorError, HttpClient, RetryableVendorError, VendorError
from app.connectors.northbeam import NORTHBEAM
from app.connectors.northbeam import client as account
from app.errors import Invalid
from app.ledger.accounts import Client, Connector, Secrets
from app.ledger.ad_metrics import AdPath, Snapshot
from app.ledger.date_ranges import DateRange
from app.ledger.models import Feed
from tests.support.files import previewed, sheet
from tests.vendors.northbeam import LEVELS, SIGNATURE, Credit, Northbeam
from tests.vendors.simulator import Reply

MONDAY, TUESDAY = date(2026, 3, 2), date(2026, 3, 3)
BOTH_DAYS, DAY = DateRange(MONDAY, TUESDAY), timedelta(days=1)
NOW = datetime(2026, 6, 1, tzinfo=UTC)
CLICKS = ("northbeam_custom, 1-day window", "accrual")
LINE = {
    "date": "2026-03-02",
    "breakdown_platform_northbeam": "Facebook Ads",
    "accounting_mode": "Accrual performance",
    "attribution_model": "Clicks only",
    "attribution_window": "1",
    "spend": "",
    "attributed_rev": "10.5",
    "rev": "",
    "transactions": "1",
}
CASH = {"accounting_mode": "Cash snapshot", "attribution_window": "lifetime", "attributed_rev": "", "rev": "99"}


def source(credentials=None, base_url=None, now=NOW, **options):
    settings = {"options": options, "base_url": base_url, "secrets": Secrets(credentials=credentials or {})}
    connector = Connector(client="acme", name="nb", created_at=NOW, vendor="northbeam", role=None, **settings)
    return IngestSource(Client(name="acme", created_at=NOW), connector, b"key", Feed.PULL, "delivery", now)


def export(*changes, without=()):
    """A file with a line for each change to the usual one."""
    lines = [LINE | change for change in changes]
    headers = [name for name in lines[0] if name not in without]
    return "".join(",".join(row) + "\n" for row in [headers, *([line[name] for name in headers] for line in lines)])


def imported(content, stated_currency="USD", **options):
    (kind,) = NORTHBEAM.files
    with sheet(content, kind.columns, currency=stated_currency) as lines:
        return kind.read(source(**options), lines)


def revenues(outcomes, level="platform"):
    """By day."""
    found = [outcome for outcome in outcomes if isinstance(outcome, Snapshot) and outcome.level == level]
    return {snapshot.day: str(sum(fact.revenue for fact in snapshot.facts).normalize()) for snapshot in found}


def causes(outcomes):
    return [outcome.cause for outcome in outcomes if isinstance(outcome, Rejected)]


@pytest.fixture
def northbeam():
    with Northbeam() as northbeam:
        northbeam.credits = [Credit(MONDAY, "10.5"), Credit(TUESDAY, "21")]
        yield northbeam


@pytest.fixture
def waits():
    return []


@pytest.fixture
def pull(northbeam, waits):
    def outcomes(days=BOTH_DAYS, **settings):
        settings = {"credentials": northbeam.credentials, "base_url": northbeam.url} | settings
        return list(NORTHBEAM.pull_spec.metrics.read(source(**settings), HttpClient(client, waits.append), days))

    with httpx.Client(base_url=northbeam.url) as client:
        yield outcomes


def test_a_model_without_a_name_does_not_stop_a_pull(northbeam, pull):
    northbeam.models = northbeam.models | {"custom_17": None}
    assert revenues(pull()) == {MONDAY: "10.5", TUESDAY: "21"}


class TestFile:
    def test_lines_fan_out_by_mode_model_and_window_and_are_never_added(self):
        others = {"attribution_window": "7", "attributed_rev": "12"}, {"attribution_model": "First touch"}
        found = imported(export({}, CASH, *others))
        assert {(snapshot.model, snapshot.mode): snapshot.facts[0].revenue for snapshot in found} == {
            CLICKS: Decimal("10.5"),
            ("northbeam_custom, lifetime", "cash"): 99,
            ("northbeam_custom, 7-day window", "accrual"): 12,
            ("first_touch, 1-day window", "accrual"): Decimal("10.5"),
        }

    def test_a_mode_whose_revenue_column_was_not_exported_is_not_taken_for_zero(self):
        assert [snapshot.mode for snapshot in imported(export({}, CASH, without=["attributed_rev"]))] == ["cash"]
        with pytest.raises(Invalid, match="attributed_rev for accrual"):
            imported(export({}, without=["attributed_rev"]))

    def test_a_blank_cell_is_no_credit_but_a_missing_column_is_unknown(self):
        blank = {"date": "2026-03-03", "attributed_rev": ""}
        found = imported(export({}, blank, without=["transactions"]))
        assert [(snapshot.facts[0].revenue, snapshot.facts[0].purchases) for snapshot in found] == [
            (Decimal("10.5"), None),
            (0, None),
        ]

    @pytest.mark.parametrize("vendor", [None, "northbeam"])
    def test_the_default_export_has_no_dates_and_is_refused_with_the_remedy(self, vendor):
        with pytest.raises(Invalid, match="aggregated by date"):
            previewed(export({}, without=["date"]), vendor=vendor)

    @pytest.mark.parametrize("dates", [("2026-03-02", "2026-03-09"), ("2026-03-01", "2026-04-01")])
    def test_weekly_and_monthly_totals_are_refused(self, dates):
        with pytest.raises(Invalid, match=r"ly totals\. Export it again"):
            imported(export(*({"date": day} for day in dates)))

    def test_fractional_transactions_are_not_rounded_by_line(self):
        (found,) = imported(export(*[{"transactions": "0.33333333333333331"}] * 3))
        assert found.facts[0].purchases == Decimal("0.999999999999")

    def test_names_are_not_keys_and_lines_that_still_collide_are_added(self):
        ids = "120000000000000101", "120000000000000102", "1.2E+17", "1.2E+17"
        (found,) = imported(export(*({"campaign_name": "Winter", "campaign_id": its_id} for its_id in ids)))
        assert (found.level, found.account) == ("campaign", "")
        assert [(fact.ad_path.campaign_id, fact.revenue) for fact in found.facts] == [
            (ids[0], Decimal("10.5")),
            (ids[1], Decimal("10.5")),
            ("", 21),
        ]

    @pytest.mark.parametrize(
        ("platform", "spend", "is_paid"),
        [
            *((name, "", True) for name in ("Facebook Ads", "TikTok", "Pinterest", "Reddit Ads", "Radio")),
            *((name, "5", False) for name in ("Unattributed", "Excluded", "Organic Search", "Klaviyo", "Other Email")),
            ("Podcast", "5", True),
            ("Podcast", "0", False),
            ("Other", "", False),
        ],
    )
    def test_a_platform_is_paid_only_on_evidence_and_spend_is_never_kept(self, platform, spend, is_paid):
        content = export({"breakdown_platform_northbeam": platform, "spend": spend})
        (found,) = imported(content, paid_platforms=["radio"])
        assert [(fact.is_paid, fact.spend) for fact in found.facts] == [(is_paid, 0)]

    @pytest.mark.parametrize(
        "fault",
        [
            {"attributed_rev": "many"},
            {"date": ""},
            {"accounting_mode": "Forecast"},
            {"attribution_model": ""},
            {"attribution_window": ""},
            {"transactions": "1,2,3"},
        ],
    )
    def test_one_unreadable_line_refuses_the_file(self, fault):
        with pytest.raises(Invalid, match=r"Line 3: .* Nothing was written"):
            imported(export({}, fault))

    def test_the_currency_is_the_imports_else_the_connectors_else_the_clients(self):
        settings = {"stated_currency": "GBP", "currency": "eur"}, {"currency": "eur"}, {}
        assert [imported(export({}), **setting)[0].facts[0].currency for setting in settings] == ["GBP", "EUR", "USD"]


class TestPull:
    def test_each_level_and_day_is_a_snapshot_of_the_one_series_served(self, pull):
        found = pull()
        assert [snapshot.key for snapshot in found] == [
            ("", at, day, *CLICKS) for at in LEVELS for day in (MONDAY, TUESDAY)
        ]
        assert revenues(found, "ad") == {MONDAY: "10.5", TUESDAY: "21"}
        assert found[0].facts[0].ad_path == AdPath(platform="meta")
        assert found[-1].facts[0].ad_path.get_id_and_name("ad") == ("31", "name of 31")

    @pytest.mark.parametrize(
        "options", [{}, {"mode": "cash", "window": 30}, {"model": "Clicks and views", "window": "7"}]
    )
    def test_a_file_and_a_pull_give_the_same_snapshots(self, northbeam, pull, options):
        pulled = pull(**options)
        assert {snapshot.key[3:] for snapshot in pulled} == {
            NORTHBEAM.get_attribution_model(source(**options).connector)
        }
        assert [snapshot for order in northbeam.orders for snapshot in imported(northbeam.csv(order))] == pulled

    def test_a_model_of_the_accounts_own_is_known_by_the_catalogue(self, northbeam, pull):
        northbeam.models["bespoke_1"] = "Our model"
        assert {snapshot.model for snapshot in pull(model="bespoke_1")} == {"bespoke_1, 1-day window"}

    def test_credit_without_spend_and_a_new_platform_are_not_dropped(self, northbeam, pull):
        pull()
        northbeam.credits.append(Credit(MONDAY, "4", "Snapchat Ads", spend=""))
        assert revenues(pull())[MONDAY] == "14.5"

    def test_accrual_days_are_read_again_until_their_window_has_closed(self):
        made = datetime.now(UTC)
        connector = Connector(
            client="c", name="n", created_at=made, vendor="northbeam", role=None, options={"window": 60}
        )
        figures = NORTHBEAM.pull_spec.metrics
        assert figures.restated_days + figures.window_days(connector) == 67

    def test_the_days_at_a_periods_edges_may_be_cut_short_and_are_not_kept(self, northbeam, pull):
        northbeam.credits += [Credit(MONDAY - DAY, "1"), Credit(TUESDAY + DAY, "unreadable")]
        found = pull()
        assert (list(revenues(found)), causes(found)) == ([MONDAY, TUESDAY], [])
        pull(now=datetime(2026, 3, 3, 9, tzinfo=UTC))
        assert [list(northbeam.orders[i]["period_options"].values()) for i in (0, -1)] == [
            ["2026-03-01T00:00:00Z", "2026-03-04T23:59:59Z"],
            ["2026-03-01T00:00:00Z", "2026-03-03T23:59:59Z"],
        ]

    def test_every_link_is_read_without_the_credentials(self, northbeam, pull):
        northbeam.parts = 4
        northbeam.credits.append(Credit(MONDAY, "1.125"))
        assert revenues(pull()) == {MONDAY: "11.625", TUESDAY: "21"}
        sent = [request.headers for request in northbeam.requests if request.path.startswith("/files")]
        assert len(sent) == 16
        assert not any(headers.keys() & {"authorization", "data-client-id"} for headers in sent)

    @pytest.mark.parametrize("link", ["http://localhost:{port}{path}", "ftp://127.0.0.1:{port}{path}", "{path}", None])
    def test_a_link_in_plain_http_is_followed_only_to_a_loopback_base_url(self, northbeam, pull, link):
        if link:
            northbeam.link = lambda path: link.format(port=httpx.URL(northbeam.url).port, path=path)
        with pytest.raises(VendorError, match="not HTTPS"):
            pull(base_url=northbeam.url if link else None)
        assert not any(request.path.startswith("/files") for request in northbeam.requests)

    def test_an_unreadable_line_keeps_back_its_day_alone(self, northbeam, pull):
        northbeam.credits.append(Credit(MONDAY, "many"))
        found = pull()
        assert revenues(found) == {TUESDAY: "21"}
        assert "of 2026-03-02: attributed_rev is not a number" in causes(found)[0]

    @pytest.mark.parametrize(
        "spoil",
        [
            lambda text: text + "2026-03-02,Facebook Ads\n",
            lambda text: text[:-30],
            lambda text: text.replace("2026-03-03", ""),
            lambda text: text.replace("attributed_rev", "other"),
            lambda text: text.replace("Clicks only", "Linear"),
            lambda text: f"<Error>{SIGNATURE} has expired</Error>",
        ],
    )
    def test_an_export_that_is_not_what_was_asked_for_gives_no_snapshot(self, northbeam, pull, spoil):
        northbeam.serve = lambda text: Reply(spoil(text).encode())
        found = pull()
        assert len(causes(found)) == len(found) == len(LEVELS)
        assert SIGNATURE not in str(found)

    @pytest.mark.parametrize("empty", [{"credits": []}, {"parts": 0}, {"serve": lambda text: Reply(b"")}])
    def test_an_empty_export_erases_nothing(self, northbeam, pull, empty):
        vars(northbeam).update(empty)
        assert pull() == []

    def test_a_busy_vendor_and_a_slow_export_are_waited_for(self, northbeam, pull, waits):
        northbeam.script = [Reply({}, 429, (("Retry-After", "7"),)), Reply({"error": "Oops"})]
        northbeam.statuses = ["PENDING", "PROCESSING", "SUCCESS"]
        assert len(revenues(pull())) == 2
        assert list(filter(None, waits))[2:5] == [1, 2, 4]
        assert 7 in waits

    def test_an_export_that_never_ends_is_given_up(self, northbeam, pull, waits):
        northbeam.statuses = ["PENDING"]
        with pytest.raises(VendorError, match="after 600 seconds"):
            pull()
        assert 600 <= sum(waits) < 610

    @pytest.mark.parametrize(
        ("state", "settings", "kind", "words"),
        [
            (
                {},
                {"credentials": {"api_key": "a-secret-typo", "client_id": "x"}},
                FatalVendorError,
                "api_key and client_id",
            ),
            ({}, {"model": "last_click"}, VendorError, "HTTP 422"),
            ({"statuses": ["PENDING", "ERROR"]}, {}, VendorError, "could not make an export"),
            ({"statuses": ["FAILED"]}, {}, VendorError, "could not make an export"),
            ({"link": lambda path: None}, {}, VendorError, "did not list its files"),
            ({"serve": lambda text: Reply(SIGNATURE.encode(), 403)}, {}, VendorError, "HTTP 403"),
            ({"serve": lambda text: Reply(SIGNATURE.encode(), 503)}, {}, RetryableVendorError, "HTTP 503"),
        ],
    )
    def test_an_error_names_its_cause_and_no_secret(self, northbeam, pull, state, settings, kind, words):
        vars(northbeam).update(state)
        with pytest.raises(kind, match=words) as raised:
            pull(**settings)
        assert "secret" not in str(raised.value)

    def test_a_key_is_sent_as_it_is_given(self, northbeam, pull):
        credentials = northbeam.credentials | {"api_key": "Basic a-secret-key"}
        NORTHBEAM.check_secrets(Secrets(credentials=credentials))
        assert pull(credentials=credentials)
        with pytest.raises(Invalid, match="Copy it again"):
            NORTHBEAM.check_secrets(Secrets(credentials={"api_key": "a-secret-key\n"}))


def test_pulls_and_files_replace_one_another_and_never_reach_the_ledger(northbeam, connect, monkeypatch):
    monkeypatch.setattr(account, "FIRST_POLL", 0.001)
    northbeam.credits.append(Credit(MONDAY, "3", "Unattributed", ("", "", ""), spend=""))
    brand = connect(northbeam)
    assert brand.pull(MONDAY, TUESDAY)["status"] == "succeeded"
    report = brand.get("reports/attribution", grain="ad")
    assert [report["attribution"][name] for name in ("label", "model", "mode")] == ["attribution-only", *CLICKS]
    assert [(row["platform"], row["name"], row["revenue"], row["is_paid"]) for row in report["rows"]] == [
        ("meta", "name of 31", "31.50", True),
        (None, None, "3.00", False),
    ]

    assert brand.load(export({"attributed_rev": "100"}, CASH), absent="remove")["status"] == "succeeded"
    northbeam.credits.append(Credit(MONDAY, "many"))
    assert brand.pull(MONDAY, TUESDAY)["status"] == "failed"
    totals = brand.get("reports/paid-acquisition")["totals"]
    assert (totals["crm_revenue"], totals["spend"], brand.rows()) == ("121.00", None, [])


def test_a_file_in_another_model_is_served_without_any_option(new_brand):
    brand = new_brand(vendor="northbeam")
    brand.load(export({"attribution_model": "Linear", "attribution_window": "7"}))
    report = brand.get("reports/attribution")
    assert (report["attribution"]["model"], report["totals"]["revenue"]) == ("linear, 7-day window", "10.50")


@pytest.mark.parametrize(("absent", "revenue"), [("keep", "27.00"), ("remove", "20.00")])
def test_a_filtered_export_asks_before_it_drops_a_platforms_credit(new_brand, absent, revenue):
    brand = new_brand(vendor="northbeam")
    brand.load(export({}, {"breakdown_platform_northbeam": "Google Ads", "attributed_rev": "7"}))
    filtered = export({"attributed_rev": "20"})
    assert "platform google: revenue of 7.00 USD" in brand.load(filtered)["error"]
    assert brand.get("reports/attribution")["totals"]["revenue"] == "17.50"
    brand.load(filtered, absent=absent)
    assert brand.get("reports/attribution")["totals"]["revenue"] == revenue
