"""Turning one transaction into ledger rows. Its sale rows add up to its `totalAmount`."""

from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
from babel.numbers import get_currency_symbol
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Rejected
from app.connectors.base.fields import MAX_ID, parse_detail_amount, parse_id, parse_optional_amount
from app.connectors.base.replies import UNDECODABLE, describe_decode_error
from app.connectors.checkout_champ.schemas import Ids, Item, Text, Transaction
from app.errors import Invalid
from app.ledger.identity import identify, redact_emails
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import LedgerRow, Status, TimestampTrust, TransactionClass
from app.ledger.money import ZERO, parse_currency
from app.ledger.times import parse_time

_TRANSACTION = msgspec.json.Decoder(Transaction, float_hook=str)
_IDS = msgspec.json.Decoder(Ids)

_SUCCESSFUL = {
    "SALE": Status.PAID,
    "CAPTURE": Status.PAID,
    "REFUND": Status.PAID,
    "VOID": Status.PAID,
    "AUTHORIZE": Status.PENDING,
}
_SYMBOLS = {"€": "EUR", "£": "GBP"}
_NO_ITEM = Item()
_REMEDY = "Check the transaction in the CRM."


def normalize_transaction(source: IngestSource, raw: bytes | msgspec.Raw) -> Accepted | Rejected:
    try:
        return Accepted(_build_version(source, _TRANSACTION.decode(raw)))
    except Invalid as error:
        cause = str(error)
    except UNDECODABLE as error:
        cause = f"This is not a transaction ({describe_decode_error(error)}). {_REMEDY}"
    try:
        order_id, record_id = _parse_ids(source, _IDS.decode(raw))
    except UNDECODABLE:
        return Rejected(cause)
    return Rejected(cause, order_id=order_id, record_id=record_id)


def _build_version(source: IngestSource, txn: Transaction) -> RecordVersion:
    row = _build_row(source, txn)
    # The offer comes first, so it keeps the transaction's id.
    items = sorted(txn.items or [_NO_ITEM], key=lambda item: item.is_upsell)
    if row.is_refund:
        # Whether a refund's items are those refunded or those sold is not published, so their amounts are not read.
        return (replace(row, **_build_product_fields(items[0])) if len(items) == 1 else row,)

    weights = _weigh_items(items, abs(row.net_value)) if len(items) > 1 else []
    sales = rows.split_sale(row, weights, [_build_item_fields(item) for item in items])
    if txn.is_chargedback in (None, 0, "0", ""):
        return tuple(sales)
    return *sales, *rows.derive_line_reversals(sales, _parse_chargeback(source, txn, row.net_value))


def _build_row(source: IngestSource, txn: Transaction) -> LedgerRow:
    order_id, record_id = _parse_ids(source, txn)
    if not (order_id and record_id):
        raise Invalid(f"orderId or transactionId is missing, or is over {MAX_ID} characters. {_REMEDY}")
    # A refund repeats its sale's order type and cycle, so its own type decides first.
    is_refund = txn.txn_type in ("REFUND", "VOID")
    parent = rows.clean_id(source, parse_id(txn.parent_txn_id)) if is_refund else ""
    status = _get_status(txn)
    zone = source.zone
    at = listed_at = trust = None
    if txn.date_created:
        at, trust = parse_time(txn.date_created, "dateCreated", zone, source.client.zone)
        listed_at = at
        if trust is not TimestampTrust.EXACT:
            listed_at, _ = parse_time(txn.date_created, "dateCreated", zone, zone)
    identity = identify(source.identity_key, str(txn.customer_id or ""), txn.email_address)
    # `source_updated_at` stays unset: in the repeated hour of autumn, a later `dateUpdated` can read as earlier.
    return LedgerRow(
        client=source.client.name,
        connector=source.connector.name,
        order_id=order_id,
        txn_id=f"refund:{record_id}" if is_refund else record_id,
        record_id=record_id,
        feed=source.feed,
        delivery_id=source.delivery_id,
        received_at=source.received_at,
        listed_at=listed_at,
        transaction_at=at,
        transaction_timestamp_source="dateCreated" if at else None,
        transaction_timestamp_trust=trust,
        customer_identity_sha=identity.sha,
        customer_identity_source=identity.source,
        email_sha=identity.email_sha,
        transaction_type=rows.clean_label(txn.txn_type),
        status=status,
        is_refund=is_refund,
        is_rebill=not is_refund and _is_rebill(txn),
        is_void=txn.txn_type == "VOID",
        parent_order_id=order_id if is_refund else None,
        parent_txn_id=parent if parent not in ("", record_id) else None,
        net_value=_parse_net_value(txn, status, is_refund),
        currency=_choose_currency(txn.currency_code, txn.currency_symbol, source.client.currency),
        **_build_dimensions(
            txn.campaign_name or txn.campaign_id, txn.aff_id, txn.country, txn.card_type, txn.billing_cycle_number
        ),
        utm_source=rows.clean_utm(txn.utm_source),
        utm_medium=rows.clean_utm(txn.utm_medium),
        utm_campaign=rows.clean_utm(txn.utm_campaign),
        utm_content=rows.clean_utm(txn.utm_content),
        utm_term=rows.clean_utm(txn.utm_term),
        source_payload=_build_payload(txn),
    )


