"""Settling how one file is read: by a profile or by its headers, with the user's choices on top."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors.generic.files import suggestions
from app.connectors.generic.files.headers import has_money, match_headers, may_be_amount
from app.connectors.generic.files.survey import refuse_unmapped_currency, survey_columns
from app.connectors.generic.normalize.fields import FILE_FIELDS, get_cell_type
from app.errors import Invalid
from app.files.columns import CellType, Column, ColumnPositions, find_header, redact_headers, split_words
from app.files.parsed_table import ReadingDefaults
from app.files.profile import (
    MAX_TERMS,
    ORDER_AMOUNTS,
    REFUNDED_AMOUNTS,
    SALE_TYPES,
    Condition,
    Profile,
    Rule,
    Term,
    get_first_headers,
    normalize_word,
)
from app.files.raw_table import RawTable
from app.files.values.numbers import find_sign_in_header, may_stand_for
from app.messages import Option

Columns = Mapping[str, tuple[Term, ...]]
_IN_UTC = re.compile(r".*[\W_](utc|gmt)\W*", re.IGNORECASE)


class Choices(NamedTuple):
    """What the user said about a file's columns and words."""

    columns: Columns
    rules: tuple[Rule, ...] = ()


def resolve_profile(
    table: RawTable, base: Profile | None, choices: Choices, hints: ReadingDefaults, limit: int
) -> Profile:
    """Build the profile for this very file, in which every column exists and is spelt as the file spells it.

    Without a `base`, the columns are guessed. Raises where one is lacking, is in doubt, or matters and is not read.
    """
    chosen = _waive_rivals(choices.columns)
    own = _fit_profile(table, Profile(columns=dict(chosen), rules=choices.rules))
    if base:
        kept = {field: terms for field, terms in base.columns.items() if field not in chosen}
        profile = _fit_profile(table, replace(base, columns=kept))
    else:
        profile = _guess_profile(table, chosen, hints, limit)
    columns = {**profile.columns, **own.columns}
    ordered = {field: columns[field] for field in FILE_FIELDS if field in columns}
    profile = replace(profile, columns=ordered, rules=_order_rules(own.rules, profile.rules))

    _require_order_and_money(table, profile, hints, limit)
    if not base:
        if not any(field in chosen for field in (*ORDER_AMOUNTS, "unit_price")):
            _refuse_rival_amounts(table, profile, hints, limit)
        profile = _add_findings(table, profile, chosen, hints.currency)
    _refuse_too_many_columns(profile)
    _refuse_other_currency(profile, hints.currency)
    if any(_IN_UTC.fullmatch(term.column) for term in profile.columns.get("transaction_at", ())):
        return replace(profile, timezone="UTC")
    return profile


def pick_columns(table: RawTable, profile: Profile) -> ColumnPositions:
    """Pick the columns that a resolved profile reads, each under the name that `name_term` or `name_word` gives it."""
    picked = {}
    for field, terms in profile.columns.items():
        for index, term in enumerate(terms):
            column = Column(
                name_term(field, index, term),
                cell_type=CellType.TEXT if term.pattern else get_cell_type(field),
                required=field == "order_id" and len(terms) == 1,
                clock_of="transaction_at" if field == "time_of_day" else "",
                zone_of="transaction_at" if field == "time_zone" else "",
            )
            picked[column] = table.headers.index(term.column)
    for header in list_condition_columns(profile):
        picked[Column(name_word(header))] = table.headers.index(header)
    return picked


def name_term(field: str, index: int, term: Term) -> str:
    """Name a term as an error about one of its cells should."""
    name = "amount" if field in ORDER_AMOUNTS else field
    return f"{name} ({index + 1}: {term.column})" if index else name


def name_word(header: str) -> str:
    return f"the column {header}"


