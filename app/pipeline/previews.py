"""What an import would read from a file. Nothing is stored, and neither client nor connector need exist."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter
from typing import IO

from msgspec.structs import replace

from app.connectors.contract import Accepted, Outcome, Rejected, Source
from app.connectors.generic.files import Contents
from app.files.columns import parse_map
from app.ledger.accounts import Client, Connector, Role
from app.ledger.row import Feed
from app.pipeline.exports import outcomes_of, unreadable
from app.pipeline.layouts import layout_of, sheet_of, table_of
from app.pipeline.uploads import Wishes, task_of
from app.store.jobs import Import

SHOWN = 10
_line = attrgetter("line")


@dataclass
class Preview:
    vendor: str
    task: Import
    records: int = 0
    rejected: int = 0
    first_records: list[Accepted] = field(default_factory=list)
    first_rejected: list[Rejected] = field(default_factory=list)


def preview(file: IO[bytes], limit: int, client: Client, connector: Connector | str | None, wishes: Wishes) -> Preview:
    """`connector` is a stored one, or a new one's vendor, or None to recognise that. Raises as the import would."""
    chosen, now = parse_map(wishes.map), datetime.now(UTC)
    with table_of(file, chosen, limit) as table:
        vendor = connector.vendor if isinstance(connector, Connector) else connector
        vendor, kind, _ = layout = layout_of(table, vendor, chosen, legacy=wishes.legacy)
        if not isinstance(connector, Connector):
            connector = Connector(client=client.name, name=vendor, created_at=now, vendor=vendor, role=Role.REVENUE)
        task = task_of(table, layout, client, connector, wishes)
        # No identity leaves a preview, so any key will do.
        source = Source(client, replace(connector, timezone=task.timezone), b"preview", Feed.IMPORT, "preview", now)
        with sheet_of(table, kind, task, limit) as sheet:
            task = replace(task, formats=sheet.formats, lines=sheet.count, skipped=sheet.skipped)
            if kind:
                return _counted(Preview(vendor, task), outcomes_of(source, kind, sheet))
            found = Contents(source, sheet, legacy=task.legacy)
            return _counted(Preview(vendor, replace(task, lines=found.lines, skipped=found.skipped)), found.outcomes())


def _counted(seen: Preview, outcomes: Iterable[Outcome]) -> Preview:
    for outcome in outcomes:
        if isinstance(outcome, Rejected):
            seen.rejected += 1
            insort(seen.first_rejected, outcome, key=_line)
        else:
            seen.records += 1
            if isinstance(outcome, Accepted):
                insort(seen.first_records, outcome, key=_line)
        del seen.first_records[SHOWN:], seen.first_rejected[SHOWN:]
    if seen.rejected and not seen.records:
        raise unreadable(seen.first_rejected[0])
    return seen
