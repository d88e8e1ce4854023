from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Invalid
from app.ledger.identity import identify, redact_emails
from app.ledger.money import allocate, parse_currency, parse_number, quantize_for_display, round_amount
from app.ledger.times import parse_time

NEW_YORK, AUCKLAND = ZoneInfo("America/New_York"), ZoneInfo("Pacific/Auckland")


@pytest.mark.parametrize(
    ("total", "weights", "currency", "shares"),
    [
        ("100.00", [1, 1, 1], "USD", ["33.34", "33.33", "33.33"]),
        ("80.52", [45, 24], "USD", ["52.51", "28.01"]),
        ("0.05", [0, 0], "USD", ["0.03", "0.02"]),
        ("0.01", [0, 1, 1], "USD", ["0", "0.01", "0"]),
        ("100", [1, 1, 1], "JPY", ["34", "33", "33"]),
        ("1", [1, 2], "KWD", ["0.333", "0.667"]),
        ("10.50", [0, 1, 1], "JPY", ["0", "5.50", "5"]),
    ],
)
def test_a_total_is_spread_by_largest_remainder(total, weights, currency, shares):
    assert allocate(Decimal(total), list(map(Decimal, weights)), currency) == list(map(Decimal, shares))


amounts = st.decimals(0, 10**9, places=4)


@given(amounts, st.lists(amounts, min_size=1, max_size=8), st.sampled_from(["USD", "JPY", "KWD"]))
def test_the_shares_always_add_up(total, weights, currency):
    shares = allocate(total, weights, currency)
    assert sum(shares) == total
    assert min(shares) >= 0


@pytest.mark.parametrize(("text", "kept"), [("0.00005", "0.0000"), ("0.00015", "0.0002"), ("-0.00001", "0.0000")])
def test_amounts_round_half_to_even(text, kept):
    assert str(round_amount(parse_number(text, "amount"), "amount")) == kept


@pytest.mark.parametrize("text", ["NaN", "Infinity", "1,50", "1_000", "$5", "١٢", "1e12", "-1e999", "1e99999"])
def test_what_is_not_plainly_an_amount_is_refused(text):
    with pytest.raises(Invalid, match="amount"):
        round_amount(parse_number(text, "amount"), "amount")


def test_amounts_are_written_with_their_currencys_places():
    shown = [
        f"{quantize_for_display(Decimal(a), c):f}"
        for a, c in [("5.0000", "USD"), ("0.0010", "GBP"), ("500.0000", "JPY")]
    ]
    assert shown == ["5.00", "0.001", "500"]


def test_a_withdrawn_currency_is_known_and_a_placeholder_is_not():
    assert parse_currency("hrk") == "HRK"
    with pytest.raises(Invalid):
        parse_currency("XXX")


@pytest.mark.parametrize(
    ("text", "utc", "trust"),
    [
        ("2026-03-02 11:30", "2026-03-02 16:30", "exact"),
        ("2026-03-02 11:30:00 -0800", "2026-03-02 19:30", "exact"),
        ("2026-03-02 11:30:00 UTC", "2026-03-02 11:30", "exact"),
        ("2026-11-01T01:30:00", "2026-11-01 05:30", "exact"),
        ("2026-03-08T02:30:00", "2026-03-08 07:30", "exact"),
        ("2026-03-02", "2026-03-01 23:00", "untrusted"),
    ],
    ids=["local", "offset", "named", "repeated", "skipped", "noon for the client"],
)
def test_times(text, utc, trust):
    at, found = parse_time(text, "at", NEW_YORK, AUCKLAND)
    assert (f"{at:%Y-%m-%d %H:%M}", found) == (utc, trust)


@pytest.mark.parametrize("text", ["01/02/2026", "1772450000", "2026-02-30", "1970-01-01", "9999-12-31T23:59:59-23:00"])
def test_what_is_not_plainly_a_time_is_refused(text):
    with pytest.raises(Invalid, match="at is"):
        parse_time(text, "at", NEW_YORK, NEW_YORK)


def test_an_identity_depends_on_the_key_the_kind_and_the_value_alone():
    assert identify(b"k", email=" Buyer@Example.com ") == identify(b"k", email="buyer@example.com")
    assert identify(b"k", "17850.0") == identify(b"k", "17850")
    others = identify(b"k", email="7"), identify(b"k", "7"), identify(b"k", "007"), identify(b"other", "7")
    assert len({identity.sha for identity in others}) == 4


@pytest.mark.parametrize("nobody", [None, "", " ", "0", "NULL", "Guest", "n/a", "False"])
def test_a_placeholder_is_no_identity(nobody):
    assert identify(b"k", nobody, nobody).sha is None
    assert identify(b"k", nobody, "buyer@example.com").source == "email"


def test_emails_are_taken_out_of_free_text():
    assert redact_emails("to a.b+c@example.com, d%40example.org @home") == "to [email], [email] @home"
