"""Detecting what kind of file this is, and which of its columns are read."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import IO, NamedTuple

from app.connectors import VENDORS
from app.connectors.base.contract import FileKind
from app.connectors.generic.files.headers import find_usual_fields, is_own_layout
from app.connectors.generic.profiles import get_profile, recognize_profile
from app.errors import Invalid
from app.files import Column
from app.files.columns import ColumnPositions, fold_header, locate_columns, match_columns, parse_map
from app.files.detect import open_table
from app.files.profile import Profile, get_first_headers, parse_columns
from app.files.raw_table import RawTable
from app.messages import Option
from app.pipeline.imports.options import NO_PROFILE, digest_headers
from app.store.tables.jobs import ImportOptions, ImportTask

GENERIC = "generic"
_GENERIC_TITLE = "a file of generic records"

ColumnMap = Mapping[str, str]
"""The header that the user named for each field."""


class Layout(NamedTuple):
    vendor: str
    kind: FileKind | None = None
    """None for generic records."""
    profile: Profile | None = None
    """For generic records in a known layout."""


class _Fit(NamedTuple):
    vendor: str
    kind: FileKind
    lacking: int
    found: int


def open_upload(
    file: IO[bytes], options: ImportOptions, known_digests: Collection[str], limit: int
) -> AbstractContextManager[RawTable]:
    """Open a file as a table. The options, and the headers of earlier files, help to find its header."""
    profile = _get_chosen_profile(options)
    columns = {**(profile.columns if profile else {}), **parse_columns(options.map)}
    return open_table(file, partial(_score_header_row, get_first_headers(columns), known_digests), limit)


def find_layout(headers: Sequence[str], vendor: str | None, options: ImportOptions, *, legacy: bool) -> Layout:
    """Find how a connector of that vendor would read the file. Without a vendor, the file's columns choose one."""
    if vendor not in (None, *VENDORS):
        raise Invalid(f"There is no vendor {vendor!r}. Use one of: {', '.join(VENDORS)}.")
    if legacy and vendor and not VENDORS[vendor].has_orders:
        raise Invalid(f"A {vendor} connector never holds sales. Import order totals into a cart's connector.")
    recognized = None if reads_itself(headers, vendor) and not legacy else recognize_profile(headers)
    profile = _get_chosen_profile(options) if options.profile else recognized
    if legacy or (profile and vendor in (None, GENERIC)):
        return Layout(vendor or GENERIC, None, profile)
    if profile:
        raise Invalid(
            f"This is read as {profile.name}, and a {vendor} connector takes no such file. "
            "Import it into a generic connector (",
            Option("vendor", GENERIC),
            ").",
        )
    chosen = get_first_headers(parse_columns(options.map))
    own = _rank_kinds(headers, chosen, [vendor]) if vendor else []
    is_vendors_own = own and (chosen or not own[0].lacking)
    known = None if is_vendors_own else _recognize_export(headers, chosen, vendor)
    if known:
        if vendor not in (None, known.vendor):
            raise Invalid(
                f"This is {known.kind.title}, which a {vendor} connector would misread. Import it into a "
                f"{known.vendor} connector (",
                Option("vendor", known.vendor),
                "), or name its columns with ",
                Option("map"),
                ".",
            )
        own = [known]
    if own:
        return Layout(own[0].vendor, own[0].kind)
    if vendor and VENDORS[vendor].files:
        # No kind of this vendor has all the mapped fields, and this says so.
        locate_columns(headers, VENDORS[vendor].files[0].columns, chosen)
    if vendor not in (None, GENERIC):
        raise Invalid(
            f"A {vendor} connector takes a file only of order totals from an earlier system, with ",
            Option("legacy"),
            ". Import other files into a generic connector.",
        )
    return Layout(GENERIC)


def reads_itself(headers: Sequence[str], vendor: str | None) -> bool:
    """Tell whether a file is one of a vendor's own exports. Without that vendor's connector, a profile may read it."""
    return vendor is not None and any(not fit.lacking for fit in _rank_kinds(headers, {}, [vendor]))


