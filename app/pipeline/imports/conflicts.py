"""Finding where a file disagrees with earlier ones.

Only the user knows whether a stored line that it lacks is stale.
"""

import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, AcceptedOrders, IngestSource, Outcome, Rejected, list_order_ids
from app.errors import Conflict
from app.ledger.ad_metrics import AdMetrics, Snapshot
from app.ledger.ad_uploads import merge_with_stored
from app.ledger.identity import HASHED_EMAIL
from app.ledger.merging.exported_refunds import is_stated_reversal
from app.ledger.merging.overlap import Span, compare_with_stored
from app.ledger.merging.record_versions import mark_removed
from app.ledger.models import AbsentAction, LedgerRow, get_rows
from app.ledger.money import ZERO, quantize_for_display
from app.messages import Message, Option, compose
from app.pipeline.writer.known_orders import split_off_repeats, unpack_known_orders
from app.store.clickhouse.client import split_for_binding
from app.store.store import Store
from app.store.tables.jobs import ImportTask

_MAX_LISTED = 10


class ComparedChunk(NamedTuple):
    outcomes: list[Outcome]
    """What to write in place of the chunk. Absent lines are removed, unless the user said to keep them."""
    absent: list[str]
    """A description of each stored line that the chunk lacks."""
    older: int
    """How many records are left out because the ledger holds a later version of them."""
    is_adjusted: bool


class ChunkComparer:
    """Compares the chunks of one file with what their connector holds."""

    def __init__(self, store: Store, source: IngestSource, task: ImportTask, span: Span) -> None:
        address = source.connector.address
        self._store = store
        self._source = source
        self._sales = store.sales(address)
        self._snapshots = store.snapshots(address)
        self._absent = task.absent
        self._span = span
        self._has_imported_rows = self._sales.has_rows("feed = 'import'")
        uploads = store.imports.list_uploads_of(address, task.digest) if self._has_imported_rows else {}
        self._same_file = set(uploads)
        self._unseen = {
            order_id
            for import_id, earlier in uploads.items()
            if not earlier.file_kind and earlier.profile != task.profile
            for order_id in store.journal(address, import_id).list_orders("", sys.maxsize)
        }
        """The orders that this very file gave when it was read in another way, and has not given this time."""
        self.is_needed = self._has_imported_rows or self._snapshots.has_any()

    def drop_repeats(self, outcomes: list[Outcome]) -> tuple[list[Outcome], list[AcceptedOrders]]:
        """Take out the orders that the ledger holds just as they are. Return what is left, and those."""
        if self._unseen:
            self._unseen -= list_order_ids(outcomes)
            self._unseen -= {outcome.order_id for outcome in outcomes if type(outcome) is Rejected}
        left: list[Outcome] = []
        repeats = []
        for outcome in outcomes:
            if type(outcome) is AcceptedOrders and self._has_imported_rows:
                changed, repeated = split_off_repeats(self._store, self._source, outcome)
                left.append(changed)
                repeats.append(repeated)
            else:
                left.append(outcome)
        return left, repeats

    def compare(self, outcomes: list[Outcome]) -> ComparedChunk:
        """Compare what `drop_repeats` has left of a chunk."""
        if self._has_imported_rows:
            outcomes = unpack_known_orders(self._store, self._source, outcomes)
        accepted = [outcome for outcome in outcomes if type(outcome) is Accepted]
        if accepted and self._has_imported_rows:
            return self._compare_sales(outcomes, accepted)
        return self._compare_ads(outcomes)

    def compare_rest(self) -> Iterator[ComparedChunk]:
        """After the last chunk, find the lines that this file once gave for orders which it no longer names."""
        cause = rows.build_base_row(self._source, "", "")
        for orders in split_for_binding(self._unseen):
            stored = (row for row in get_rows(self._sales.read_orders(orders)) if not row.removed)
            absent = [row for row in stored if row.delivery_id in self._same_file and not is_stated_reversal(row)]
            removals: list[Outcome] = [
                _build_removal(row, cause) for row in absent if self._absent is not AbsentAction.KEEP
            ]
            yield ComparedChunk(removals, list(map(_describe_row, absent)), 0, is_adjusted=True)

    def _compare_sales(self, outcomes: list[Outcome], accepted: list[Accepted]) -> ComparedChunk:
        orders = {outcome.row.order_id for outcome in accepted}
        if any(HASHED_EMAIL in order_id for order_id in orders) and self._sales.has_rows("order_id LIKE '%@%.%'"):
            raise Conflict(
                "Nothing was written. This file's order ids are emails, which are now stored as hashes. The connector "
                "holds such orders from before, and they would count twice. Clear it, and import its files again."
            )
        stored = get_rows(self._sales.read_orders(orders))
        overlap = compare_with_stored([outcome.version for outcome in accepted], stored, self._span, self._same_file)
        older: Collection[int] = () if self._absent is AbsentAction.REMOVE else overlap.older
        # A line that cannot be read is not absent. Without its id, it may be any line of its order.
        unread = {(outcome.order_id, outcome.record_id) for outcome in outcomes if type(outcome) is Rejected}
        absent = [
            row for row in overlap.absent if unread.isdisjoint([(row.order_id, row.record_id), (row.order_id, "")])
        ]
        is_aligned = any(
            version is not outcome.version for version, outcome in zip(overlap.versions, accepted, strict=True)
        )
        kept = {*older, *(overlap.undisputed if self._absent is AbsentAction.KEEP else ())}
        if not (absent or older or overlap.undisputed or is_aligned):
            return ComparedChunk(outcomes, [], 0, is_adjusted=False)

        # An order's stale lines go in the same write as the lines that replace them.
        stale = () if self._absent is AbsentAction.KEEP else absent
        adjusted: list[Outcome] = [_build_removal(row, accepted[0].row) for row in stale]
        for position, (version, outcome) in enumerate(zip(overlap.versions, accepted, strict=True)):
            if position not in kept:
                adjusted.append(Accepted(version, outcome.line))
        adjusted += [outcome for outcome in outcomes if type(outcome) is not Accepted]
        return ComparedChunk(
            adjusted, list(map(_describe_row, [*absent, *overlap.undisputed.values()])), len(older), is_adjusted=True
        )

    def _compare_ads(self, outcomes: list[Outcome]) -> ComparedChunk:
        snapshots = [outcome for outcome in outcomes if type(outcome) is Snapshot]
        stored = self._snapshots.read_facts(snapshots)
        adjusted: list[Outcome] = []
        absent: list[str] = []
        for outcome in outcomes:
            if type(outcome) is Snapshot and outcome.facts and outcome.key in stored:
                merged = merge_with_stored(
                    outcome, stored[outcome.key], keep_doubtful=self._absent is AbsentAction.KEEP
                )
                absent += [_describe_fact(outcome, fact) for fact in merged.doubtful]
                adjusted.append(merged.snapshot)
            else:
                adjusted.append(outcome)
        return ComparedChunk(adjusted, absent, 0, is_adjusted=bool(stored))


