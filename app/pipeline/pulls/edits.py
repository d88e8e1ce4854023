"""Removing the records that an edit replaced.

Some vendors edit an order by deleting its records and creating new ones, and report only the new ones.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from app.batching import split_by_weight
from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected, VendorApi
from app.grouping import group_by_key
from app.ledger.models import Completeness, LedgerRow, get_rows
from app.store.tables.sales import Sales

_CHUNK = 4_000
_IDS_IN_ONE_REQUEST = 50


def remove_replaced_records(
    api: VendorApi, sales: Sales, source: IngestSource, outcomes: Iterable[Outcome], lag: timedelta
) -> Iterator[Outcome]:
    """Pass the outcomes on, with a removal for each stored record that an edit of its order has replaced.

    A removal comes before the records that replace it, so the two never count together. `lag` is how long a new
    record may take to show in the API.
    """
    checked: set[str] = set()
    for chunk in split_by_weight(outcomes, _CHUNK):
        checked.update(map(_get_record_id, chunk))
        listed = {outcome.row.order_id: outcome.row.record_id for outcome in chunk if isinstance(outcome, Accepted)}
        unlisted = {
            (row.order_id, row.record_id)
            for row in get_rows(sales.read_orders(listed))
            if row.record_id not in checked and _should_be_listed(row, source.received_at, lag)
        }
        checked.update(record_id for _, record_id in unlisted)
        for order_id, record_id in _find_deleted(api, source, listed, sorted(unlisted)):
            yield Accepted(rows.build_removal(rows.build_base_row(source, order_id, record_id)))
        yield from chunk


def _should_be_listed(row: LedgerRow, asked_at: datetime, lag: timedelta) -> bool:
    """Tell whether the API would have this row's record, unless it was deleted."""
    if row.removed or row.is_legacy:
        return False
    is_only_from_webhook = row.detail is Completeness.THIN
    return row.received_at < (asked_at - lag if is_only_from_webhook else asked_at)


def _find_deleted(
    api: VendorApi, source: IngestSource, listed: Mapping[str, str], unlisted: list[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """Ask for the unlisted records by id, and yield those that the vendor no longer has.

    Each request also asks for a record of the same order that is known to exist. If the reply lacks that one too, it is
    not trusted, and nothing of that order is removed.
    """
    per_request = _IDS_IN_ONE_REQUEST // 2
    for start in range(0, len(unlisted), per_request):
        doubted = group_by_key(unlisted[start : start + per_request])
        ids = [record_id for order_id, record_ids in doubted.items() for record_id in (listed[order_id], *record_ids)]
        found = set(map(_get_record_id, api.reread(source, ids)))
        for order_id, record_ids in doubted.items():
            if listed[order_id] in found:
                yield from ((order_id, record_id) for record_id in record_ids if record_id not in found)


def _get_record_id(outcome: Outcome) -> str:
    if isinstance(outcome, Accepted):
        return outcome.row.record_id
    return outcome.record_id if isinstance(outcome, Rejected) else ""
