"""What kind of file this is, and which of its columns are read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

from app.connectors import VENDORS
from app.connectors.contract import FileKind
from app.connectors.generic import columns as generic
from app.errors import Invalid
from app.files import Column, Sheet
from app.files.columns import Picked, fitting, folded, pick
from app.files.detect import open_table
from app.files.parsed_table import Hints, read_sheet
from app.files.raw_table import Table
from app.store.jobs import Import

GENERIC = "generic"
GENERIC_TITLE = "a file of generic records"

Chosen = Mapping[str, str]
"""The user's `--map`."""


class Layout(NamedTuple):
    vendor: str
    kind: FileKind | None
    """None for generic records."""
    picked: Picked


class _Fit(NamedTuple):
    vendor: str
    kind: FileKind
    lacking: int
    found: int


def table_of(file: IO[bytes], chosen: Chosen, limit: int) -> AbstractContextManager[Table]:
    return open_table(file, partial(_score, chosen), limit)


def layout_of(table: Table, vendor: str | None, chosen: Chosen, *, legacy: bool) -> Layout:
    """How a connector of that vendor would read the file. Without a vendor, the file's columns choose one."""
    if vendor not in (None, *VENDORS):
        raise Invalid(f"There is no vendor {vendor!r}. Use one of: {', '.join(VENDORS)}.")
    if legacy and vendor and not VENDORS[vendor].has_orders:
        raise Invalid(f"A {vendor} connector never holds sales. Import order totals into a cart's connector.")
    if legacy:
        return Layout(vendor or GENERIC, None, generic.picked_from(table, chosen))
    headers = table.headers
    own = _fits(headers, chosen, [vendor]) if vendor else []
    if not (own and (chosen or not own[0].lacking)) and (known := _recognised(headers, chosen, vendor)):
        if vendor not in (None, known.vendor):
            raise Invalid(
                f"This is {known.kind.title}, which a {vendor} connector would misread. Import it into a "
                f"{known.vendor} connector (--vendor {known.vendor}), or name its columns with --map."
            )
        own = [known]
    if own:
        return Layout(own[0].vendor, own[0].kind, _picked(headers, own[0].kind, chosen))
    if vendor and VENDORS[vendor].files:
        # No kind of this vendor has all the mapped fields, and this says so.
        pick(headers, VENDORS[vendor].files[0].columns, chosen)
    if vendor not in (None, GENERIC):
        raise Invalid(
            f"A {vendor} connector takes a file only of order totals from an earlier system, "
            "with --legacy. Import other files into a generic connector."
        )
    return Layout(GENERIC, None, generic.picked_from(table, chosen))


def kind_of(vendor: str, task: Import) -> FileKind | None:
    kinds = [kind for kind in VENDORS[vendor].files if kind.title == task.file_kind]
    if task.file_kind and not kinds:
        raise Invalid(f"This version no longer knows {task.file_kind}. Import the file again.")
    return kinds[0] if kinds else None


@contextmanager
def sheet_of(table: Table, kind: FileKind | None, task: Import, limit: int) -> Iterator[Sheet]:
    """The table, read by the mapping that was fixed at the upload."""
    columns = kind.columns if kind else generic.COLUMNS
    fields = [column.field for column in columns]
    picked = pick(table.headers, columns, dict.fromkeys(fields, "") | task.mapping)
    hints = Hints(task.name, task.currency, ZoneInfo(task.timezone), task.date_order, task.decimal_mark)
    with read_sheet(table, fields, picked, hints, limit) as sheet:
        yield sheet


def _picked(headers: Sequence[str], kind: FileKind, chosen: Chosen) -> Picked:
    try:
        return pick(headers, kind.columns, chosen)
    except Invalid as error:
        raise Invalid(f"This cannot be read as {kind.title}. {error}") from None


def _recognised(headers: Sequence[str], chosen: Chosen, vendor: str | None) -> _Fit | None:
    """The vendor's export that these columns are, unless they are laid out or mapped as generic records."""
    if vendor in (None, GENERIC) and (generic.is_own_layout(headers, chosen) or (vendor and chosen.get("order_id"))):
        return None
    has_orders = any(column.required for column in fitting(headers, generic.COLUMNS, chosen))
    # A file of sales may well name a campaign and a cost.
    vendors = [name for name, one in VENDORS.items() if one.has_orders or not has_orders]
    mapped = {} if vendor else chosen
    fits = [
        fit for fit in _fits(headers, mapped, vendors) if fit.found > 1 and (mapped or _is_marked(headers, fit.kind))
    ]
    if not fits:
        return None
    best = fits[0]
    if best.lacking:
        # An export that lacks one column deserves its own remedy, if it cannot be a file of orders.
        return best if best.lacking == 1 and best.found > 2 and not (has_orders or vendor) else None
    if len(tied := {fit.vendor for fit in fits if fit[2:] == best[2:]}) > 1 and not vendor:
        raise Invalid(f"These columns fit the exports of {' and '.join(sorted(tied))}. Choose with --vendor.")
    return best


def _is_marked(headers: Sequence[str], kind: FileKind) -> bool:
    return not kind.marks or not set(map(folded, kind.marks)).isdisjoint(map(folded, headers))


def _fits(headers: Sequence[str], chosen: Chosen, vendors: Sequence[str]) -> list[_Fit]:
    """The kinds that have the mapped fields, best first."""
    fits = [
        _Fit(vendor, kind, *_measured(headers, kind.columns, chosen))
        for vendor in vendors
        for kind in VENDORS[vendor].files
        if chosen.keys() <= {column.field for column in kind.columns}
    ]
    return sorted(fits, key=lambda fit: (fit.lacking, -fit.found))


def _measured(headers: Sequence[str], columns: Sequence[Column], chosen: Chosen) -> tuple[int, int]:
    """How many required columns are lacking, and how many columns are found."""
    found = fitting(headers, columns, chosen)
    return sum(column.required and column not in found for column in columns), len(found)


def _score(chosen: Chosen, cells: Sequence[str]) -> int:
    every = [generic.COLUMNS, *(kind.columns for vendor in VENDORS.values() for kind in vendor.files)]
    measures = (_measured(cells, columns, chosen) for columns in every)
    return max(3 if found > 1 and not lacking else min(found, 2) for lacking, found in measures)