def pick_vendor_columns(headers: Sequence[str], kind: FileKind, options: ImportOptions) -> ColumnPositions:
    if options.rule:
        raise Invalid(f"This is {kind.title}, whose words are known. Leave out ", Option("rule"), ".")
    try:
        return locate_columns(headers, kind.columns, parse_map(options.map))
    except Invalid as error:
        raise Invalid(f"This cannot be read as {kind.title}. ", error.message) from None


def get_kind(vendor: str, task: ImportTask) -> FileKind | None:
    kinds = [kind for kind in VENDORS[vendor].files if kind.title == task.file_kind]
    if task.file_kind and not kinds:
        raise Invalid(f"This version no longer knows {task.file_kind}. Import the file again.")
    return kinds[0] if kinds else None


def describe_kind(task: ImportTask) -> str:
    """Say what an import took its file for, as in "a Shopify orders export"."""
    if task.profile and task.profile.name:
        return f"an export of {task.profile.name}"
    return task.file_kind or _GENERIC_TITLE


def _get_chosen_profile(options: ImportOptions) -> Profile | None:
    return get_profile(options.profile) if options.profile and options.profile != NO_PROFILE else None


def _recognize_export(headers: Sequence[str], chosen: ColumnMap, vendor: str | None) -> _Fit | None:
    """Find the vendor's export that has these columns, unless they are laid out or mapped as generic records."""
    if vendor in (None, GENERIC) and (is_own_layout(headers, chosen) or (vendor and chosen.get("order_id"))):
        return None
    has_orders = "order_id" in find_usual_fields(headers, chosen)
    # A file of sales may well name a campaign and a cost.
    vendors = [name for name, candidate in VENDORS.items() if candidate.has_orders or not has_orders]
    mapped = {} if vendor else chosen
    fits = [
        fit
        for fit in _rank_kinds(headers, mapped, vendors)
        if fit.found > 1 and (mapped or _is_marked(headers, fit.kind))
    ]
    if not fits:
        return None
    best = fits[0]
    if best.lacking:
        # An export that lacks one column deserves its own remedy, if it cannot be a file of orders.
        return best if best.lacking == 1 and best.found > 2 and not (has_orders or vendor) else None
    tied = {fit.vendor for fit in fits if (fit.lacking, fit.found) == (best.lacking, best.found)}
    if len(tied) > 1 and not vendor:
        raise Invalid(
            f"These columns fit the exports of {' and '.join(sorted(tied))}. Choose with ", Option("vendor"), "."
        )
    return best


def _is_marked(headers: Sequence[str], kind: FileKind) -> bool:
    """Tell whether a file has one of the headers that give this kind away, if the kind needs any."""
    telltales = set(map(fold_header, kind.telltale_headers))
    return not telltales or any(fold_header(header) in telltales for header in headers)


def _rank_kinds(headers: Sequence[str], chosen: ColumnMap, vendors: Sequence[str]) -> list[_Fit]:
    """Rank the kinds of file that have the mapped fields, best first."""
    fits = [
        _Fit(vendor, kind, *_count_columns(headers, kind.columns, chosen))
        for vendor in vendors
        for kind in VENDORS[vendor].files
        if chosen.keys() <= {column.field for column in kind.columns}
    ]
    return sorted(fits, key=lambda fit: (fit.lacking, -fit.found))


def _count_columns(headers: Sequence[str], columns: Sequence[Column], chosen: ColumnMap) -> tuple[int, int]:
    """Count the required columns that are missing, and the columns that are found."""
    found = match_columns(headers, columns, chosen)
    return sum(column.required and column not in found for column in columns), len(found)


def _score_header_row(chosen: ColumnMap, known_digests: Collection[str], cells: Sequence[str]) -> int:
    if recognize_profile(cells) or (known_digests and digest_headers(cells) in known_digests):
        return 3
    generic = find_usual_fields(cells, chosen)
    kinds = (kind for vendor in VENDORS.values() for kind in vendor.files)
    measures = [
        (int("order_id" not in generic), len(generic)),
        *(_count_columns(cells, kind.columns, chosen) for kind in kinds),
    ]
    return max(3 if found > 1 and not lacking else min(found, 2) for lacking, found in measures)