def _parse_ids(source: IngestSource, ids: Ids) -> tuple[str, str]:
    order_id = parse_id(ids.order_id or ids.client_order_id)
    return rows.clean_id(source, order_id), rows.clean_id(source, parse_id(ids.transaction_id))


def _get_status(txn: Transaction) -> Status:
    if txn.card_type == "TESTCARD":
        return Status.TEST
    if txn.response_type == "SUCCESS":
        return _SUCCESSFUL.get(txn.txn_type or "", Status.UNRECOGNIZED)
    return Status.DECLINED if txn.response_type in ("HARD_DECLINE", "SOFT_DECLINE") else Status.UNRECOGNIZED


def _is_rebill(txn: Transaction) -> bool:
    cycle = str(txn.billing_cycle_number)
    if cycle.isdecimal():
        return cycle.lstrip("0") not in ("", "1")
    return txn.order_type == "RECURRING"


def _parse_net_value(txn: Transaction, status: Status, is_refund: bool) -> Decimal:
    amount = parse_optional_amount(txn.total_amount, "totalAmount")
    if status is Status.PAID and (amount is None or (amount < 0 and not is_refund)):
        raise Invalid(f"totalAmount is missing, or is negative on a sale. {_REMEDY}")
    if amount is None:
        return ZERO
    return -abs(amount) if is_refund else amount


def _choose_currency(code: str | None, symbol: str | None, usual: str) -> str:
    if code:
        return parse_currency(code)
    if not symbol or get_currency_symbol(usual, "en").endswith(symbol):
        return usual
    if symbol not in _SYMBOLS:
        raise Invalid(f"currencyCode is missing, and currencySymbol is not that of {usual}. {_REMEDY}")
    return _SYMBOLS[symbol]


# Most sales repeat a few combinations of these values.
@lru_cache(4096)
def _build_dimensions(campaign: Text, affiliate: Text, country: Text, card_type: Text, cycle: Text) -> dict[str, Any]:
    # The vendor counts the first charge as cycle 1.
    rebill_number = int(str(cycle)) - 1 if str(cycle).isdecimal() else None
    return rows.build_dimension_fields(
        funnel=campaign, affiliate=affiliate, country=country, card_brand=card_type, billing_cycle=rebill_number
    )


def _weigh_items(items: Sequence[Item], total: Decimal) -> list[Decimal]:
    # Whether a price is for one unit or for the line is not published, so the total decides.
    readings = ([_weigh_item(item, per_unit) for item in items] for per_unit in (True, False))
    return min(readings, key=lambda weights: abs(sum(weights) - total))


def _weigh_item(item: Item, per_unit: bool) -> Decimal:
    amounts = item.price, item.shipping, item.sales_tax
    price, shipping, tax = (parse_optional_amount(amount, "An item's amount") or ZERO for amount in amounts)
    units = parse_optional_amount(item.quantity, "An item's quantity") if per_unit else None
    return max(price * (1 if units is None else units) + shipping + tax, ZERO)


def _build_item_fields(item: Item) -> dict[str, Any]:
    return _build_product_fields(item) | {
        "explicit_class": TransactionClass.UPSELL if item.is_upsell else None,
        "tax": parse_detail_amount(item.sales_tax),
        "shipping": parse_detail_amount(item.shipping),
    }


def _build_product_fields(item: Item) -> dict[str, Any]:
    return {
        "product_id": rows.clean_label(item.product_id),
        "product_name": rows.clean_label(item.product),
        "quantity": parse_optional_amount(item.quantity, "An item's quantity"),
    }


def _parse_chargeback(source: IngestSource, txn: Transaction, total: Decimal) -> rows.ReversalMarker:
    if txn.is_chargedback not in (1, "1"):
        raise Invalid(f"isChargedback is neither 0 nor 1. {_REMEDY}")
    amount = parse_optional_amount(txn.chargeback_amount, "chargebackAmount")
    when = {}
    # It is entered as a date, and comes back as that day's midnight.
    day = (txn.chargeback_date or "").removesuffix(" 00:00:00")
    if day not in ("", "0000-00-00"):
        at, trust = parse_time(day, "chargebackDate", source.zone, source.client.zone)
        when = rows.build_time_fields(at, "chargebackDate", trust)
    return total if amount is None else amount, when


def _build_payload(txn: Transaction) -> str:
    facts = {
        "responseType": txn.response_type,
        "orderType": txn.order_type,
        "billingCycleNumber": txn.billing_cycle_number,
        "totalAmount": txn.total_amount,
        "dateUpdated": txn.date_updated,
        "merchantTxnId": txn.merchant_txn_id,
        "paySource": txn.pay_source,
        "campaignId": txn.campaign_id,
        "affId": txn.aff_id,
        "chargebackReasonCode": txn.chargeback_reason_code,
        "items": txn.items,
    }
    return redact_emails(msgspec.json.encode(facts).decode())
