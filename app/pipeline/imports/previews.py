"""What an import would read from a file, and what it would change. Nothing is stored."""

import pickle
import zlib
from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter
from tempfile import TemporaryFile

import polars as pl
from msgspec.structs import replace

from app.connectors.base.contract import Accepted, AcceptedOrders, IngestSource, Outcome, Rejected, list_order_ids
from app.errors import Conflict
from app.files.spool import Spool
from app.grouping import group_by_key
from app.ledger.ad_metrics import Snapshot
from app.ledger.frames import KEY
from app.ledger.models import Feed
from app.messages import Message
from app.pipeline.imports.conflicts import ChunkComparer, Disagreements
from app.pipeline.imports.contents import CHUNK_ROWS, FileContents, read_contents, refuse_unreadable, warn_of_currencies
from app.pipeline.imports.destinations import Destination
from app.pipeline.imports.effects import Effects
from app.pipeline.imports.uploads import Inspection, build_task, refuse_second_layout
from app.pipeline.writer.known_orders import unpack_known_orders
from app.pipeline.writer.plans import Planner
from app.pipeline.writer.writer import list_rejections
from app.store.store import Store
from app.store.tables.jobs import ImportTask

MAX_SHOWN = 10
_MAX_GROUPS = 200
_get_line = attrgetter("line")


@dataclass
class Preview:
    destination: Destination
    task: ImportTask
    records: int = 0
    rejected: int = 0
    first_records: list[Accepted] = field(default_factory=list)
    first_rejected: list[Rejected] = field(default_factory=list)
    effects: Effects = field(default_factory=Effects)
    conflict: Message | None = None
    """Why the import would stop and ask. The effects are then those of removing what the file lacks."""
    warnings: list[Message] = field(default_factory=list)

    def count(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Rejected):
                self.rejected += 1
                _keep_first(self.first_rejected, outcome)
            elif isinstance(outcome, AcceptedOrders):
                self.records += outcome.count_records()
                first = outcome.rows.filter(pl.col("line").rank("dense") <= MAX_SHOWN)
                for record in AcceptedOrders(first).list_records():
                    _keep_first(self.first_records, record)
            else:
                self.records += 1
                if isinstance(outcome, Accepted):
                    _keep_first(self.first_records, outcome)


def preview_upload(store: Store, inspection: Inspection, digest: str, limit: int) -> Preview:
    """Compare the file with what its connector holds. It raises as the import would, except for a `conflict`."""
    task = replace(build_task(inspection, limit), digest=digest)
    connector = inspection.destination.connector
    source = build_preview_source(inspection.destination, task, store.keyring.identity_key)
    with read_contents(inspection.table, source, task, limit) as contents:
        refuse_unreadable(contents)
        preview = Preview(inspection.destination, contents.task)
        comparer = ChunkComparer(store, source, task, contents.span)
        found = Disagreements()
        for outcomes in _read_by_customer(contents):
            preview.count(outcomes)
            left, repeats = comparer.drop_repeats(outcomes)
            compared = comparer.compare(left)
            found.add(compared)
            _add_sales(store, preview, unpack_known_orders(store, source, compared.outcomes), repeats)
            _add_ads(store, preview, outcomes, compared.outcomes)
        for compared in comparer.compare_rest():
            found.add(compared)
            _add_sales(store, preview, compared.outcomes, [])
    preview.warnings = [*warn_of_currencies(preview.task, source.client), *found.list_warnings()]
    try:
        refuse_second_layout(store, connector, task)
        if found.absent and task.absent is None:
            raise found.build_conflict()
    except Conflict as conflict:
        preview.conflict = conflict.message
    return preview


def build_preview_source(destination: Destination, task: ImportTask, identity_key: bytes) -> IngestSource:
    connector = replace(destination.connector, timezone=task.timezone)
    return IngestSource(destination.client, connector, identity_key, Feed.IMPORT, "preview", datetime.now(UTC))


