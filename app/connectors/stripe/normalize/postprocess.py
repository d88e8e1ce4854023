"""Reconciling a charge with its refunds and disputes, whichever feeds they came by."""

from datetime import datetime
from decimal import Decimal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.rows import derive_undated_refund
from app.ledger.accounts import Connector
from app.ledger.merging.exported_refunds import is_stated_reversal
from app.ledger.merging.record_versions import get_observed_at
from app.ledger.models import WHOLE_ORDER, Feed, LedgerRow, Status
from app.ledger.money import ZERO

GAPS = {
    "partial_capture": "Only part was captured. A refund of exactly the rest is taken for its release, and left out.",
    "unconfirmed_minor_unit": "Stripe lists this currency both with and without decimals. Check one amount against it.",
}
EXPORTED_DISPUTE = "chargeback:export"
"""The id of the record for a dispute that only an export has shown. A charge's own event says nothing of its amount."""


class _Payload(Struct):
    uncaptured: Decimal = ZERO
    refunded: Decimal = ZERO
    has_succeeded: bool = False


_decode_payload = msgspec.json.Decoder(_Payload).decode


def postprocess(connector: Connector, found: list[LedgerRow]) -> list[LedgerRow]:
    return rows.map_orders(found, _postprocess_order)


def _postprocess_order(order: list[LedgerRow]) -> list[LedgerRow]:
    sales = sorted(filter(rows.is_sale_line, order), key=lambda row: row.line_position)
    has_disputes = any(row.is_chargeback and row.record_id != EXPORTED_DISPUTE for row in order)
    if has_disputes or any(row.feed is Feed.PULL for row in sales):
        order = [row for row in order if row.record_id != EXPORTED_DISPUTE]
    if not sales:
        return order
    if sales[0].feed is Feed.IMPORT:
        return _subtract_failed_refunds(order, sales[0].received_at)
    payload = _decode_payload(sales[0].source_payload)
    # Refunds in the charge's own record came from an export or an earlier event, and are derived afresh below.
    records = sorted((row for row in order if row.record_id != WHOLE_ORDER), key=_rank_by_time)
    refunds = [row for row in records if row.is_refund]
    # Before basil, Stripe gave back the uncaptured part as a refund. Nothing else tells it from a real one.
    release = refunds[0] if refunds and payload.uncaptured and -refunds[0].net_value == payload.uncaptured else None
    reversals = [_set_refund_status(row, is_release=row is release) if row.is_refund else row for row in records]
    if release:
        sales = [replace(row, gap="partial_capture") for row in sales]
    listed = -sum((row.net_value for row in refunds), ZERO)
    unlisted = payload.refunded - listed - (ZERO if release else payload.uncaptured)
    undated = derive_undated_refund(sales, unlisted) if sales[0].status is Status.PAID else []
    return [*sales, *reversals, *undated]


def _subtract_failed_refunds(order: list[LedgerRow], imported_at: datetime) -> list[LedgerRow]:
    """Reduce an export's total of refunds by those that were part of it, and have failed since."""
    failed = (row for row in order if row.is_refund and row.status in (Status.DECLINED, Status.VOIDED))
    later = (row for row in failed if (row.transaction_at or imported_at) < imported_at < get_observed_at(row))
    returned = -sum((row.net_value for row in later if row.record_id != WHOLE_ORDER), ZERO)
    stated = [row for row in order if is_stated_reversal(row)]
    if not (returned and stated):
        return order
    rest = sum((row.net_value for row in stated), returned)
    others = [row for row in order if row not in stated]
    return [*others, replace(stated[0], net_value=rest)] if rest < 0 else others


def _rank_by_time(row: LedgerRow) -> tuple[object, ...]:
    return row.transaction_at, row.txn_id


def _set_refund_status(refund: LedgerRow, *, is_release: bool) -> LedgerRow:
    if not _decode_payload(refund.source_payload).has_succeeded:
        return refund
    return replace(refund, status=Status.VOIDED if is_release else Status.PAID)
