"""Zipify publishes no column names. Every header here is invented."""

import pytest

from app.cli.commands import offers
from app.connectors.zipify.files import STATISTICS, OfferCounts
from app.errors import Invalid
from tests.support.brand import sale
from tests.support.commands import run
from tests.support.files import previewed, sheet

FIELDS = ("day", "funnel", "offer", "device", "views", "accepted")
MAP = [f"{field}=Invented {field}" for field in FIELDS]
HEADER = ",".join(f"Invented {field}" for field in FIELDS) + "\n"
TWO_DAYS = (
    f"{HEADER}"
    "2026-03-02,Tea,Mug,Mobile,90,9\n"
    "2026-03-02,Tea,Mug,Desktop,10,5\n"
    "2026-03-04,Coffee,Mug,Mobile,20,1\n"
    "2026-03-04,Tea,Tin,,0,0\n"
    "Total,,,,120,15\n"
)


def read(lines):
    with sheet(HEADER + lines, STATISTICS.columns, *MAP) as found:
        return {str(outcome.day): outcome.body for outcome in STATISTICS.read(None, found)}


def test_lines_of_one_day_and_offer_are_added():
    lines = '2026-03-02 09:00,Tea,Mug,,"1,200,000",9\n2026-03-02 10:00,Tea,Mug,,5,1\n'
    assert read(lines) == {"2026-03-02": [OfferCounts("Tea", "Mug", "", 1_200_005, 10)]}


def test_no_column_is_guessed_from_its_name():
    with pytest.raises(Invalid, match="No column holds views"):
        previewed("day,views,accepted\n2026-03-02,5,1\n", "day=day", vendor="zipify")


def test_a_file_without_days_is_refused_with_how_to_export_it_again():
    with pytest.raises(Invalid, match="export the statistics again, with a line for each day"):
        previewed("Seen,Taken\n5,1\n", "views=Seen", "accepted=Taken", vendor="zipify")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2026-03-02,Tea,Mug,Mobile,,1", "Line 3: views is blank"),
        ("2026-03-02,Tea,Mug,Mobile,10,0.25", "Line 3: accepted is not a whole number"),
        ("2026-03-02,Tea,Mug,Mobile,-1,0", "Line 3: views is not a whole number"),
        ("2026-03-02,Tea,Mug,Mobile,10,25%", "Line 3: accepted is not a number"),
        ("2026-03-02,Tea,Mug, large,Mobile,10,1", "Line 3: The line has 7 cells"),
        ("2026-03-01 - 2026-03-31,Tea,Mug,Mobile,10,1", "Line 3: day is not one date"),
        ("2026-03-09,Tea,Mug,Mobile,10,1", "weekly totals"),
        ("2026-03-02,Tea,Mug,All devices,10,1", "would double"),
    ],
)
def test_a_line_that_would_make_a_day_wrong_refuses_the_file(line, cause):
    with pytest.raises(Invalid, match=cause):
        read(f"2026-03-02,Tea,Mug,Desktop,10,1\n{line}\n")


def rates(report):
    names = ("funnel", "offer", "device", "offer_views", "offer_conversion_rate")
    return [tuple(row[name] for name in names) for row in report["rows"]]


def test_rates_come_from_summed_counts_and_a_day_is_replaced_not_doubled(new_brand):
    brand = new_brand(vendor="zipify")
    assert [brand.load(TWO_DAYS, map=MAP)["status"] for _ in range(2)] == ["succeeded"] * 2
    report = brand.get("reports/offers")
    assert rates(report) == [
        ("Tea", "Mug", None, 100, 0.14),
        ("Coffee", "Mug", None, 20, 0.05),
        ("Tea", "Tin", None, 0, None),
    ]
    assert report["rows"][2]["unavailable"] == {"offer_conversion_rate": "No offer was viewed."}
    assert (report["totals"]["accepted_offers"], report["totals"]["offer_conversion_rate"]) == (15, 0.125)
    assert rates(brand.get("reports/offers", end="2026-03-02", group_by="device")) == [
        (None, None, "Mobile", 90, 0.1),
        (None, None, "Desktop", 10, 0.5),
    ]

    brand.load(f"{HEADER}2026-03-02,Tea,Mug,Mobile,200,50\n", map=[*MAP[:2], "offer=", "device=", *MAP[4:]])
    assert rates(brand.get("reports/offers", group_by="funnel")) == [
        ("Tea", None, None, 200, 0.25),
        ("Coffee", None, None, 20, 0.05),
    ]
    assert "--map device=" in brand.get("reports/offers", end="2026-03-02", group_by="device")["rows_unavailable"]


def test_take_rate_stands_beside_it_for_the_same_days_and_never_in_its_place(new_brand, monkeypatch):
    brand = new_brand(timezone="America/New_York")
    brand.send(
        [
            sale("1", "50", "2026-03-03T02:00:00Z"),
            sale("2", "20", "2026-03-03T02:05:00Z"),
            sale("3", "50", "2026-03-03T15:00:00Z", "c2"),
            sale("4", "50", "2026-03-04T15:00:00Z", "c3"),
        ]
    )
    bare = brand.get("reports/offers")["totals"]
    assert (bare["offer_views"], bare["offer_conversion_rate"], bare["take_rate"]) == (None, None, 0.333333)
    assert "No Zipify statistics file covers" in bare["unavailable"]["offer_conversion_rate"]

    brand.add("zipify", "zipify").load(TWO_DAYS, map=MAP)
    report = brand.get("reports/offers", "2026-03-01", "2026-03-31")
    assert (report["totals"]["offer_conversion_rate"], report["totals"]["take_rate"]) == (0.125, 0.5)
    assert report["covered"] == {"first": "2026-03-02", "last": "2026-03-04", "days": 2}
    assert "2 of the 31 days" in report["warnings"][0]

    output = run(offers, monkeypatch, brand.http, "offers", "--client", brand.name).output
    assert "Total 120 15 12.50%" in " ".join(output.split())
    assert "Take rate in the ledger: 50.00%. Offer conversion rate is" in output


@pytest.mark.parametrize("names", ["Tea,Total,", "Tea,All offers,Mobile", "Tea,,", "Tea Total,,", "Subtotal,,"])
def test_a_dated_subtotal_refuses_the_file(names):
    with pytest.raises(Invalid, match="a total beside its parts on 2026-03-02"):
        read(f"2026-03-02,Tea,Mug,Mobile,10,1\n2026-03-02,Tea,Tin,Mobile,5,1\n2026-03-02,{names},15,2\n")


@pytest.mark.parametrize("names", ["Tea,Paste Total,Mobile", "Tea,,Mobile", "Coffee,Total,"])
def test_a_line_that_only_looks_like_a_subtotal_counts(names):
    [counts] = read(f"2026-03-02,Tea,Mug,Mobile,10,1\n2026-03-02,{names},7,2\n").values()
    assert sum(line.views for line in counts) == 17
