"""Refunds and disputes. Each is a record of its own, under its charge's order."""

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.stripe.normalize.charges import choose_status
from app.connectors.stripe.normalize.fields import convert_amount, convert_time, get_unit_gap
from app.connectors.stripe.schemas import Charge, Dispute, Refund
from app.ledger.models import Completeness, Feed, LedgerRow, Status
from app.ledger.money import parse_currency

_REFUND_STATUSES = {
    "succeeded": Status.PAID,
    "pending": Status.PENDING,
    "requires_action": Status.PENDING,
    "failed": Status.DECLINED,
    "canceled": Status.VOIDED,
}


def build_refund(source: IngestSource, refund: Refund, *, is_live: bool = True) -> list[LedgerRow]:
    """Build a refund's row. One that is not of a charge, such as of a customer's cash balance, has none."""
    charge = refund.charge
    if charge is None:
        return []
    status = _REFUND_STATUSES.get(refund.status or "", Status.UNRECOGNIZED)
    if refund.reason == "expired_uncaptured_charge" or (isinstance(charge, Charge) and not charge.captured):
        status = Status.VOIDED
    if not is_live or (isinstance(charge, Charge) and choose_status(charge) is Status.TEST):
        status = Status.TEST
    charge_id = charge.id if isinstance(charge, Charge) else charge
    row = _build_reversal(source, "refund", refund, charge_id)
    payload = rows.encode_payload(status=rows.clean_label(refund.status), has_succeeded=status is Status.PAID)
    return [replace(row, is_refund=True, status=status, source_payload=payload)]


def build_dispute(source: IngestSource, dispute: Dispute) -> list[LedgerRow]:
    """Build a dispute's row. An inquiry moves no money, and has none."""
    if dispute.status.startswith("warning_"):
        return []
    row = _build_reversal(source, "chargeback", dispute, dispute.charge)
    status = _choose_dispute_status(dispute) if dispute.livemode else Status.TEST
    payload = rows.encode_payload(status=rows.clean_label(dispute.status))
    return [replace(row, is_chargeback=True, status=status, source_payload=payload)]


def _choose_dispute_status(dispute: Dispute) -> Status:
    moved = [movement.amount for movement in dispute.balance_transactions]
    match dispute.status:
        case "needs_response" | "under_review" | "lost":
            return Status.PAID
        case "appeal_needs_response" | "appeal_under_review":
            return Status.WITHDRAWN if moved and sum(moved) >= 0 else Status.PAID
        case "won":
            return Status.WITHDRAWN
        case "prevented" if sum(moved) >= 0:
            return Status.VOIDED
    return Status.UNRECOGNIZED


def _build_reversal(source: IngestSource, kind: str, reversal: Refund | Dispute, charge_id: str) -> LedgerRow:
    currency = parse_currency(reversal.currency)
    return replace(
        rows.build_base_row(source, charge_id, f"{kind}:{reversal.id}"),
        # Events come in any order, so none may undo what the API has said.
        detail=Completeness.RICH if source.feed is Feed.PULL else Completeness.PLAIN,
        **rows.build_time_fields(convert_time(reversal.created), "created"),
        transaction_type=kind,
        gap=get_unit_gap(currency),
        parent_order_id=charge_id,
        parent_txn_id=charge_id,
        net_value=-convert_amount(reversal.amount, currency),
        currency=currency,
    )
