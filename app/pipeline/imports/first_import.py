"""A quicker way through a chunk of a first import, with the same merge and the same classifier.

The chunk is prepared as if the ledger were empty. That needs no reads, so it can run while the chunk before is written,
and a few customers at a time, which keeps the work in the processor's cache. It is committed only if the ledger then
proves to hold nothing that is related to it.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from app.connectors.base.contract import Accepted, Outcome
from app.ledger.classifier import classify
from app.ledger.derived_ids import find_id_conflicts
from app.ledger.record_versions import merge_versions
from app.pipeline.writer.related_orders import RelatedKeys, collect_related_keys, find_related_orders
from app.pipeline.writer.writer import Writer
from app.store.tables.sales import encode_rows


class PreparedChunk(NamedTuple):
    orders: set[str]
    ties: RelatedKeys
    blocks: list[bytes]
    rows: int


def prepare_chunk(writer: Writer, pieces: Iterable[list[Outcome]]) -> PreparedChunk | None:
    """Classify and encode a chunk. Return None if any record is rejected, or one piece may be related to another."""
    stamp = writer.sales.read_next_stamp()
    found = PreparedChunk(set(), RelatedKeys(set(), set(), set(), 0), [], 0)
    for piece in pieces:
        states = [outcome.version for outcome in piece if type(outcome) is Accepted]
        rows = merge_versions([], states)
        ties = collect_related_keys(rows)
        if (
            len(states) < len(piece)
            or find_id_conflicts([], states)
            or ties.missing_parent_ids
            or ties.customers & found.ties.customers
        ):
            return None
        found.orders.update(map(attrgetter("order_id"), rows))
        found.ties.customers.update(ties.customers)
        found.ties.sale_txn_ids.update(ties.sale_txn_ids)
        found.blocks.append(encode_rows(classify(rows), stamp))
        found = found._replace(rows=found.rows + len(rows))
    return found


def commit_chunk(writer: Writer, prepared: PreparedChunk) -> int | None:
    """Write a prepared chunk and count its rows. Return None if the ledger holds anything that is related to it."""
    orders, ties, blocks, rows = prepared
    if (
        writer.sales.read_orders(orders)
        or find_related_orders(writer.sales, ties)
        or writer.failures.list_for_orders({"", *orders})
    ):
        return None
    writer.lease.check()
    writer.sales.write(blocks)
    return rows
