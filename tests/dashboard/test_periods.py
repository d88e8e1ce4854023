from datetime import date
from decimal import Decimal

import pytest

from app.dashboard import formatting, periods
from app.dashboard.periods import Period
from app.dashboard.widgets import kpis, tables
from app.messages import CommandHint, Option
from app.reports.common.series import split_into_groups


def period(text):
    return Period(*map(date.fromisoformat, text.split()))


@pytest.mark.parametrize(
    ("days", "before"),
    [
        ("2026-03-02 2026-03-08", "2026-02-23 2026-03-01"),
        ("2026-03-01 2026-03-31", "2026-02-01 2026-02-28"),
        ("2026-01-01 2026-03-31", "2025-10-01 2025-12-31"),
        ("2026-03-01 2026-03-01", "2026-02-28 2026-02-28"),
        ("0001-01-01 2026-03-31", None),
        ("2026-03-01 9999-12-31", None),
        ("2026-03-01", None),
    ],
)
def test_the_previous_period(days, before):
    assert period(days).previous == (before and period(before))


def test_the_usual_period_ends_today_unless_sales_ended_long_ago():
    today = date(2026, 3, 31)
    assert periods.choose_default(today, date(2026, 3, 28), has_sales=True) == period("2026-03-02 2026-03-31")
    assert periods.choose_default(today, date(2030, 1, 1), has_sales=True) == period("2026-03-02 2026-03-31")
    assert periods.choose_default(today, date(2011, 12, 9), has_sales=True) == period("2011-11-10 2011-12-09")
    assert periods.choose_default(today, None, has_sales=True) == Period()


def test_a_week_at_either_end_is_cut_to_the_range():
    weeks = split_into_groups(date(2026, 3, 4), date(2026, 3, 10), "week")
    assert [[day.day for day in week] for week in weeks] == [[2, 4, 8], [9, 9, 10]]


@pytest.mark.parametrize(
    ("value", "currency", "written"),
    [
        ("999999999999.99", "USD", "$999,999,999,999.99"),
        ("-5", "EUR", "\N{MINUS SIGN}€5.00"),
        ("1200", "JPY", "¥1,200"),
        ("0.0025", "CAD", "CA$0.0025"),
    ],
)
def test_an_amount_is_written_exactly(value, currency, written):
    assert formatting.format_money(Decimal(value), currency) == written


@pytest.mark.parametrize(
    ("now", "before", "text", "tone"),
    [
        ("150", "100", "+50.0%", "better"),
        ("-150", "-100", "+50.0%", "worse"),
        ("100", "100", "0.0%", None),
        ("100", "0", formatting.DASH, None),
        ("100", "-100", formatting.DASH, None),
    ],
)
def test_a_change_is_a_share_only_where_that_means_something(now, before, text, tone):
    moved = kpis.build_change_cell(
        tables.build_money_cell(Decimal(now), "USD"), tables.build_money_cell(Decimal(before), "USD")
    )
    assert (moved.text, moved.tone) == (text, tone)


def test_a_rate_moves_by_points():
    assert kpis.build_change_cell(tables.build_rate_cell(0.25), tables.build_rate_cell(0.2)).text == "+5.0 pts"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (("Add ", Option("map", "amount=Total paid"), "."), "Add “Amount paid: Total paid” under “Columns”."),
        (("Name it with ", Option("map", "day=COLUMN"), "."), "Name it with “Day: its column” under “Columns”."),
        (("Choose with ", Option("vendor"), "."), "Choose with “Into”."),
        (("Use ", Option("vendor", "cake"), ", or ", Option("map"), "."), "Use “Into: CAKE”, or “Columns”."),
        (("No such client.", CommandHint(" `salesledger report` lists them.")), "No such client."),
        ("The column '--map a=b' is unknown.", "The column '--map a=b' is unknown."),
    ],
)
def test_an_imports_message_names_the_forms_fields_without_a_shells_quotes(message, shown):
    assert formatting.word_message(message) == shown