def _add_sales(store: Store, preview: Preview, landing: list[Outcome], repeats: Sequence[AcceptedOrders]) -> None:
    accepted = [outcome for outcome in landing if type(outcome) is Accepted]
    new_orders = [outcome.rows for outcome in landing if type(outcome) is AcceptedOrders]
    versions = [outcome.version for outcome in accepted]
    planner = Planner(store, preview.destination.connector)
    plan = planner.plan_versions(list_order_ids(accepted), versions, new_orders, also=list_order_ids(repeats))

    keys = [(row.order_id, row.txn_id) for version in versions if version not in plan.refused for row in version]
    own = [pl.DataFrame(keys, dict.fromkeys(KEY, pl.String), orient="row"), *new_orders]
    own += [repeated.rows for repeated in repeats]
    preview.effects.add_rows(plan, pl.concat(rows[KEY] for rows in own))
    id_conflicts = list_rejections(accepted, plan.refused)
    preview.records -= len(id_conflicts)
    preview.count(id_conflicts)


def _add_ads(store: Store, preview: Preview, own: list[Outcome], landing: list[Outcome]) -> None:
    merged = [outcome for outcome in landing if type(outcome) is Snapshot]
    if merged:
        stored = store.snapshots(preview.destination.connector.address).read_facts(merged)
        preview.effects.add_ads([outcome for outcome in own if type(outcome) is Snapshot], merged, dict(stored.items()))


def _read_by_customer(contents: FileContents) -> Iterator[list[Outcome]]:
    """Read lists of whole customers, since a sale's class depends on its customer's other sales."""
    if contents.task.file_kind is None:
        # Generic records are chunked by customer already.
        yield from (chunk.read() for chunk in contents.read_chunks())
    elif contents.total <= CHUNK_ROWS // 2:
        yield [outcome for chunk in contents.read_chunks() for outcome in chunk.read()]
    else:
        yield from _regroup_by_customer(contents)


def _regroup_by_customer(contents: FileContents) -> Iterator[list[Outcome]]:
    with ExitStack() as stack:
        count = min(2 * contents.total // CHUNK_ROWS + 1, _MAX_GROUPS)
        spools = [Spool(stack.enter_context(TemporaryFile())) for _ in range(count)]
        customers: dict[str, str] = {}
        for chunk in contents.read_chunks():
            keyed = [pair for outcome in chunk.read() for pair in _split_by_customer(outcome, customers, count)]
            for index, outcomes in group_by_key(keyed).items():
                spools[index].add(pickle.dumps(outcomes))
        for spool in spools:
            yield [outcome for packed in spool for outcome in pickle.loads(packed)]


def _split_by_customer(outcome: Outcome, latest: dict[str, str], count: int) -> list[tuple[int, Outcome]]:
    """Assign an outcome, or each part of a frame, to one of `count` groups of customers."""

    def assign(customer: str) -> int:
        return zlib.crc32(customer.encode()) % count

    if type(outcome) is not AcceptedOrders:
        return [(assign(_name_customer(outcome, latest)), outcome)]
    customers = outcome.rows["customer_identity_sha"].fill_null(outcome.rows["order_id"])
    parts = outcome.rows.with_columns(group=pl.Series(list(map(assign, customers)))).partition_by("group")
    return [(part["group"][0], AcceptedOrders(part.drop("group"))) for part in parts]


def _name_customer(outcome: Outcome, latest: dict[str, str]) -> str:
    """Name a record's customer. An order's refunds name none, and follow it, so `latest` holds the last order's."""
    if type(outcome) is not Accepted:
        return ""
    row = outcome.row
    if row.order_id not in latest:
        latest.clear()
        latest[row.order_id] = row.customer_identity_sha or row.order_id
    return latest[row.order_id]


def _keep_first(first: list[Accepted] | list[Rejected], outcome: Accepted | Rejected) -> None:
    if len(first) < MAX_SHOWN or outcome.line < first[-1].line:
        insort(first, outcome, key=_get_line)  # type: ignore[misc]
        del first[MAX_SHOWN:]
