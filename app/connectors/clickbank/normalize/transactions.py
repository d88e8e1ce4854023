"""Turning one transaction, from either feed, into ledger rows. They add up to its `totalOrderAmount`."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Rejected
from app.connectors.base.fields import MAX_ID, get_text, parse_detail_amount
from app.connectors.clickbank.normalize.currency import UNCONFIRMED, USD, choose_currency
from app.connectors.clickbank.normalize.fields import (
    REMEDY,
    Fields,
    get_label,
    parse_number,
    parse_transaction_time,
    to_list,
)
from app.connectors.clickbank.normalize.lines import ReceiptLine, build_lines
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import UTM_FIELDS, Completeness, Feed, LedgerRow, Status, TransactionClass
from app.ledger.money import ZERO, parse_currency

_URL_TEST = "TEST"
_PAYMENTS = {"SALE", "BILL"}
_REVERSALS = {"RFND": "refund", "CGBK": "chargeback"}
_NOT_THE_BUYERS_MONEY = {
    "FEE",
    "CANCEL-REBILL",
    "UNCANCEL-REBILL",
    "CANCEL-TEST-REBILL",
    "UNCANCEL-TEST-REBILL",
    "SUBSCRIPTION-CHG",
    "ABANDONED_ORDER",
    "CUSTOMER_AUTH_FAILURE",
    "CUSTOMER_EMAIL_UPDATE",
    "CUSTOMER_UPDATE_CC_NOTIFICATION",
    "PURCHASE_DETAILS_EMAIL_RESPONSE",
}
_NUMBERED = re.compile(r"-B(\d+)$")
_CARDS = ("VISA", "MSTR", "DISC", "AMEX", "DNRS", "MAES")
_SELLER = "VENDOR"
_ROLES = {_SELLER: Status.PAID} | dict.fromkeys(("AFFILIATE", "JV_UPSELL", "JV_TRADITIONAL"), Status.MIRRORED)


def normalize_transaction(source: IngestSource, txn: object) -> Accepted | Rejected | None:
    """Normalize a transaction, or return None for a notice or a fee."""
    if not isinstance(txn, dict):
        return Rejected("This is not a transaction. Pull its days again later.")
    if _get_kind(txn) in _NOT_THE_BUYERS_MONEY:
        return None
    receipt = get_text(txn, "receipt")
    if not 0 < len(receipt) <= MAX_ID:
        return Rejected(f"receipt is missing, or is over {MAX_ID} characters. Pull its days again later.")
    record_id = _build_payment_id(txn) if _is_only_payment(txn) else ""
    try:
        at, trust = parse_transaction_time(source, txn)
        record_id = record_id or _build_event_id(txn, at)
        when = rows.build_time_fields(at, "transactionTime", trust)
        record = replace(rows.build_base_row(source, receipt, record_id), **when)
        return Accepted(_build_version(source, txn, record))
    except Invalid as error:
        return Rejected(str(error), order_id=receipt, record_id=record_id)


def _get_kind(txn: Fields) -> str:
    """Get the transaction's type, or the type that it is a test of."""
    return (get_label(txn, "transactionType") or "").removeprefix("TEST_")


def _is_only_payment(txn: Fields) -> bool:
    """Tell whether this is its receipt's only payment. A rebill's is, if its receipt ends in the rebill's number."""
    kind = _get_kind(txn)
    return kind == "SALE" or (kind == "BILL" and _NUMBERED.search(get_text(txn, "receipt")) is not None)


def _build_payment_id(txn: Fields) -> str:
    """Build a payment's id from its receipt alone, since the two feeds can disagree on its time.

    An account can have two roles in one sale, and the affiliate's copy must not replace the seller's.
    """
    receipt = get_text(txn, "receipt")
    role = get_label(txn, "role") or ""
    return receipt if role == _SELLER else f"{receipt}/{role.lower()}"


def _build_event_id(txn: Fields, at: datetime) -> str:
    """Build an id that includes the time, which is all that tells two refunds of one receipt apart."""
    kind = _get_kind(txn)
    return f"{_REVERSALS.get(kind, kind)}:{_build_payment_id(txn)}:{at:%Y%m%dT%H%M%SZ}"


