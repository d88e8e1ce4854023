"""Applying a profile to a file's lines, as Polars expressions.

The result has a text column for each field of the generic record, in which a blank is the empty text.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import polars as pl

from app.connectors.generic.files.mapping import list_condition_columns, name_term, name_word
from app.connectors.generic.normalize.fields import CLOCK_FIELDS, DETAIL_FIELDS
from app.connectors.generic.normalize.vocabulary import KNOWN_WORDS, PARTLY_REFUNDED, USUAL_RESULTS
from app.files import ParsedTable
from app.files.profile import (
    MONEY_FIELDS,
    ORDER_AMOUNTS,
    REFUNDED_AMOUNTS,
    STATUSES,
    TYPES,
    Condition,
    Profile,
    Rule,
    Term,
)

LINE = "_line"
CAUSE = "_cause"
"""Why a cell of the line could not be read, or null."""
VALUE = "_value"
"""The line's signed amount as a decimal, or null."""
UNKNOWN_COLUMN = "_unknown_column"
UNKNOWN_WORD = "_unknown_word"

_FRAME_LINES = 20_000
_FRAME_CHARS = 16 << 20
_UNREADABLE = "?"
_UNKNOWN = "?"
_RESULTS = {"status": STATUSES, "type": TYPES}
_RENAMED = {**dict.fromkeys(ORDER_AMOUNTS, "amount"), "line_refunded": "refunded"}
_EXACT = pl.Decimal(38, 10)


def list_fields(profile: Profile) -> list[str]:
    """List the fields that the frames of this profile have."""
    fields = [_RENAMED.get(field, field) for field in profile.columns if field not in CLOCK_FIELDS]
    ruled = [field for field, results in _RESULTS.items() if any(rule.then in results for rule in profile.rules)]
    return list(dict.fromkeys(fields + ruled))


def read_frames(sheet: ParsedTable, profile: Profile) -> Iterator[pl.DataFrame]:
    """Read the sheet's lines, in order, as frames of generic records."""
    fields = list_fields(profile)
    values = {
        _RENAMED.get(field, field): _build_field(field, terms)
        for field, terms in profile.columns.items()
        if field not in (*_RESULTS, *CLOCK_FIELDS)
    }
    # Each stage reads the columns of the one before, so that no expression is written out more than once.
    words = [_normalize(pl.col(_name_cells(name_word(header)))) for header in list_condition_columns(profile)]
    stages = [words, [value.alias(field) for field, value in values.items()], [_build_value(fields).alias(VALUE)]]
    stages += _build_word_stages(profile, fields)
    for frame in _read_cells(sheet):
        yield reduce(pl.DataFrame.with_columns, stages, frame).select(
            LINE, CAUSE, VALUE, UNKNOWN_COLUMN, UNKNOWN_WORD, *fields
        )


def to_decimal(text: pl.Expr) -> pl.Expr:
    return text.cast(_EXACT, strict=False)


def is_negative(fields: Sequence[str]) -> pl.Expr:
    """Tell which lines have a negative amount, even one that cannot be read."""
    if "amount" in fields:
        return pl.col(VALUE).lt(0).fill_null(pl.col("amount").str.starts_with("-"))
    return pl.col(VALUE).lt(0).fill_null(False)


def _read_cells(sheet: ParsedTable) -> Iterator[pl.DataFrame]:
    """Gather the sheet's small blocks into frames that are worth a call to Polars."""
    for numbers, columns, faults in sheet.read_blocks(_FRAME_LINES, _FRAME_CHARS):
        causes = {
            number: cause
            for number, by_name in faults.items()
            for name, cause in reversed(by_name.items())
            if not name.startswith(DETAIL_FIELDS)
        }
        cells = [pl.Series(_name_cells(name), column, pl.String).str.strip_chars() for name, column in columns.items()]
        lines = pl.Series(LINE, numbers, pl.Int64)
        frame = pl.DataFrame([lines, *cells])
        yield frame.with_columns(lines.replace_strict(causes, default=None, return_dtype=pl.String).alias(CAUSE))


def _name_cells(name: str) -> str:
    return f"_cells of {name}"


def _build_field(field: str, terms: Sequence[Term]) -> pl.Expr:
    parts = [_build_term(field, index, term) for index, term in enumerate(terms)]
    if len(terms) == 1 and not terms[0].subtract:
        value = parts[0]
    elif field in MONEY_FIELDS:
        value = _add_up(parts, terms)
    else:
        value = pl.coalesce(*(part.replace("", None) for part in parts)).fill_null("")
    if field in DETAIL_FIELDS:
        # A detail that cannot be read is no reason to lose the sale.
        return value.replace([_UNREADABLE, f"-{_UNREADABLE}"], "")
    return value


def _build_term(field: str, index: int, term: Term) -> pl.Expr:
    cells = pl.col(_name_cells(name_term(field, index, term)))
    if term.pattern and field in MONEY_FIELDS:
        found = cells.str.extract_all(term.pattern)
        numbers = found.list.eval(to_decimal(pl.element().str.extract(term.pattern).str.strip_chars()))
        is_unreadable = numbers.list.drop_nulls().list.len() < found.list.len()
        cells = _write_number(numbers.list.sum(), is_blank=found.list.len() == 0, is_unreadable=is_unreadable)
    elif term.pattern:
        cells = cells.str.extract(term.pattern).str.strip_chars().fill_null("")
    return pl.when(_meets(term.unless)).then(pl.lit("")).otherwise(cells) if term.unless else cells


