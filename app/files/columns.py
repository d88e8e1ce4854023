"""Which column of a file holds which field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from enum import Enum, auto
from functools import lru_cache

from app.errors import Invalid
from app.ledger.identity import redact_emails
from app.messages import Option, compose, join_parts

# A number, or text with a date, a time or an amount in it. The second finds a record that the wrong separator split.
_VALUE = re.compile(r"^\W*\d[\W\d]*$|\d[-.,:/;|\t]\d")


class CellType(Enum):
    TEXT = auto()
    NUMBER = auto()
    TIME = auto()
    NESTED = auto()


@dataclass(frozen=True)
class Column:
    field: str
    headers: tuple[str, ...] = ()
    """Matched in any case, spacing or punctuation. With neither these nor a pattern, only `--map` finds it."""
    cell_type: CellType = CellType.TEXT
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

    def matches(self, header: str) -> bool:
        if self.pattern and re.fullmatch(self.pattern, " ".join(header.split()), re.IGNORECASE):
            return True
        return fold_header(header) in map(fold_header, self.headers)


ColumnPositions = Mapping[Column, int]
"""The position of each column that is read."""


@lru_cache(4096)
def fold_header(header: str) -> str:
    """Strip a header of its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", header).casefold()


def split_words(header: str) -> str:
    """Spell a header as lower-case words, so that OrderDate and order_date both become "order date"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", header).lower().strip()


def parse_map(pairs: Sequence[str]) -> dict[str, str]:
    """Parse the header that the user chose for each field. A field that is mapped to nothing is not read."""
    chosen: dict[str, str] = {}
    for pair in pairs:
        field, equals, header = (part.strip() for part in pair.partition("="))
        if not equals:
            raise Invalid(f"--map {pair} is not field=Column. Write it like --map amount=Total.")
        if chosen.setdefault(field, header) != header:
            raise Invalid(f"{field} is mapped twice. Keep one ", Option("map"), " for it.")
    return chosen


def match_columns(
    headers: Sequence[str], columns: Sequence[Column], chosen: Mapping[str, str]
) -> dict[Column, list[int]]:
    """Find the positions that fit each column that the file has, by the user's choice or else by its headers."""
    claimed = {i for header in chosen.values() for i in find_header(headers, header)}
    found = {
        column: find_header(headers, chosen[column.field])
        if column.field in chosen
        else [i for i, header in enumerate(headers) if i not in claimed and column.matches(header)]
        for column in columns
    }
    return {column: positions for column, positions in found.items() if positions}


def locate_columns(headers: Sequence[str], columns: Sequence[Column], chosen: Mapping[str, str]) -> ColumnPositions:
    """Find the one position of each column that the file has. Raise if it is in doubt, or a required one is missing."""
    fields = [column.field for column in columns]
    unknown = [field for field in chosen if field not in fields]
    if unknown:
        pair = f"{unknown[0]}={chosen[unknown[0]]}"
        raise Invalid(f"--map {pair} is not field=Column. The fields are {', '.join(fields)}.")
    found = match_columns(headers, columns, chosen)
    for column in columns:
        field = column.field
        fits = [headers[i] for i in found.get(column, ())]
        if len(fits) > 1:
            choices = join_parts(" or ", (build_map_option(field, header) for header in fits))
            remedy = "Rename one." if len(set(fits)) == 1 else compose("Choose with ", choices, ".")
            raise Invalid(f"The columns {' and '.join(map(repr, fits))} fit {field}. ", remedy)
        if not fits and chosen.get(field):
            raise build_missing_error(f"There is no column {chosen[field]!r} for {field}.", column, headers)
        if not fits and column.required:
            raise build_missing_error(f"No column holds {field}. {column.remedy}".strip(), column, headers)
    return {column: positions[0] for column, positions in found.items()}


def build_missing_error(cause: str, column: Column, headers: Sequence[str]) -> Invalid:
    if is_record(headers):
        remedy = "Add a first line that names the columns, or name one like this: "
        return Invalid(f"{cause} The file seems to have no header. {remedy}", build_map_option(column.field, "COLUMN"))
    by_name = {fold_header(header): header for header in redact_headers(headers[:100])}
    likely = (get_close_matches(fold_header(name), by_name, 1, 0.75) for name in (column.field, *column.headers))
    example = build_map_option(column.field, next((by_name[names[0]] for names in likely if names), "COLUMN"))
    found = ", ".join(map(repr, by_name.values()))
    return Invalid(f"{cause} The columns found are {found}. If one is right, name it like this: ", example)


def build_map_option(field: str, header: str = "") -> Option:
    """Build the option that maps a field to a column. Without a header, it says that the file lacks the field."""
    return Option("map", f"{field}={header.strip()}")


def is_record(cells: Sequence[str]) -> bool:
    """Tell whether cells are data and not headers. They are then somebody's order, and must not be quoted."""
    return any(_VALUE.search(cell[:100]) or redact_emails(cell) != cell for cell in cells)


def redact_headers(headers: Sequence[str]) -> list[str]:
    return [redact_emails(header)[:60] for header in headers if header.strip()]


def find_header(headers: Sequence[str], name: str) -> list[int]:
    """Find the positions of a header in any case or punctuation. One that is spelt exactly so has no rival."""
    alike = [i for i, header in enumerate(headers) if name and fold_header(header) == fold_header(name)]
    return [i for i in alike if headers[i].strip() == name.strip()] or alike
