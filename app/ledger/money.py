"""Exact amounts: parsing, rounding and allocating them."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Decimal
from functools import lru_cache

from babel.numbers import get_currency_precision, is_currency

from app.errors import Invalid

ZERO = Decimal(0)
MAX_AMOUNT = Decimal(10**12)
_PLACES = Decimal("0.0001")
# Decimal() alone would also take NaN, Infinity, 1_000 and the digits of other scripts.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_NOT_MONEY = {"XXX", "XTS"}


def parse_number(text: str, field: str) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise Invalid(f"{field} is not a number. Write it like 1234.50, with no currency sign or comma.")
    return Decimal(text)


def round_amount(value: Decimal, field: str) -> Decimal:
    """Round an amount as the ledger stores it: to four places, half to even."""
    if not value.is_finite() or not -MAX_AMOUNT < value < MAX_AMOUNT:
        raise Invalid(f"{field} is out of range. It must be a number of less than {MAX_AMOUNT:,} either way.")
    # Adding zero turns -0 into 0.
    return value.quantize(_PLACES, ROUND_HALF_EVEN) + 0


# An account repeats a few prices over all of its sales.
@lru_cache(maxsize=1024)
def parse_amount(text: str, field: str) -> Decimal:
    return round_amount(parse_number(text, field), field)


@lru_cache(maxsize=512)
def parse_currency(text: str) -> str:
    code = text.upper()
    if not is_currency(code) or code in _NOT_MONEY:
        shown = f" {code}" if len(code) == 3 and code.isalpha() else ""
        raise Invalid(f"The currency{shown} is unknown. Use an ISO 4217 code, such as USD.")
    return code


@lru_cache(maxsize=512)
def get_smallest_unit(currency: str) -> Decimal:
    return Decimal(1).scaleb(-get_currency_precision(currency))


def allocate(total: Decimal, weights: Sequence[Decimal], currency: str) -> list[Decimal]:
    """Share out a total that is not negative, by largest remainder. The shares always add up to the total."""
    unit = get_smallest_unit(currency)
    units, dust = divmod(total, unit)
    exact = _scale_to_integers(weights) if any(weights) else [1] * len(weights)
    whole = sum(exact)
    parts = [divmod(int(units) * weight, whole) for weight in exact]
    shares = [quotient * unit for quotient, _ in parts]
    # The sort is stable, so a tie goes to the earlier line.
    ranked = sorted((i for i, weight in enumerate(exact) if weight), key=lambda i: -parts[i][1])
    left = int(units) - sum(quotient for quotient, _ in parts)
    for i in ranked[:left]:
        shares[i] += unit
    # A total finer than the currency, such as 10.50 yen, keeps its fraction on the next line due.
    shares[ranked[left]] += dust
    return shares


def _scale_to_integers(numbers: Sequence[Decimal]) -> list[int]:
    """Give whole numbers in exactly the same proportions."""
    ratios = [number.as_integer_ratio() for number in numbers]
    scale = math.lcm(*(denominator for _, denominator in ratios))
    return [numerator * (scale // denominator) for numerator, denominator in ratios]


def quantize_for_display(amount: Decimal, currency: str) -> Decimal:
    """Give an amount its currency's usual decimal places, and more only where they are not zero."""
    usual = amount.quantize(get_smallest_unit(currency))
    return usual if usual == amount else amount.normalize()


def trim_zeros(number: Decimal) -> Decimal:
    """Drop the zeros that end a number's fraction. `normalize` alone would write 100 as 1E+2."""
    return number.quantize(1) if number == number.to_integral() else number.normalize()
