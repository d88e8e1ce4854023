"""Funnels, upsell paths and cohorts against a plain reference, on random histories."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import get_args
from zoneinfo import ZoneInfo

import pytest

from app.reports.checkouts.sql import CheckoutGroup
from app.reports.cohorts.sql import CohortGroup
from tests.support import economics
from tests.support.brand import Brand, sale

ZONE = ZoneInfo("America/New_York")
RANGES = [(date(2020, 1, 1), date(2030, 1, 1)), (date(2025, 3, 5), date(2025, 6, 10))]
GROUPS = get_args(CheckoutGroup)


def make_history(chance, customer):
    at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randrange(24 * 300))
    states_cycles = chance.random() < 0.4
    for number in range(chance.randint(1, 7)):
        order = f"{customer}-{number}"
        kind = chance.choice(["sale", "sale", "sale", "upsell", "rebill", "rebill"])
        facts = {group: chance.choice([None, "a", "b"]) for group in ("funnel", "affiliate", "coupon", "utm_source")}
        facts |= {"utm_campaign": chance.choice([None, "x", "y"]), "type": kind}
        facts |= {"billing_cycle": chance.randint(1, 4)} if states_cycles and kind == "rebill" else {}
        facts |= chance.choice([{}] * 20 + [{"currency": "EUR"}, {"status": "declined"}, {"customer_id": None}])
        when = chance.choice([at.isoformat()] * 20 + [str(at.date()), None])
        for line in range(chance.choice([1, 1, 2, 3])):
            amount, product = chance.choice(["0", "5.01", "20", "20"]), chance.choice([None, "p", "q", "r"])
            yield sale(order, amount, when, customer, txn_id=f"{order}-{line}", product_id=product) | facts
            if chance.random() < 0.15:
                later = (at + timedelta(days=chance.randrange(-1, 70))).isoformat()
                link = {
                    "type": chance.choice(["refund", "chargeback"]),
                    "parent_txn_id": chance.choice([None, f"{order}-{line}"]),
                }
                yield sale(order, "1.50", later, None, txn_id=f"back-{line}", **link)
        at += chance.choice([timedelta(minutes=3), timedelta(hours=20), timedelta(days=30), timedelta(days=61)])


@pytest.fixture(scope="module", params=range(2))
def books(admin, request):
    chance = random.Random(request.param)
    brand = Brand.create(admin, f"reference-{request.param}", timezone=ZONE.key)
    brand.send([record for number in range(150) for record in make_history(chance, f"c{number}")])
    assert brand.failures() == []
    return brand, economics.read_rows(brand, ZONE)


def read_numbers(row, like):
    return {name: Decimal(row[name]) for name in like}


@pytest.mark.parametrize(("start", "end"), RANGES)
def test_any_grouping_of_funnels_agrees_and_adds_up_to_the_totals(books, start, end):
    brand, rows = books
    [totals] = economics.sum_funnels(rows, start, end, []).values()
    assert totals["checkouts"] == brand.totals("checkouts", start=start, end=end)[0]
    for group_by in [*zip(GROUPS[::2], GROUPS[1::2], strict=False), GROUPS[-1:], ["product"]]:
        report = brand.get("reports/funnels", start, end, group_by=list(group_by))
        found = {tuple(row["keys"]): read_numbers(row, totals) for row in report["rows"]}
        assert found == economics.sum_funnels(rows, start, end, group_by)
        assert read_numbers(report["totals"], totals) == totals


@pytest.mark.parametrize(("start", "end"), RANGES)
def test_upsell_paths_agree(books, start, end):
    brand, rows = books
    found = {
        (row["product"], row["step"], row["upsell_product"]): read_numbers(row, ["checkouts", "revenue", "reversals"])
        for row in brand.get("reports/upsell-paths", start, end)["rows"]
    }
    assert found == economics.sum_paths(rows, start, end)
    assert any(path["reversals"] for path in found.values())


def read_cohort(row):
    sums = {"customers": row["customers"]}
    for age in (age for age in row["ltv"] if age["customers"]):
        sums |= {(age["days"], name): Decimal(age[name]) for name in ("customers", "revenue", "repeat_customers")}
    return sums | {(cycle["cycle"], name): cycle[name] for cycle in row["rebills"] for name in ("due", "billed")}


@pytest.mark.parametrize(("start", "end"), RANGES)
def test_any_grouping_of_cohorts_agrees_and_adds_up_to_the_totals(books, start, end):
    brand, rows = books
    for group in get_args(CohortGroup):
        report = brand.get("reports/cohorts", start, end, group_by=group, cycle_days=40)
        expected = economics.sum_cohorts(rows, start, end, group, 40)
        assert {row["key"]: read_cohort(row) for row in report["rows"]} == expected
        totals = read_cohort(report["totals"])
        assert totals == {name: sum(sums.get(name, 0) for sums in expected.values()) for name in totals}


def test_a_groups_rows_add_up_to_its_figures(books):
    brand, _ = books
    days = dict(zip(("from", "to"), map(str, RANGES[1]), strict=True))

    def sum_rows(**filters):
        return sum(map(Decimal, brand.rows("net_value", **days, **filters)))

    for row in brand.get("reports/funnels", **days, group_by=["product", "customer"])["rows"][:3]:
        product, customer = row["keys"]
        net = sum(Decimal(row[name]) for name in ("initial_revenue", "upsell_revenue", "reversals"))
        assert sum_rows(checkout=[f"product:{product or ''}", f"customer:{customer}"]) == net
    for row in brand.get("reports/cohorts", **days, group_by="funnel")["rows"]:
        assert sum_rows(cohort=f"funnel:{row['key'] or ''}", age=60) == Decimal(row["ltv"][2]["revenue"])
    for row in [row for row in brand.get("reports/upsell-paths", **days)["rows"] if Decimal(row["reversals"])][:3]:
        path = {"checkout": f"product:{row['product'] or ''}", "product": row["upsell_product"] or ""}
        assert sum_rows(**path, upsell_sequence=row["step"], sale_class="upsell") == Decimal(row["reversals"])