def _build_version(source: IngestSource, txn: Fields, record: LedgerRow) -> RecordVersion:
    kind = _get_kind(txn)
    status = _get_status(txn)
    total = _parse_total(txn, status)
    buyer_currency = parse_currency(get_text(txn, "currency") or USD)
    whole = replace(
        record,
        # The API is not known to list any other type, so a pull must not remove one for being absent.
        listed_at=record.transaction_at if kind in _PAYMENTS or kind in _REVERSALS else None,
        detail=Completeness.THIN if kind in _REVERSALS and source.feed is Feed.WEBHOOK else Completeness.PLAIN,
        transaction_type=get_label(txn, "transactionType"),
        status=status,
        is_refund=kind == "RFND",
        is_chargeback=kind == "CGBK",
        is_rebill=kind == "BILL",
        gap=None if buyer_currency == USD else UNCONFIRMED,
        currency=choose_currency(source.connector, buyer_currency, get_label(txn, "version")),
        order_total=total,
        **rows.build_identity_fields(identify(source.identity_key, email=_get_email(txn))),
        **_build_utm_fields(txn),
        **_build_dimensions(txn),
    )
    lines = build_lines(txn, abs(total), whole.currency)
    if whole.is_reversal:
        lines = [line for line in lines if line.share] or lines[:1]
    priced = [
        replace(
            whole,
            txn_id=f"{whole.record_id}:{line.id}",
            line_position=position,
            explicit_class=TransactionClass.UPSELL if kind == "SALE" and _is_upsell(line) else None,
            parent_order_id=whole.order_id if whole.is_reversal else None,
            parent_txn_id=f"{_build_payment_id(txn)}:{line.id}" if whole.is_reversal else None,
            net_value=-line.share if total < 0 else line.share,
            product_id=get_label(line.fields, "itemNo"),
            product_name=get_label(line.fields, "productTitle"),
            quantity=parse_number(line.fields, "quantity"),
            source_payload=_build_payload(txn, line, buyer_currency),
        )
        for position, line in enumerate(lines)
    ]
    tax, shipping = (parse_detail_amount(get_text(txn, name)) for name in ("totalTaxAmount", "totalShippingAmount"))
    return tuple(rows.spread_parts(priced, tax, shipping))


def _build_dimensions(txn: Fields) -> dict[str, Any]:
    method = (_get_payment_method(txn) or "").partition("_")[0]
    # The first payment counts as 1, so the first rebill's receipt ends in -B002.
    numbered = _NUMBERED.search(get_text(txn, "receipt"))
    return rows.build_dimension_fields(
        funnel=get_text(txn, "upsell", "upsellFlowName") or get_text(txn, "upsell", "upsellFlowId"),
        affiliate=get_text(txn, "affiliate").lower(),
        country=get_text(txn, "country") or get_text(txn, "customer", "billing", "address", "country"),
        card_brand=method if method in _CARDS else None,
        billing_cycle=numbered and int(numbered[1]) - 1,
    )


def _get_status(txn: Fields) -> Status:
    written_type = get_text(txn, "transactionType")
    if written_type == _URL_TEST or written_type.startswith("TEST_") or _get_payment_method(txn) == "TEST":
        return Status.TEST
    if written_type in _PAYMENTS or written_type in _REVERSALS:
        return _ROLES.get(get_text(txn, "role"), Status.UNRECOGNIZED)
    return Status.UNRECOGNIZED


def _parse_total(txn: Fields, status: Status) -> Decimal:
    amount = parse_number(txn, "totalOrderAmount")
    is_reversal = _get_kind(txn) in _REVERSALS
    if status is Status.PAID and (amount is None or (amount < 0 and not is_reversal)):
        raise Invalid(f"totalOrderAmount is missing, or is negative on a sale. {REMEDY}")
    if amount is None:
        return ZERO
    return -abs(amount) if is_reversal else amount


def _is_upsell(line: ReceiptLine) -> bool:
    # The `upsell` object shows nothing: the first sale of a funnel has one too.
    return get_text(line.fields, "lineItemType") in ("UPSELL", "DOWNSELL")


def _get_email(txn: Fields) -> str:
    buyer = txn.get("customer")
    return get_text(txn, "email") or get_text(buyer, "billing", "email") or get_text(buyer, "shipping", "email")


def _get_payment_method(txn: Fields) -> str | None:
    # The misspelling is the API's.
    return get_label(txn, "paymentMethod") or get_label(txn, "paytmentMethod")


def _build_utm_fields(txn: Fields) -> dict[str, str | None]:
    """Read the UTM values from the pay link's variables, which the API gives as a list of names and values."""
    given = txn.get("vendorVariables")
    variables = given if isinstance(given, dict) else {}
    listed = {get_text(item, "name"): get_label(item, "value") for item in to_list(variables.get("item"))}
    return {name: rows.clean_utm(get_label(variables, name) or listed.get(name)) for name in UTM_FIELDS}


def _build_payload(txn: Fields, line: ReceiptLine, buyer_currency: str) -> str:
    return rows.encode_payload(
        vendor=rows.clean_text(get_text(txn, "vendor").lower()),
        affiliate=rows.clean_text(get_text(txn, "affiliate").lower()),
        role=get_label(txn, "role"),
        paymentMethod=_get_payment_method(txn),
        currency=buyer_currency,
        totalTaxAmount=get_label(txn, "totalTaxAmount"),
        totalShippingAmount=get_label(txn, "totalShippingAmount"),
        lineItemType=get_label(line.fields, "lineItemType"),
        accountAmount=get_label(line.fields, "accountAmount"),
        upsellOriginalReceipt=get_label(txn, "upsell", "upsellOriginalReceipt"),
        version=get_label(txn, "version"),
    )
