"""Inspecting an uploaded file: where it goes, and how it is read."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

from babel.numbers import is_currency

from app.accounts.changes import find_trackers_with_sales
from app.connectors import VENDORS
from app.connectors.base.contract import choose_zone
from app.connectors.generic.files.headers import match_headers
from app.connectors.generic.files.mapping import Choices, pick_columns, resolve_profile
from app.connectors.generic.files.survey import count_values
from app.errors import Conflict
from app.files.columns import find_header, match_columns
from app.files.parsed_table import ReadingDefaults, describe_mapping, list_unused_columns
from app.files.profile import describe_terms, get_first_headers, parse_columns, parse_rules
from app.files.raw_table import RawTable
from app.files.values.numbers import find_sign_in_header
from app.ledger.accounts import Client, Connector
from app.ledger.identity import redact_emails
from app.ledger.models import AbsentAction
from app.messages import Option
from app.pipeline.imports.destinations import (
    Destination,
    RequestedDestination,
    choose_connector,
    draft_client,
    draft_connector,
    get_named_connector,
    require_role,
)
from app.pipeline.imports.detect_layout import Layout, find_layout, open_upload, pick_vendor_columns, reads_itself
from app.pipeline.imports.options import Upload, combine_options, digest_headers, keep_unanswered, recall_options
from app.store.store import Store
from app.store.tables.jobs import ImportOptions, ImportTask

_NOTHING = ImportOptions()


class Inspection(NamedTuple):
    """An open file, with where it would go and the layout that it is in."""

    table: RawTable
    destination: Destination
    layout: Layout
    upload: Upload
    """With the remembered options among the user's own."""
    remembered: ImportOptions = _NOTHING


@contextmanager
def inspect_upload(
    store: Store, target: RequestedDestination, upload: Upload, file: IO[bytes], limit: int
) -> Iterator[Inspection]:
    """Open a file, and work out its destination and layout. Nothing is stored."""
    client = next(iter(store.accounts.list_clients(target.client)), None)
    connectors = store.accounts.list_connectors(target.client)
    memory = store.imports.read_last_options(target.client) if client else {}
    with open_upload(file, upload.options, {digest for _, digest in memory}, limit) as table:
        known = recall_options(memory, digest_headers(table.headers))
        recalled = {name: keep_unanswered(options, upload.options) for name, options in known.items()}
        stored = _find_connector(table, target, upload, connectors, recalled)
        remembered = recalled.get(stored.name, _NOTHING) if stored else _NOTHING
        upload = upload._replace(options=combine_options(upload.options, remembered))
        layout = find_layout(
            table.headers, stored.vendor if stored else target.vendor, upload.options, legacy=upload.legacy
        )
        destination = Destination(
            client or draft_client(target, upload.options.currency or _find_currency(table, layout, upload.options)),
            stored or draft_connector(target, layout.vendor, connectors),
            is_new_client=client is None,
            is_new_connector=stored is None,
            siblings=connectors,
            role=target.role,
            trackers_with_sales=find_trackers_with_sales(store, connectors),
        )
        require_role(destination)
        yield Inspection(table, destination, layout, upload, remembered)


def build_task(inspection: Inspection, limit: int) -> ImportTask:
    """Fix how the file is read. Raises where a column is lacking, is in doubt, or matters and is not read."""
    table, destination, layout, upload, remembered = inspection
    options = upload.options
    currency, zone = _choose_defaults(destination.client, destination.connector, layout, options)
    if layout.kind:
        profile = None
        picked = pick_vendor_columns(table.headers, layout.kind, options)
        mapping = describe_mapping(table, picked)
    else:
        hints = ReadingDefaults(upload.name, currency, ZoneInfo(zone), options.date_order, options.decimal_mark)
        choices = Choices(parse_columns(options.map), parse_rules(options.rule))
        profile = resolve_profile(table, layout.profile, choices, hints, limit)
        picked = pick_columns(table, profile)
        mapping = {field: describe_terms(field, terms) for field, terms in profile.columns.items()}
    return ImportTask(
        digest="",
        name=redact_emails(upload.name),
        file_kind=layout.kind.title if layout.kind else None,
        mapping=mapping,
        profile=profile,
        unused_columns=list_unused_columns(table, picked),
        headers_digest=digest_headers(table.headers),
        options=options,
        remembered=remembered,
        absent=upload.absent,
        legacy=upload.legacy,
        currency=currency,
        # Like an offset, a zone that the layout states outranks every setting.
        timezone=(profile and profile.timezone) or zone,
        # What is remembered settles only a file that does not show its own formats.
        date_order=None if remembered.date_order else options.date_order,
        decimal_mark=None if remembered.decimal_mark else options.decimal_mark,
    )


