"""Which column of a file holds which field."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from enum import Enum, auto
from functools import lru_cache

from app.errors import Invalid
from app.ledger.identity import redact_emails

# A number, or text with a date, a time or an amount in it. The second finds a record that the wrong separator split.
_VALUE = re.compile(r"^\W*\d[\W\d]*$|\d[-.,:/;|\t]\d")


class Holds(Enum):
    TEXT = auto()
    NUMBER = auto()
    TIME = auto()
    NESTED = auto()


@dataclass(frozen=True)
class Column:
    field: str
    headers: tuple[str, ...] = ()
    """Matched in any case, spacing or punctuation. With neither these nor a pattern, only `--map` finds it."""
    holds: Holds = Holds.TEXT
    _: KW_ONLY
    pattern: str = ""
    """A regular expression for a whole header, in any case, with single spaces."""
    required: bool = False
    remedy: str = ""
    """What to do about a file that lacks it."""
    only: frozenset[str] = frozenset()
    """Lines with any other text here are passed over, at little cost. One column of a file may have this."""
    clock_of: str = ""
    """The field of the dates to which this column adds the time of day."""
    zone_of: str = ""
    """The field of the times to which this column adds the zone."""

    def answers_to(self, header: str) -> bool:
        if self.pattern and re.fullmatch(self.pattern, " ".join(header.split()), re.IGNORECASE):
            return True
        return folded(header) in map(folded, self.headers)


Picked = Mapping[Column, int]
"""The position of each column that is read."""


@lru_cache(4096)
def folded(header: str) -> str:
    """A header without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", header).casefold()


def split_words(header: str) -> str:
    """Spell a header as lower-case words, so that OrderDate and order_date both become "order date"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", header).lower().strip()


def parse_map(pairs: Sequence[str]) -> dict[str, str]:
    """The header that the user chose for each field. A field that is mapped to nothing is not read."""
    chosen: dict[str, str] = {}
    for pair in pairs:
        field, equals, header = (part.strip() for part in pair.partition("="))
        if not equals:
            raise Invalid(f"--map {pair} is not field=Column. Write it like --map amount=Total.")
        if chosen.setdefault(field, header) != header:
            raise Invalid(f"{field} is mapped twice. Keep one --map for it.")
    return chosen


def fitting(headers: Sequence[str], columns: Sequence[Column], chosen: Mapping[str, str]) -> dict[Column, list[int]]:
    """The positions that fit each column that the file has: by the user's choice, else by its headers."""
    claimed = {i for header in chosen.values() for i in find_header(headers, header)}
    found = {
        column: find_header(headers, chosen[column.field])
        if column.field in chosen
        else [i for i, header in enumerate(headers) if i not in claimed and column.answers_to(header)]
        for column in columns
    }
    return {column: positions for column, positions in found.items() if positions}


def pick(headers: Sequence[str], columns: Sequence[Column], chosen: Mapping[str, str]) -> Picked:
    """The one position of each column that the file has. Raises where that is in doubt, or one is lacking."""
    fields = [column.field for column in columns]
    unknown = [field for field in chosen if field not in fields]
    if unknown:
        pair = f"{unknown[0]}={chosen[unknown[0]]}"
        raise Invalid(f"--map {pair} is not field=Column. The fields are {', '.join(fields)}.")
    found = fitting(headers, columns, chosen)
    for column in columns:
        field = column.field
        fits = [headers[i] for i in found.get(column, ())]
        if len(fits) > 1:
            choices = " or ".join(map_option(field, header) for header in fits)
            remedy = "Rename one." if len(set(fits)) == 1 else f"Choose with {choices}."
            raise Invalid(f"The columns {' and '.join(map(repr, fits))} fit {field}. {remedy}")
        if not fits and chosen.get(field):
            raise missing(f"There is no column {chosen[field]!r} for {field}.", column, headers)
        if not fits and column.required:
            raise missing(f"No column holds {field}. {column.remedy}".strip(), column, headers)
    return {column: positions[0] for column, positions in found.items()}


def missing(cause: str, column: Column, headers: Sequence[str]) -> Invalid:
    if is_record(headers):
        remedy = f"Add a first line that names the columns, or name one like this: {map_option(column.field, 'COLUMN')}"
        return Invalid(f"{cause} The file seems to have no header. {remedy}")
    by_name = {folded(header): header for header in shown(headers[:100])}
    likely = (get_close_matches(folded(name), by_name, 1, 0.75) for name in (column.field, *column.headers))
    example = map_option(column.field, next((by_name[names[0]] for names in likely if names), "COLUMN"))
    found = ", ".join(map(repr, by_name.values()))
    return Invalid(f"{cause} The columns found are {found}. If one is right, name it like this: {example}")


def map_option(field: str, header: str) -> str:
    return f"--map {shlex.quote(f'{field}={header.strip()}')}"


def is_record(cells: Sequence[str]) -> bool:
    """In a file without a header, the "headers" are somebody's order, and must not be quoted."""
    return any(_VALUE.search(cell[:100]) or redact_emails(cell) != cell for cell in cells)


def shown(headers: Sequence[str]) -> list[str]:
    return [redact_emails(header)[:60] for header in headers if header.strip()]


def find_header(headers: Sequence[str], name: str) -> list[int]:
    """Find the positions of a header in any case or punctuation. One that is spelt exactly so has no rival."""
    alike = [i for i, header in enumerate(headers) if name and folded(header) == folded(name)]
    return [i for i in alike if headers[i].strip() == name.strip()] or alike
