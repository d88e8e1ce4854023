"""Deciding which failures a batch opens, and which it resolves."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.grouping import group_by_key
from app.ledger.identity import hash_emails
from app.ledger.merging.derived_ids import fingerprint_line
from app.ledger.merging.record_versions import RecordVersion, get_observed_at
from app.ledger.models import LedgerRow
from app.store.tables.failures import Failure

_SLOT_SEPARATOR = "\t"
"""Separates a failure's slots.

A slot is one way to recognise its record later: by id, by position in a file, or by fingerprint.
"""


class Batch(NamedTuple):
    source: IngestSource
    content_id: str
    """The same when the same bytes come again, so that they fail only once."""
    outcomes: Sequence[Outcome]
    file_lines: int = 0


def build_failure(batch: Batch, rejected: Rejected) -> Failure:
    source = batch.source
    line = rejected.line
    place = (rejected.order_id and _describe_position(batch, line)) or batch.content_id
    slot = rejected.record_id or _SLOT_SEPARATOR.join(filter(None, (place, rejected.fingerprint)))
    return Failure(
        order_id=hash_emails(source.identity_key, source.client.name, rejected.order_id),
        slot=hash_emails(source.identity_key, source.client.name, slot),
        feed=source.feed,
        delivery_id=source.delivery_id,
        received_at=source.received_at,
        updated_at=rejected.updated_at,
        line=line,
        cause=rejected.cause,
    )


def find_resolved(
    failures: Sequence[Failure], batches: Sequence[Batch], refused: Collection[RecordVersion]
) -> list[Failure]:
    """Find the failures whose record has since been read: by its id, its place in a file, or its fingerprint."""
    if not failures:
        return []
    waiting = group_by_key(
        ((failure.order_id, slot), failure) for failure in failures for slot in failure.slot.split(_SLOT_SEPARATOR)
    )
    return [
        failure
        for batch in batches
        for outcome in batch.outcomes
        if type(outcome) is Accepted and outcome.version not in refused
        for name in _list_failure_keys(batch, outcome)
        for failure in waiting.get(name, ())
        if _is_newer(outcome.row, failure)
    ]


def _list_failure_keys(batch: Batch, accepted: Accepted) -> list[tuple[str, str]]:
    """List the orders and slots under which this record may have failed before."""
    row = accepted.row
    product = row.product_id or row.product_name
    names = [
        (row.order_id, row.record_id),
        (row.order_id, _describe_position(batch, accepted.line)),
        (row.order_id, fingerprint_line(row.net_value, product, None)),
        ("", row.record_id),
    ]
    if row.transaction_at:
        names.append(("", fingerprint_line(row.net_value, product, row.transaction_at)))
    return names


def _is_newer(row: LedgerRow, failure: Failure) -> bool:
    if row.source_updated_at and failure.updated_at and row.source_updated_at != failure.updated_at:
        return row.source_updated_at > failure.updated_at
    return get_observed_at(row) > failure.received_at


def _describe_position(batch: Batch, line: int) -> str:
    """Describe a line's position. A file of the same length with the same order on that line is a corrected copy."""
    return f"line {line} of {batch.file_lines}" if batch.file_lines else ""