@dataclass
class Disagreements:
    """What comparing the chunks of a file has found so far."""

    absent: int = 0
    first_absent: list[str] = field(default_factory=list)
    older: int = 0

    def add(self, compared: ComparedChunk) -> None:
        self.absent += len(compared.absent)
        self.first_absent = [*self.first_absent, *compared.absent[:_MAX_LISTED]][:_MAX_LISTED]
        self.older += compared.older

    def build_conflict(self) -> Conflict:
        listed = "".join(f"\n  {line}" for line in self.first_absent)
        more = f"\n  and {self.absent - _MAX_LISTED:,} more" if self.absent > _MAX_LISTED else ""
        return Conflict(
            "Nothing was written. The ledger holds lines that this file lacks, and may be meant to replace:"
            f"{listed}{more}\n"
            "If this file corrects them, import it with ",
            Option("absent", "remove"),
            ". If they belong to another file, use ",
            Option("absent", "keep"),
            ".",
        )

    def list_warnings(self) -> list[Message]:
        if not self.older:
            return []
        return [
            compose(
                f"This file seems older than one already imported. For {self.older:,} of its records the ledger has a "
                "later state, such as paid instead of pending, which was kept. If this file is the right one, "
                "import it again with ",
                Option("absent", "remove"),
                ".",
            )
        ]


def _build_removal(row: LedgerRow, cause: LedgerRow) -> Accepted:
    return Accepted((replace(mark_removed(row, cause), source_updated_at=None),))


def _describe_row(row: LedgerRow) -> str:
    amount = quantize_for_display(row.net_value, row.currency)
    product = row.product_id or row.product_name or "not given"
    when = row.transaction_at or "undated"
    return f"order {row.order_id}: {row.transaction_type} of {amount} {row.currency}, {when}, product {product}"


def _describe_fact(snapshot: Snapshot, fact: AdMetrics) -> str:
    its_id, name = fact.ad_path.get_id_and_name(snapshot.level)
    measure, amount = ("revenue", fact.revenue or ZERO) if snapshot.model else ("spend", fact.spend)
    money = f"{quantize_for_display(amount, fact.currency)} {fact.currency}"
    return f"{snapshot.level} {name or its_id or 'without a name'}: {measure} of {money}, {snapshot.day}"