def _waive_rivals(chosen: Columns) -> Columns:
    """Stop a column that happens to be called Amount from being read beside the one that the user named."""
    unknown = [field for field in chosen if field not in FILE_FIELDS]
    if unknown:
        raise Invalid(f"--map {unknown[0]}=… is not field=Column. The fields are {', '.join(FILE_FIELDS)}.")
    waived: dict[str, tuple[Term, ...]] = {}
    for rivals, also_by in ((ORDER_AMOUNTS, "unit_price"), (REFUNDED_AMOUNTS, "")):
        if any(field in chosen for field in rivals) or chosen.get(also_by):
            waived |= dict.fromkeys(rivals, ())
    return {**waived, **chosen}


def _order_rules(own: Sequence[Rule], built_in: Sequence[Rule]) -> tuple[Rule, ...]:
    """Put the user's rules first. A sale is never negative, so a profile's rules for money going out still hold."""
    if not any(rule.sign for rule in built_in):
        return (*own, *built_in)
    first = [replace(rule, sign="positive") if rule.then in SALE_TYPES else rule for rule in own]
    return (*first, *built_in, *(rule for rule in own if rule.then in SALE_TYPES))


def _refuse_rival_amounts(table: RawTable, profile: Profile, hints: ReadingDefaults, limit: int) -> None:
    """Raise if a column that is not read is as likely to be what the buyer paid, and gives another total."""
    fields = ["amount"] if "amount" in profile.columns else ["unit_price", "quantity"]
    headers = [profile.columns[field][0].column for field in fields]
    unmapped = _find_unmapped(table, profile)
    rivals = [position for position in unmapped if may_be_amount(table.headers[position])]
    # A file that spells the fields' own names was made for this program, and means them.
    is_gross = split_words(headers[0]).startswith("gross")
    if rivals and headers != fields and not is_gross:
        suggestions.refuse_other_totals(table, fields[0], list(map(table.headers.index, headers)), rivals, hints, limit)


def _guess_profile(table: RawTable, chosen: Columns, hints: ReadingDefaults, limit: int) -> Profile:
    claimed = {position for terms in chosen.values() for term in terms for position in _find(table, term.column)}
    columns = {}
    for field, fitting in match_headers(table.headers, get_first_headers(chosen)).items():
        positions = [position for position in fitting if position not in claimed]
        if len(positions) > 1:
            raise suggestions.ask_which_column(table, field, positions, hints, limit)
        if positions:
            columns[field] = (Term(table.headers[positions[0]]),)
    return Profile(columns=dict(columns))


def _fit_profile(table: RawTable, profile: Profile) -> Profile:
    """Spell a profile's columns as the file does. Where columns may vary, one that is lacking counts as blank."""

    def spell(name: str, purpose: str) -> str | None:
        positions = _find(table, name)
        if len(positions) > 1:
            raise Invalid(f"Two columns are called {redact_headers([name])[0]!r}, which {purpose} needs. Rename one.")
        if not positions and not profile.columns_vary:
            raise Invalid(
                f"There is no column {name[:60]!r} for {purpose}. {suggestions.list_columns(table)} Correct the ",
                Option("map"),
                ", ",
                Option("rule"),
                " or profile that names it.",
            )
        return table.headers[positions[0]] if positions else None

    def fit_condition(condition: Condition) -> Condition | None:
        """Give the part of a condition that is about the file's columns, or None if no line can meet it."""
        fitted = {}
        for name, values in condition.items():
            words = tuple(map(normalize_word, values))
            header = spell(name, "a rule")
            if header is not None:
                fitted[header] = words
            elif "" not in words:
                return None
        return fitted

    def fit_rule(rule: Rule) -> Rule | None:
        when = fit_condition(rule.when)
        unless = fit_condition(rule.unless)
        is_always_excepted = bool(rule.unless) and unless == {}
        return None if when is None or is_always_excepted else replace(rule, when=when, unless=unless or {})

    def fit_term(field: str, term: Term) -> Term | None:
        header = spell(term.column, field)
        unless = fit_condition(term.unless)
        is_always_excepted = bool(term.unless) and unless == {}
        return None if header is None or is_always_excepted else replace(term, column=header, unless=unless or {})

    columns = {
        field: tuple(filter(None, (fit_term(field, term) for term in terms)))
        for field, terms in profile.columns.items()
    }
    rules = tuple(filter(None, map(fit_rule, profile.rules)))
    return replace(profile, columns={field: terms for field, terms in columns.items() if terms}, rules=rules)