def refuse_second_layout(store: Store, connector: Connector, task: ImportTask) -> None:
    """Raise if the connector holds the same source's sales from another kind of export, under other ids."""
    profile = task.profile
    if not (profile and profile.source) or task.absent is AbsentAction.KEEP:
        return
    others = [name for name in store.imports.list_layouts(connector.address, profile.source) if name != profile.name]
    if others:
        raise Conflict(
            f"Nothing was written. This connector holds {others[0]}, and {profile.name} lists the same sales, "
            "which would count twice. Keep to one kind of export, or undo the earlier imports. "
            "If the two cover different days, use ",
            Option("absent", "keep"),
            ".",
        )


def digest_file(store: Store, file: IO[bytes]) -> str:
    file.seek(0)
    content = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    return store.keyring.digest(content.digest())


def _find_connector(
    table: RawTable,
    target: RequestedDestination,
    upload: Upload,
    connectors: Sequence[Connector],
    recalled: Mapping[str, ImportOptions],
) -> Connector | None:
    """Find the stored connector for a file: the one named, the only one that has had its like, or its vendor's."""
    if target.connector:
        return get_named_connector(target, connectors)
    familiar = [
        connector
        for connector in connectors
        if connector.name in recalled and target.vendor in (None, connector.vendor) and not target.role
    ]
    if len(familiar) == 1 and not upload.legacy:
        return familiar[0]
    layout = find_layout(table.headers, target.vendor, upload.options, legacy=upload.legacy)
    # In a generic connector, an export would count beside the same sales in its vendor's own.
    may_move = layout.profile and not (target.vendor or upload.options.profile or upload.legacy)
    own = [connector.vendor for connector in connectors if may_move and reads_itself(table.headers, connector.vendor)]
    return choose_connector(target, own[0] if own else layout.vendor, connectors)


def _choose_defaults(client: Client, connector: Connector, layout: Layout, options: ImportOptions) -> tuple[str, str]:
    """Choose the currency and the time zone of lines that state none."""
    currency = options.currency or (layout.profile and layout.profile.currency) or client.currency
    zone = options.timezone or choose_zone(client, connector, VENDORS[connector.vendor].usual_zone).key
    return currency, zone


def _find_currency(table: RawTable, layout: Layout, options: ImportOptions) -> str | None:
    """Find the file's currency, if it names exactly one: in a column, in the headers of its money, or by its layout."""
    columns = {**(layout.profile.columns if layout.profile else {}), **parse_columns(options.map)}
    if layout.kind:
        found = match_columns(table.headers, layout.kind.columns, get_first_headers(columns))
        positions = {column.field: fits for column, fits in found.items()}
    elif layout.profile:
        positions = {
            field: [position for term in terms for position in find_header(table.headers, term.column)]
            for field, terms in columns.items()
        }
    else:
        positions = match_headers(table.headers, get_first_headers(columns))
    counts = count_values(table, positions.get("currency", []))
    codes = {code.upper() for values in counts.values() for code in values}
    if not codes:
        codes = {find_sign_in_header(table.headers[position]) for fits in positions.values() for position in fits}
    currencies = [code for code in codes if is_currency(code)]
    if len(currencies) == 1:
        return currencies[0]
    return layout.profile.currency if layout.profile else None
