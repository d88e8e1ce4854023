"""Finding, by their values, the unmapped columns of a file in no known layout that change its totals."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from babel.numbers import is_currency

from app.connectors.generic.normalize.vocabulary import USUAL_RESULTS, translate_word
from app.errors import Invalid
from app.files.columns import CellType, Column, build_map_option, redact_headers, split_words
from app.files.profile import SKIP, Profile, Rule, Term, normalize_word
from app.files.raw_table import RawTable
from app.files.values.dates import looks_like_time

_MAX_DISTINCT = 30
"""A column with more values than this holds names or notes, not statuses."""

_REVERSED = "refund|return|revers|charge ?d? ?back|dispute|credit (?:note|memo)"
_OF_THE_SALE = "order|payment|financial|transaction|txn|invoice|charge|sale|post"
_SURE_HEADERS = {
    "status": re.compile(rf"({_OF_THE_SALE}) ?(status|state)"),
    "type": re.compile("(transaction|txn) ?type"),
}
_LIKELY_HEADERS = {
    "status": re.compile(r".*\b(status|state|response|result|outcome)\b.*"),
    "type": re.compile(r".*\b(type|kind|event)\b.*"),
}
_WORRYING_WORDS = {
    "status": re.compile(rf"\b(cancel|fail|declin|denied|reject|error|void|pending|unpaid|on hold|draft|{_REVERSED})"),
    "type": re.compile(rf"\b({_REVERSED})"),
}
_ABOUT_SOMETHING_ELSE = re.compile(
    r"\b(ship\w*|fulfil\w*|deliver\w*|payout|e ?mail|subscription|avs|cvv2?|cvc|3ds?|risk|stock|tax|marketing"
    r"|customer|account|review|commission|affiliate|method|campaign|utm|coupon|qty|quantity|reason|policy)\b"
)
_FREE_TEXT = re.compile(r"\b(product|item|sku|name|description|notes?|tags?|title)\b")
# The words that may stand beside Status in the header of the sale's own status.
_OF_ITS_STATUS = re.compile(
    rf"(({_OF_THE_SALE}|status|state|response|result|outcome|gateway|processor|bank|card|auth\w*|billing|purchase"
    r"|name|description|code|message|text|type|final|current|line|item|sales|of|the)( |$))+"
)
_REVERSAL_HEADERS = {
    "refunded": re.compile(
        r"((order|total|amount|is|fully|partial) )*refund(s|ed)?( (amount|total|value))?"
        r"|amount returned|returned amount"
    ),
    "charged_back": re.compile(r"((total|amount|is) )*(charge ?backs?|charged back)( (amount|total))?"),
}
_UNCLEAR_HEADER = re.compile(
    r"(is )?(cancell?ed|void(ed)?|disputed?|returned)|(refund|return|dispute|charge ?back|cancell?ation) (status|state)"
)
"""Under these, no word is unmistakable: Denied may be said of the refund, and Cancelled of a paid order."""
_UNCLEAR_AMOUNTS = re.compile(r"((total|sales) )?returns|disputed amount|amount disputed")
_PAID_FLAGS = {
    "pending": re.compile(r"(is )?paid"),
    "declined": re.compile(r"(is )?(success(ful)?|succeeded|approved)"),
}
_NO_SALE = ("payout", "fee", "withdrawal")
_REVERSAL_TIMES = {
    "refunded_at": re.compile(r"refund(ed)? (at|on|date|time)|date refunded"),
    "charged_back_at": re.compile(r"(charge ?back|charged back) (at|on|date|time)"),
}
_TEST_HEADER = re.compile(r"(is )?test( (order|mode|transaction))?")
_TRUE = ("1", "true", "yes", "y", "x")
_FALSE = ("0", "false", "no", "n")
_NOTHING = (*_FALSE, "none", "n/a", "not refunded", "no refund")

Values = Counter[str]
"""How often each value stands in a column, up to one more distinct value than a column of words may have."""


class Findings(NamedTuple):
    columns: dict[str, tuple[Term, ...]]
    rules: tuple[Rule, ...]


def survey_columns(table: RawTable, profile: Profile, unmapped: Sequence[int], settled: Collection[str]) -> Findings:
    """Find columns of statuses, types, refunds and flags. A field in `settled` is left as the user chose it."""
    suspects = [position for position in unmapped if _is_suspect(table, position)]
    columns: dict[str, tuple[Term, ...]] = {}
    rules: list[Rule] = []
    for position, values in count_values(table, suspects).items():
        header = table.headers[position]
        field = _find_field(header, values)
        if field in settled:
            continue
        rule = _build_rule(header, field, values)
        if rule:
            rules.append(rule)
        elif field in USUAL_RESULTS:
            term = _build_word_term(header, field, profile)
            columns[field] = (*columns.get(field, profile.columns.get(field, ())), term)
        elif field in columns:
            raise _ask_which_of_two(field, [columns[field][0].column, header])
        elif field == "refunded" and _UNCLEAR_AMOUNTS.fullmatch(_get_words(header)):
            raise _ask_about(header, "money that went back to buyers", "refunded", "counts of items")
        elif field:
            columns[field] = (Term(header),)
    read = {*columns, *profile.columns, *settled}
    if "refunded_at" in columns and read.isdisjoint({"refunded", "status", "type"}) and not (rules or profile.rules):
        [header] = redact_headers([columns["refunded_at"][0].column])
        raise Invalid(
            f"The column {header!r} dates refunds, and no column says how much was refunded. Name one with ",
            build_map_option("refunded", "COLUMN"),
            ". If each refund has a line of its own, add ",
            build_map_option("refunded_at"),
            ".",
        )
    return Findings(columns, tuple(sorted(rules, key=lambda rule: rule.then != "test")))


def refuse_unmapped_currency(table: RawTable, unmapped: Sequence[int], currency: str) -> None:
    """Raise if a column that is not read holds currency codes, and one of them is not `currency`."""
    samples = {position: table.get_sample(position) for position in unmapped}
    suspects = [position for position, sample in samples.items() if sample and all(map(_is_code, sample))]
    for position, values in count_values(table, suspects).items():
        others = [code.upper() for code in values if code.upper() != currency and is_currency(code.upper())]
        if others:
            [header] = redact_headers([table.headers[position]])
            raise Invalid(
                f"The column {header!r} seems to hold the currency, such as {others[0]}, and nothing maps it. Add ",
                build_map_option("currency", header),
                ", or ",
                build_map_option("currency"),
                " if it holds something else.",
            )


def count_values(table: RawTable, positions: Sequence[int]) -> dict[int, Values]:
    """Read whole columns, and count their non-blank values."""
    if not positions:
        return {}
    counts = {position: Values() for position in positions}
    picked = {Column(f"column {position + 1}", cell_type=CellType.NESTED): position for position in positions}
    for block in table.read_blocks(picked):
        for values, cells in zip(counts.values(), block.columns, strict=True):
            for cell, count in Counter(cells).items():
                word = normalize_word(cell[:100])
                if word and (word in values or len(values) <= _MAX_DISTINCT or word in _NO_SALE):
                    values[word] += count
    return counts


def _is_suspect(table: RawTable, position: int) -> bool:
    """Tell from the header and the first lines whether a column is worth reading to its end."""
    words = _get_words(table.headers[position])
    if _ABOUT_SOMETHING_ELSE.search(words):
        return False
    patterns = [*_LIKELY_HEADERS.values(), *_SURE_HEADERS.values(), *_REVERSAL_HEADERS.values()]
    patterns += [*_REVERSAL_TIMES.values(), *_PAID_FLAGS.values(), _TEST_HEADER, _UNCLEAR_HEADER, _UNCLEAR_AMOUNTS]
    if any(pattern.fullmatch(words) for pattern in patterns):
        return True
    return any(translate_word(field, cell) for cell in table.get_sample(position) for field in USUAL_RESULTS)


def _find_field(header: str, values: Values) -> str | None:
    words = _get_words(header)
    if not any(_is_something(word) for word in values):
        return None
    if _UNCLEAR_HEADER.fullmatch(words):
        return "status"
    if _UNCLEAR_AMOUNTS.fullmatch(words):
        return "refunded"
    for field, pattern in (*_REVERSAL_TIMES.items(), *_SURE_HEADERS.items()):
        if pattern.fullmatch(words):
            return field
    for field, pattern in _REVERSAL_HEADERS.items():
        if pattern.fullmatch(words) and not any(map(looks_like_time, values)):
            return field if _are_flags(header, values) or any(map(_has_digit, values)) else "status"
    if len(values) > _MAX_DISTINCT:
        return None
    fields = [field for field in USUAL_RESULTS if _tells_of_other_lines(field, words, values)]
    best = max(fields, key=lambda field: _count_known(field, values), default=None)
    # A product may be called Test, and a note may say Refund.
    is_prose = _FREE_TEXT.search(words) and not any(pattern.fullmatch(words) for pattern in _LIKELY_HEADERS.values())
    return None if best and is_prose and _count_known(best, values) < values.total() else best


def _build_rule(header: str, field: str | None, values: Values) -> Rule | None:
    """Build the rule that a column of flags stands for, or that skips the payouts and fees which it names."""
    words = _get_words(header)
    if values and _are_flags(header, values):
        if _TEST_HEADER.fullmatch(words):
            return Rule(when={header: _TRUE}, then="test")
        if field in _REVERSAL_HEADERS and not _UNCLEAR_AMOUNTS.fullmatch(words):
            return Rule(when={header: _TRUE}, then=field)
        for status, pattern in _PAID_FLAGS.items():
            if pattern.fullmatch(words):
                return Rule(when={header: _FALSE}, then=status)
    if field is None and any(word in values for word in _NO_SALE):
        return Rule(when={header: _NO_SALE}, sign="negative", then=SKIP)
    return None


def _build_word_term(header: str, field: str, profile: Profile) -> Term:
    words = _get_words(header)
    if _UNCLEAR_HEADER.fullmatch(words) or any(pattern.fullmatch(words) for pattern in _REVERSAL_HEADERS.values()):
        return Term(header, unless={header: _NOTHING}, has_own_words=True)
    is_explained = any(header in rule.when for rule in profile.rules)
    if field == "status" and re.search(r"\w status$", words) and not (_OF_ITS_STATUS.fullmatch(words) or is_explained):
        raise _ask_about(header, "whether the buyer paid", "status", "the status of something else")
    return Term(header)


def _ask_about(header: str, what: str, field: str, otherwise: str) -> Invalid:
    [header] = redact_headers([header])
    return Invalid(
        f"The column {header!r} may hold {what}. If it does, add ",
        build_map_option(field, header),
        f". If it holds {otherwise}, name the right column in its place, or add ",
        build_map_option(field),
        " if there is none.",
    )


def _get_words(header: str) -> str:
    """Get a header's words, without the currency code that may end it."""
    words = split_words(header)
    rest, _, last = words.rpartition(" ")
    return rest if rest and _is_code(last) else words