def _add_up(parts: Sequence[pl.Expr], terms: Sequence[Term]) -> pl.Expr:
    """Add up money. Exports write a discount with either sign, so a subtracted term always moves the sum towards 0."""
    zero = pl.lit(0, _EXACT)
    numbers = [to_decimal(part) for part in parts]
    added = zero
    subtracted = zero
    for number, term in zip(numbers, terms, strict=True):
        if term.subtract:
            subtracted += number.fill_null(zero).abs()
        else:
            added += number.fill_null(zero)
    total = pl.when(added < 0).then(added + subtracted).otherwise(added - subtracted)
    is_blank = pl.all_horizontal(part == "" for part in parts)
    is_unreadable = pl.any_horizontal(
        (part != "") & number.is_null() for part, number in zip(parts, numbers, strict=True)
    )
    return _write_number(total, is_blank=is_blank, is_unreadable=is_unreadable)


def _write_number(number: pl.Expr, *, is_blank: pl.Expr, is_unreadable: pl.Expr) -> pl.Expr:
    text = number.cast(pl.String).str.replace(r"\.?0*$", "")
    return pl.when(is_blank).then(pl.lit("")).when(is_unreadable).then(pl.lit(_UNREADABLE)).otherwise(text)


def _build_value(fields: Sequence[str]) -> pl.Expr:
    options = [to_decimal(pl.col("amount"))] if "amount" in fields else []
    if "unit_price" in fields and "quantity" in fields:
        # Narrow factors, so that their product cannot overflow.
        price, quantity = (pl.col(name).cast(pl.Decimal(19, 6), strict=False) for name in ("unit_price", "quantity"))
        options.append((price * quantity).cast(_EXACT, strict=False))
    return pl.coalesce(options)


def _build_word_stages(profile: Profile, fields: Sequence[str]) -> list[list[pl.Expr]]:
    """Build what each column of words says, then the type and the status, then each line's first unknown word."""
    translated = []
    combined = []
    unknown_columns = []
    unknown_words = []
    for field in (field for field in ("type", "status") if field in fields):
        terms = profile.columns.get(field, ())
        sources = [(term, _build_term(field, index, term)) for index, term in enumerate(terms)]
        results: list[pl.Expr] = []
        for term, cells in sources or [(Term(""), pl.lit(""))]:
            name = f"_{field} by {len(results)}"
            translated.append(_translate(profile, fields, field, term, cells).alias(name))
            results.append(pl.col(name))
            is_unknown = (pl.col(name) == _UNKNOWN) & (pl.col(field) == _UNKNOWN)
            unknown_columns.append(pl.when(is_unknown).then(pl.lit(term.column)))
            unknown_words.append(pl.when(is_unknown).then(cells))
        combined.append(_combine(results, USUAL_RESULTS[field]).alias(field))
    nothing = pl.lit(None, pl.String)
    first_column = pl.coalesce(*unknown_columns, nothing).alias(UNKNOWN_COLUMN)
    return [translated, combined, [first_column, pl.coalesce(*unknown_words, nothing).alias(UNKNOWN_WORD)]]


def _translate(profile: Profile, fields: Sequence[str], field: str, term: Term, cells: pl.Expr) -> pl.Expr:
    """Give what one column of statuses or types says: the first rule that matches, or else its known word."""
    known = {"": "", **KNOWN_WORDS[field]}
    if field == "status" and any(name in profile.columns for name in REFUNDED_AMOUNTS):
        known |= dict.fromkeys(PARTLY_REFUNDED, "paid")
    header = term.column
    result = _normalize(cells).replace_strict({"": ""} if term.has_own_words else known, default=_UNKNOWN)
    # A word among the types may be explained as a status, as Void is, and the other way round.
    explained = [_matches(rule, fields) for rule in profile.rules if header in rule.when]
    if explained:
        result = pl.when(pl.any_horizontal(explained)).then(result.replace(_UNKNOWN, "")).otherwise(result)
    # A rule that says "processing is paid" of one column must not overrule "failed" in another.
    others = {other.column for other in profile.columns.get(field, ())} - {header}
    rules = [rule for rule in profile.rules if rule.then in _RESULTS[field]]
    rules = [rule for rule in rules if header in rule.when or others.isdisjoint(rule.when)]
    return pl.coalesce(*(pl.when(_matches(rule, fields)).then(pl.lit(rule.then)) for rule in rules), result)


def _combine(results: Sequence[pl.Expr], usual: str) -> pl.Expr:
    """Combine what several columns say. A line is a paid sale only if none of them says otherwise."""
    if len(results) == 1:
        return results[0]
    telling = [pl.when(~result.is_in(["", usual, _UNKNOWN])).then(result) for result in results]
    unknown = [pl.when(result == _UNKNOWN).then(result) for result in results]
    stated = [result.replace("", None) for result in results]
    return pl.coalesce(*telling, *unknown, *stated).fill_null("")


def _matches(rule: Rule, fields: Sequence[str]) -> pl.Expr:
    matches = _meets(rule.when)
    if rule.unless:
        matches &= ~_meets(rule.unless)
    if rule.sign:
        matches &= is_negative(fields) == (rule.sign == "negative")
    return matches


def _meets(condition: Condition) -> pl.Expr:
    tests = [pl.col(_name_cells(name_word(header))).is_in(words) for header, words in condition.items()]
    return pl.all_horizontal(pl.lit(True), *tests)


def _normalize(cells: pl.Expr) -> pl.Expr:
    """Do to a column what `normalize_word` does to one word."""
    return cells.str.replace_all(r"[\s_-]+", " ").str.strip_chars().str.to_lowercase()
