"""One transaction, from either feed, as ledger rows. They add up to its `totalOrderAmount`."""

import re
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Rejected, Source
from app.connectors.base.decoding import text_at
from app.connectors.clickbank.normalize.currency import UNCONFIRMED, USD, currency_of
from app.connectors.clickbank.normalize.fields import REMEDY, Fields, label, number, several, time_of
from app.connectors.clickbank.normalize.lines import Line, lines_of
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.models import UTM_FIELDS, Completeness, Feed, LedgerRow, Status, TransactionClass
from app.ledger.money import ZERO, parse_currency
from app.ledger.record_versions import RecordVersion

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
_NUMBERED = re.compile(r"-B\d+$")
_SELLER = "VENDOR"
_ROLES = {_SELLER: Status.PAID} | dict.fromkeys(("AFFILIATE", "JV_UPSELL", "JV_TRADITIONAL"), Status.MIRRORED)


def outcome_of(source: Source, txn: object) -> Accepted | Rejected | None:
    """None for a notice or a fee."""
    if not isinstance(txn, dict):
        return Rejected("This is not a transaction. Pull its days again later.")
    if _kind(txn) in _NOT_THE_BUYERS_MONEY:
        return None
    receipt = text_at(txn, "receipt")
    if not 0 < len(receipt) <= rows.MAX_ID:
        return Rejected(f"receipt is missing, or is over {rows.MAX_ID} characters. Pull its days again later.")
    record_id = _payment_id(txn) if _is_only_payment(txn) else ""
    try:
        at, trust = time_of(source, txn)
        record_id = record_id or _event_id(txn, at)
        record = replace(rows.blank(source, receipt, record_id), **rows.timed(at, "transactionTime", trust))
        return Accepted(_state(source, txn, record))
    except Invalid as error:
        return Rejected(str(error), 0, receipt, record_id)


def _kind(txn: Fields) -> str:
    """The type, or the one that it is a test of."""
    return (label(txn, "transactionType") or "").removeprefix("TEST_")


def _is_only_payment(txn: Fields) -> bool:
    """A rebill's receipt ends in its number. One that does not would replace the sale, or the rebill before it."""
    return _kind(txn) == "SALE" or (_kind(txn) == "BILL" and _NUMBERED.search(text_at(txn, "receipt")) is not None)


def _payment_id(txn: Fields) -> str:
    """A receipt is paid once, so the id has no time on which the feeds could disagree.

    An account can have two roles in one sale, and the affiliate's copy must not replace the seller's.
    """
    receipt = text_at(txn, "receipt")
    role = label(txn, "role") or ""
    return receipt if role == _SELLER else f"{receipt}/{role.lower()}"


def _event_id(txn: Fields, at: datetime) -> str:
    """Only their times tell two refunds of one receipt apart."""
    kind = _kind(txn)
    return f"{_REVERSALS.get(kind, kind)}:{_payment_id(txn)}:{at:%Y%m%dT%H%M%SZ}"


def _state(source: Source, txn: Fields, record: LedgerRow) -> RecordVersion:
    kind = _kind(txn)
    status = _status(txn)
    total = _total(txn, status)
    buyers = parse_currency(text_at(txn, "currency") or USD)
    whole = replace(
        record,
        # The API is not known to list any other type, so its silence must not remove one.
        listed_at=record.transaction_at if kind in _PAYMENTS or kind in _REVERSALS else None,
        detail=Completeness.THIN if kind in _REVERSALS and source.feed is Feed.WEBHOOK else Completeness.PLAIN,
        transaction_type=label(txn, "transactionType"),
        status=status,
        is_refund=kind == "RFND",
        is_chargeback=kind == "CGBK",
        is_rebill=kind == "BILL",
        gap=None if buyers == USD else UNCONFIRMED,
        currency=currency_of(source.connector, buyers, label(txn, "version")),
        order_total=total,
        **rows.belonging_to(identify(source.identity_key, email=_email(txn))),
        **_campaign(txn),
    )
    lines = lines_of(txn, abs(total), whole.currency)
    if whole.is_reversal:
        lines = [line for line in lines if line.share] or lines[:1]
    return tuple(
        replace(
            whole,
            txn_id=f"{whole.record_id}:{line.id}",
            line_position=position,
            explicit_class=TransactionClass.UPSELL if kind == "SALE" and _is_upsell(line) else None,
            parent_order_id=whole.order_id if whole.is_reversal else None,
            parent_txn_id=f"{_payment_id(txn)}:{line.id}" if whole.is_reversal else None,
            net_value=-line.share if total < 0 else line.share,
            product_id=label(line.fields, "itemNo"),
            product_name=label(line.fields, "productTitle"),
            quantity=number(line.fields, "quantity"),
            source_payload=_payload(txn, line, buyers),
        )
        for position, line in enumerate(lines)
    )


def _status(txn: Fields) -> Status:
    spelt = text_at(txn, "transactionType")
    if spelt == _URL_TEST or spelt.startswith("TEST_") or _payment_method(txn) == "TEST":
        return Status.TEST
    if spelt in _PAYMENTS or spelt in _REVERSALS:
        return _ROLES.get(text_at(txn, "role"), Status.UNRECOGNIZED)
    return Status.UNRECOGNIZED


def _total(txn: Fields, status: Status) -> Decimal:
    amount = number(txn, "totalOrderAmount")
    is_reversal = _kind(txn) in _REVERSALS
    if status is Status.PAID and (amount is None or (amount < 0 and not is_reversal)):
        raise Invalid(f"totalOrderAmount is missing, or is negative on a sale. {REMEDY}")
    return ZERO if amount is None else -abs(amount) if is_reversal else amount


def _is_upsell(line: Line) -> bool:
    # The `upsell` object shows nothing: the first sale of a funnel has one too.
    return text_at(line.fields, "lineItemType") in ("UPSELL", "DOWNSELL")


def _email(txn: Fields) -> str:
    buyer = txn.get("customer")
    return text_at(txn, "email") or text_at(buyer, "billing", "email") or text_at(buyer, "shipping", "email")


def _payment_method(txn: Fields) -> str | None:
    # The misspelling is the API's.
    return label(txn, "paymentMethod") or label(txn, "paytmentMethod")


def _campaign(txn: Fields) -> dict[str, str | None]:
    """From the pay link's variables, which the API gives as a list of names and values."""
    given = txn.get("vendorVariables")
    variables = given if isinstance(given, dict) else {}
    listed = {text_at(item, "name"): label(item, "value") for item in several(variables.get("item"))}
    return {name: rows.utm(label(variables, name) or listed.get(name)) for name in UTM_FIELDS}


def _payload(txn: Fields, line: Line, buyers: str) -> str:
    return rows.payload(
        vendor=rows.text(text_at(txn, "vendor").lower()),
        affiliate=rows.text(text_at(txn, "affiliate").lower()),
        role=label(txn, "role"),
        paymentMethod=_payment_method(txn),
        currency=buyers,
        totalTaxAmount=label(txn, "totalTaxAmount"),
        totalShippingAmount=label(txn, "totalShippingAmount"),
        lineItemType=label(line.fields, "lineItemType"),
        accountAmount=label(line.fields, "accountAmount"),
        upsellOriginalReceipt=label(txn, "upsell", "upsellOriginalReceipt"),
        version=label(txn, "version"),
    )
