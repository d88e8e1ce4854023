"""Whether money moved. The payment decides, since an order can be rejected after it was paid."""

from decimal import Decimal

from app.connectors.ultracart.schemas import Order, Payment
from app.ledger.models import Status

_PAYMENTS = {
    "Processed": Status.PAID,
    "Refunded": Status.PAID,
    "Unprocessed": Status.PENDING,
    "Authorized": Status.PENDING,
    "Declined": Status.DECLINED,
    "Capture Failed": Status.DECLINED,
    "Voided": Status.VOIDED,
}
_NOTHING_CHARGED = (None, "Unprocessed", "Skipped")
_REJECTED = "Rejected"
_ACCEPTED = ("Shipping Department", "Completed Order")
_STAGES = {
    *(None, _REJECTED, *_ACCEPTED, "Accounts Receivable", "Pending Clearance", "Fraud Review", "Quote Request"),
    *("Quote Sent", "Least Cost Routing", "Unknown", "Pre-ordered", "Advanced Order Routing", "Hold"),
}


def get_status(order: Order, total: Decimal, refunded: Decimal) -> Status:
    payment = order.payment or Payment()
    stage = order.current_stage
    if payment.test_order:
        return Status.TEST
    if stage not in _STAGES:
        return Status.UNRECOGNIZED
    if not total and stage in _ACCEPTED and payment.payment_status in _NOTHING_CHARGED:
        return Status.PAID
    if not (payment.payment_status or payment.payment_dts):
        status = Status.PENDING
    else:
        status = _PAYMENTS.get(payment.payment_status or "", Status.UNRECOGNIZED)
    # A gateway may void a charge to refund it.
    if status is Status.VOIDED and payment.payment_dts and refunded:
        return Status.PAID
    return Status.VOIDED if status is Status.PENDING and stage == _REJECTED else status