def _require_order_and_money(table: RawTable, profile: Profile, hints: ReadingDefaults, limit: int) -> None:
    for rivals in (ORDER_AMOUNTS, REFUNDED_AMOUNTS):
        both = [field for field in rivals if field in profile.columns]
        if len(both) > 1:
            raise Invalid(f"{' and '.join(both)} are both mapped. Keep the ", Option("map"), " for one of them.")
    unmapped = _find_unmapped(table, profile)
    if "order_id" not in profile.columns:
        raise suggestions.ask_for_order_id(table, unmapped)
    if not has_money(profile.columns):
        mapped = {field: table.headers.index(terms[0].column) for field, terms in profile.columns.items()}
        raise suggestions.ask_for_amount(table, unmapped, mapped, hints, limit)


def _add_findings(table: RawTable, profile: Profile, chosen: Collection[str], currency: str) -> Profile:
    """Add the columns that their values give away, and raise for others that matter and are not read."""
    findings = survey_columns(table, profile, _find_unmapped(table, profile), chosen)
    _refuse_too_many_columns(Profile(columns=findings.columns))
    found = _fit_profile(table, Profile(columns=findings.columns, rules=findings.rules))
    profile = replace(profile, columns=profile.columns | found.columns, rules=profile.rules + found.rules)
    unmapped = _find_unmapped(table, profile)
    settled = {*chosen, *profile.columns}
    if "transaction_at" not in settled:
        suggestions.refuse_unmapped_time(table, unmapped)
    if settled.isdisjoint({"customer_id", "email"}):
        suggestions.refuse_unmapped_customer(table, unmapped)
    if "currency" not in settled and not any(map(find_sign_in_header, _list_price_headers(profile))):
        refuse_unmapped_currency(table, unmapped, currency)
    return profile


def _refuse_too_many_columns(profile: Profile) -> None:
    for field, terms in profile.columns.items():
        if len(terms) > MAX_TERMS:
            raise Invalid(
                f"More than {MAX_TERMS} columns hold {field}. Name the ones that matter with ", Option("map"), "."
            )


def _refuse_other_currency(profile: Profile, currency: str) -> None:
    if "currency" in profile.columns:
        return
    for header in _list_price_headers(profile):
        sign = find_sign_in_header(header)
        if sign and not may_stand_for(sign, currency):
            raise Invalid(
                f"The column {header!r} is in {sign}, but would be read as {currency}. Name its currency with ",
                Option("currency"),
                ".",
            )


def _list_price_headers(profile: Profile) -> list[str]:
    return [term.column for field in (*ORDER_AMOUNTS, "unit_price") for term in profile.columns.get(field, ())]


def list_condition_columns(profile: Profile) -> list[str]:
    of_rules = [header for rule in profile.rules for header in rule.columns]
    of_terms = [header for terms in profile.columns.values() for term in terms for header in term.unless]
    return list(dict.fromkeys(of_rules + of_terms))


def _find_unmapped(table: RawTable, profile: Profile) -> list[int]:
    """Find the columns that no field reads. One that only a rule names is among them, as it may hold other words."""
    mapped = {term.column for terms in profile.columns.values() for term in terms}
    return [position for position, header in enumerate(table.headers) if header.strip() and header not in mapped]


def _find(table: RawTable, name: str) -> Sequence[int]:
    return find_header(table.headers, name)
