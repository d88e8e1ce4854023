"""Numbers as people write them: currency signs, thousands separators, decimal commas and bracketed negatives."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_symbol, is_currency, parse_decimal

from app.errors import Invalid
from app.files.values.inference import FormatEvidence, Question


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


_QUESTION = Question("the decimal mark", "decimal_mark")
_LOCALES = {DecimalMark.POINT: "en", DecimalMark.COMMA: "de"}
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)", re.ASCII)
_SIGN = r"[A-Z]{0,3}[$¢-¥฿₠-₿]|[A-Z]{3}|kr\.?|zł|Kč|Ft|lei|Fr\.|Rs\.?|R|円|元"
_WRITTEN = re.compile(
    rf"'?(?P<before>[-+( ]*)(?P<sign>{_SIGN})?(?P<between>[-+( ]*)"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.])?)(?P<power>[eE][+-]?\d{1,3})?"
    rf"(?P<after>[-) ]*)(?P<unit>{_SIGN})?(?P<end>[-) ]*)",
    re.ASCII,
)
# Groups are of three digits, or in India of two before the last.
_SHAPES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{gaps}])(\d{{3}}(?P=gap))*\d{{3}}|[1-9]\d?(,\d\d)+,\d{{3}})([{mark}]\d*)?"
    )
    for mark, gaps in [(DecimalMark.POINT, ",' "), (DecimalMark.COMMA, ".' ")]
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\u2009", "--'   ")
# In Switzerland and Germany, 5.- is five with no cents.
_NO_CENTS = re.compile(r"(?<=\d)([.,])--?(?!\d)")
_ENDS_HEADER = re.compile(r".*(?:(?:[(\[]|[ _](?!ALL))([A-Z]{3})|([$€£¥]))[)\]]?\s*")
_LONGEST = 400


class _Number(NamedTuple):
    sign: str
    readings: dict[str, str]


class NumberColumn:
    """One column's numbers. It observes them all, decides the decimal mark, and then normalizes each."""

    def __init__(self, field: str, header: str, is_typed: bool) -> None:
        self.evidence = FormatEvidence(_QUESTION, list(DecimalMark))
        self.has_signs = False
        self._field = field
        self._header = header
        self._is_typed = is_typed
        self.mark: str = DecimalMark.POINT

    def observe(self, values: Iterable[str]) -> bool:
        """Take note of some values, and return whether they are all normalized already, given a decimal point."""
        are_canonical = True
        for value in values:
            sign, readings = _parse_if_short(value)
            if self._is_typed and "." in value and _PLAIN.fullmatch(value):
                readings = {DecimalMark.POINT: value}
            self.evidence.add(value, readings)
            self.has_signs |= bool(sign)
            are_canonical &= readings.get(DecimalMark.POINT) == value
        return are_canonical

    def decide(self, stated: str | None, others: Iterable[FormatEvidence]) -> str:
        self.mark = self.evidence.decide(self._header, stated, others)
        return f"decimal {DecimalMark(self.mark).name.lower()}"

    def normalize(self, value: str) -> str:
        text = _parse_if_short(value).readings.get(self.mark)
        if text is None:
            raise Invalid(f"{self._field} is not a number. Write it like the rest of its column: 1234{self.mark}50.")
        return text


def write_exact(digits: str, sign: str) -> str:
    """Write a number that its file stores as a number. The exponent makes it read alike under either decimal mark."""
    return f"{sign}{digits}" if "e" in digits else f"{sign}{digits}e0"


def find_sign(value: str) -> str:
    return _parse_if_short(value).sign


def find_sign_in_header(header: str) -> str:
    found = _ENDS_HEADER.fullmatch(header.upper())
    return (found[2] or (found[1] if is_currency(found[1]) else "")) if found else ""


@lru_cache(1024)
def may_stand_for(sign: str, currency: str) -> bool:
    """Tell whether the sign is used for that currency, in English or in its own country."""
    if sign == currency or not is_currency(currency):
        return sign == currency
    symbols = [get_currency_symbol(currency, "en")]
    with suppress(UnknownLocaleError, ValueError):
        symbols.append(get_currency_symbol(currency, Locale.parse(f"und_{currency[:2]}")))
    # US$, AU$ and C$ are the code's first letters before the sign.
    bare = sign[-1] if len(sign) > 1 and currency.startswith(sign[:-1]) else sign.rstrip(".")
    symbols = [unicodedata.normalize("NFKC", symbol).rstrip(".") for symbol in symbols]
    return any(bare == symbol or (not bare.isalpha() and symbol.endswith(bare)) for symbol in symbols)


def _parse_if_short(value: str) -> _Number:
    return _parse(value) if len(value) <= _LONGEST else _Number("", {})


@lru_cache(1 << 15)
def _parse(value: str) -> _Number:
    found = _WRITTEN.fullmatch(_NO_CENTS.sub(r"\g<1>00", " ".join(value.translate(_TYPOGRAPHY).split())))
    if not found:
        return _Number("", {})
    sign = found["sign"] or found["unit"] or ""
    digits = found["digits"]
    marks = "".join(found.group("before", "between", "after", "end")).replace(" ", "")
    is_sign = not (len(sign) == 3 and sign.isalpha() and sign.isupper()) or is_currency(sign)
    if marks not in ("", "+", "-", "()", "(-)") or not is_sign or not digits.strip("., '"):
        return _Number("", {})
    minus = "" if marks in ("", "+") else "-"
    power = found["power"]
    if power:
        text = f"{minus}{digits}{power}".removesuffix("e0")
        return _Number(sign, dict.fromkeys(DecimalMark, text) if _PLAIN.fullmatch(digits) else {})
    bare = digits.replace("'", "").replace(" ", "")
    readings: dict[str, str] = {
        mark: minus + (bare if _is_canonical(bare, mark) else f"{parse_decimal(bare, _LOCALES[mark]):f}")
        for mark, shape in _SHAPES.items()
        if shape.fullmatch(digits) and digits.count(mark) < 2
    }
    return _Number(sign, readings)


def _is_canonical(digits: str, mark: DecimalMark) -> bool:
    return digits.isdecimal() or (mark is DecimalMark.POINT and "," not in digits)
