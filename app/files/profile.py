"""Profiles: how one export layout maps to the generic record, as data."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from app.errors import Invalid
from app.files.columns import fold_header
from app.messages import Option

SALE_TYPES = ("sale", "upsell", "rebill")
REVERSAL_TYPES = ("refund", "chargeback")
SKIP = "skip"
TYPES = (*SALE_TYPES, *REVERSAL_TYPES, SKIP)
STATUSES = ("paid", "pending", "declined", "voided", "test", "refunded", "charged_back")
"""The last two are a paid sale and its full reversal."""
RESULTS = (*STATUSES, *TYPES)

ORDER_AMOUNTS = ("amount", "line_amount", "order_total")
"""Three ways to map the amount. The last two also say whether it is the line's own or its order's."""
REFUNDED_AMOUNTS = ("refunded", "line_refunded", "order_refunded")
MONEY_FIELDS = (*ORDER_AMOUNTS, *REFUNDED_AMOUNTS, "charged_back", "tax", "shipping")
"""Several columns for one of these are added up."""

MAX_PROFILE_CHARS = 32_000
MAX_RULES = 500
MAX_TERMS = 30
"""Of one field."""

Condition = dict[str, tuple[str, ...]]
"""By column, the values of which a line must have one."""


class Term(Struct, frozen=True, omit_defaults=True):
    """One column's part in a field."""

    column: str
    pattern: str = ""
    """A regular expression whose one group picks the value out of a longer text."""
    subtract: bool = False
    unless: Condition = {}
    has_own_words: bool = False
    """Whether the usual status words may mean something else here, so that only rules can explain them."""


class Rule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    when: Condition = {}
    unless: Condition = {}
    sign: Literal["negative", "positive"] | None = None
    then: str

    @property
    def columns(self) -> list[str]:
        return [*self.when, *self.unless]


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str = ""
    recognize: tuple[tuple[str, ...], ...] = ()
    """The headers that identify the layout, each with its other spellings."""
    columns: dict[str, tuple[Term, ...]] = {}
    rules: tuple[Rule, ...] = ()
    currency: str | None = None
    timezone: str | None = None
    source: str = ""
    """Layouts with one source list the same sales, so a connector that took both would count them twice."""
    columns_vary: bool = False
    """Whether a file may lack columns that the profile names."""

    def matches(self, headers: Sequence[str]) -> bool:
        present = set(map(fold_header, headers))
        return bool(self.recognize) and all(present.intersection(map(fold_header, names)) for names in self.recognize)


def normalize_word(word: str) -> str:
    """Spell a status or type in one way, so that SOFT_DECLINE and Soft decline are the same word."""
    return re.sub(r"[\s_-]+", " ", word).strip().lower()


def parse_result(word: str) -> str | None:
    result = normalize_word(word).replace(" ", "_")
    return result if result in RESULTS else None


def parse_rules(options: Sequence[str]) -> tuple[Rule, ...]:
    """Parse `--rule COLUMN=VALUE:RESULT` options."""
    if len(options) > MAX_RULES:
        raise Invalid(f"There are more than {MAX_RULES} rules. Use a profile, where one rule can list many values.")
    rules = []
    for option in options:
        column, equals, rest = option.partition("=")
        value, colon, word = rest.rpartition(":")
        if not (column.strip() and equals and colon):
            raise Invalid("A rule is COLUMN=VALUE:RESULT. Write it like --rule Status=processing:paid.")
        result = parse_result(word)
        if result is None:
            raise Invalid(f"A rule must end with one of: {', '.join(RESULTS)}.")
        rules.append(Rule(when={column.strip(): (value.strip(),)}, then=result))
    return tuple(rules)


def parse_columns(pairs: Sequence[str]) -> dict[str, tuple[Term, ...]]:
    """Parse `--map FIELD=COLUMN` options. A field that is mapped to nothing has no terms, and is not read."""
    columns: dict[str, tuple[Term, ...]] = {}
    for pair in dict.fromkeys(pairs):
        field, equals, header = (part.strip() for part in pair.partition("="))
        if not equals:
            raise Invalid(f"--map {pair} is not field=Column. Write it like --map amount=Total.")
        terms = (Term(header),) if header else ()
        earlier = columns.get(field)
        can_combine = earlier and terms and field in (*MONEY_FIELDS, "status", "type")
        if earlier not in (None, terms) and not can_combine:
            raise Invalid(f"{field} is mapped twice. Keep one ", Option("map"), " for it.")
        columns[field] = terms if earlier in (None, terms) else (*(earlier or ()), *terms)
    return columns


def get_first_headers(columns: Mapping[str, Sequence[Term]]) -> dict[str, str]:
    return {field: terms[0].column if terms else "" for field, terms in columns.items()}


def describe_terms(field: str, terms: Sequence[Term]) -> str:
    """Write a field's columns for people, as in "Gross + Shipping - Discount"."""
    text = terms[0].column
    for term in terms[1:]:
        if field in MONEY_FIELDS:
            text += f" {'-' if term.subtract else '+'} {term.column}"
        else:
            text += f" {'and' if field in ('status', 'type') else 'or'} {term.column}"
    return text
