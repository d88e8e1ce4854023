"""Counting an order once. Converge drops repeats only within a source, and a pixel and a backend may both report it."""

from collections import defaultdict

import msgspec
from msgspec.structs import replace

from app.connectors.converge.normalize.fields import ORDER
from app.ledger.accounts import Connector
from app.ledger.models import LedgerRow, Status, TimestampTrust


def postprocess(connector: Connector, rows: list[LedgerRow]) -> list[LedgerRow]:
    orders: dict[str, dict[str, list[LedgerRow]]] = defaultdict(lambda: defaultdict(list))
    for row in filter(_is_order, rows):
        orders[row.order_id][row.record_id].append(row)
    counted = {order_id: min(reports.values(), key=_rank_report)[0].record_id for order_id, reports in orders.items()}
    return [_set_status(row, counted[row.order_id]) if _is_order(row) else row for row in rows]


def _set_status(row: LedgerRow, counted_record_id: str) -> LedgerRow:
    return replace(row, status=Status.PAID if row.record_id == counted_record_id else Status.DUPLICATE)


def _is_order(row: LedgerRow) -> bool:
    return row.transaction_type == ORDER


def _rank_report(report: list[LedgerRow]) -> tuple[bool, bool, bool, int, float, str]:
    """Rank the most complete report first. A pixel fires before any upsell, and a browser can be wrong."""
    row = report[0]
    return (
        row.customer_identity_sha is None,
        row.transaction_timestamp_trust is not TimestampTrust.EXACT,
        msgspec.json.decode(row.source_payload).get("source_id", "").startswith("pixel_"),
        -len(report),
        row.transaction_at.timestamp() if row.transaction_at else float("inf"),
        row.record_id,
    )