def _is_something(word: str) -> bool:
    return word not in _NOTHING and not re.fullmatch(r"[\W0]*", word)


def _tells_of_other_lines(field: str, header_words: str, values: Values) -> bool:
    """Tell whether a column, read as statuses or as types, would show that some lines are not paid sales."""
    results = {translate_word(field, word) for word in values}
    is_likely = results != {None} or _LIKELY_HEADERS[field].fullmatch(header_words)
    if is_likely and any(map(_WORRYING_WORDS[field].search, values)):
        return True
    # A known word alone proves little: beside Card and Cash, Transfer is a way to pay.
    return "test" in results or (USUAL_RESULTS[field] in results and len(results) > 1)


def _count_known(field: str, values: Values) -> int:
    return sum(count for word, count in values.items() if translate_word(field, word))


def _are_flags(header: str, values: Values) -> bool:
    is_money = re.search(r"\b(amount|total|value)\b", split_words(header))
    return not is_money and all(word in (*_TRUE, *_FALSE) for word in values)


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _is_code(cell: str) -> bool:
    return is_currency(cell.upper())


def _ask_which_of_two(field: str, headers: Sequence[str]) -> Invalid:
    first, second = redact_headers(headers)
    return Invalid(
        f"The columns {first!r} and {second!r} fit {field}. Choose with ",
        build_map_option(field, first),
        " or ",
        build_map_option(field, second),
        ".",
    )
