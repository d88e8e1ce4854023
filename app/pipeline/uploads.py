"""Taking in a file: check that it can be understood, store it, and make a job of it."""

import hashlib
from collections.abc import Sequence
from typing import IO, NamedTuple

from msgspec.structs import replace

from app.connectors import VENDORS
from app.connectors.generic.columns import zone_in_header
from app.connectors.generic.unread import refuse_other_money
from app.files.columns import parse_map
from app.files.parsed_table import mapping_of, unused_of
from app.files.raw_table import Table
from app.ledger.accounts import Client, Connector
from app.ledger.identity import without_emails
from app.pipeline.layouts import Layout, layout_of, table_of
from app.store.jobs import Absent, Import, Job
from app.store.store import Store


class Wishes(NamedTuple):
    """What the user said about a file."""

    map: Sequence[str] = ()
    name: str = ""
    absent: Absent | None = None
    legacy: bool = False
    currency: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    decimal_mark: str | None = None


def accept_upload(store: Store, connector: Connector, file: IO[bytes], limit: int, wishes: Wishes) -> Job:
    chosen = parse_map(wishes.map)
    with table_of(file, chosen, limit) as table:
        layout = layout_of(table, connector.vendor, chosen, legacy=wishes.legacy)
        task = task_of(table, layout, store.accounts.client(connector.client), connector, wishes)
    file.seek(0)
    content = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    job = Job(address=connector.address, task=replace(task, digest=store.vault.digest(content.digest())))
    store.files.save(job.id, file)
    return store.jobs.save(job)


def task_of(table: Table, layout: Layout, client: Client, connector: Connector, wishes: Wishes) -> Import:
    """Raises where a column that is not read would change a total."""
    mapping, currency = mapping_of(table, layout.picked), wishes.currency or client.currency
    zone = wishes.timezone or connector.timezone or VENDORS[connector.vendor].usual_zone or client.timezone
    if not layout.kind:
        refuse_other_money(table, layout.picked, parse_map(wishes.map), currency)
        zone = zone_in_header(mapping) or zone
    return Import(
        digest="",
        name=without_emails(wishes.name),
        file_kind=layout.kind.title if layout.kind else None,
        mapping=mapping,
        unused_columns=unused_of(table, layout.picked),
        absent=wishes.absent,
        legacy=wishes.legacy,
        currency=currency,
        timezone=zone,
        date_order=wishes.date_order,
        decimal_mark=wishes.decimal_mark,
    )
