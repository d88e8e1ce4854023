"""Turning one sale into ledger rows: itself, and its refund if it is marked with one."""

from collections.abc import Callable
from datetime import datetime, time, tzinfo
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Merged, Rejected
from app.connectors.base.fields import MAX_ID, parse_id
from app.connectors.base.replies import UNDECODABLE, describe_decode_error
from app.connectors.hyros.normalize.times import parse_click_time, parse_utc_time, try_parse_time
from app.connectors.hyros.schemas import Ad, AdSource, Click, Ids, Lead, Number, Price, Product, Sale
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import Completeness, Feed, LedgerRow, TimestampTrust
from app.ledger.money import ZERO, parse_amount, parse_currency
from app.ledger.times import parse_time

_PLACEHOLDER = time(4)
"""The time, in UTC, that HYROS gives to a sale imported with a date alone."""
_SALE = msgspec.json.Decoder(Sale, float_hook=str)
_IDS = msgspec.json.Decoder(Ids)
_NO_LEAD = Lead()
_NO_PRICE = Price()
_NO_PRODUCT = Product()
_NO_AD_SOURCE = AdSource()
_NO_AD = Ad()
_REMEDY = "Check the sale in HYROS."


def normalize_sale(
    source: IngestSource, zone: tzinfo, raw: msgspec.Raw, decode: Callable[[msgspec.Raw], Sale] = _SALE.decode
) -> tuple[Accepted | Rejected, Merged | None]:
    """Normalize a sale, and find any merge that its lead shows. `zone` is the account's."""
    try:
        sale = decode(raw)
        return Accepted(_build_version(source, zone, sale)), _find_merge(source, sale.lead or _NO_LEAD)
    except Invalid as error:
        cause = str(error)
    except UNDECODABLE as error:
        cause = f"This is not a sale ({describe_decode_error(error)}). {_REMEDY}"
    try:
        order_id, record_id = _parse_ids(source, _IDS.decode(raw))
    except UNDECODABLE:
        return Rejected(cause), None
    return Rejected(cause, order_id=order_id, record_id=record_id), None


def get_sale_id(outcome: Accepted | Rejected) -> str:
    return outcome.row.record_id if isinstance(outcome, Accepted) else outcome.record_id


def _build_version(source: IngestSource, zone: tzinfo, sale: Sale) -> RecordVersion:
    row = _build_row(source, zone, sale)
    refunded = _parse_number((sale.price or _NO_PRICE).refunded, "refunded")
    if not refunded:
        return (replace(row, gap="refund_without_amount") if sale.refund_date and row.net_value else row,)
    refunded_at = parse_utc_time(sale.refund_date, "refundDate", zone) if sale.refund_date else None
    when = rows.build_time_fields(refunded_at, "refundDate") if refunded_at else {}
    return row, *rows.derive_reversals(row, row.net_value, rows.NO_REVERSAL, (refunded, when))


def _build_row(source: IngestSource, zone: tzinfo, sale: Sale) -> LedgerRow:
    order_id, record_id = _parse_ids(source, sale)
    if not (order_id and record_id):
        raise Invalid(f"id is missing, or it or orderId is over {MAX_ID} characters. {_REMEDY}")
    lead = sale.lead or _NO_LEAD
    price = sale.price or _NO_PRICE
    product = sale.product or _NO_PRODUCT
    # This is the whole line after its discount. `usdPrice` is never read, since it need not be in dollars.
    amount = _parse_number(price.price, "price")
    if amount is None or amount < ZERO or not price.currency:
        raise Invalid(f"price is missing or negative, or has no currency. {_REMEDY}")
    listed_at = parse_utc_time(sale.creation_date, "creationDate", zone) if sale.creation_date else None
    at, field, trust = _choose_time(source, zone, sale, listed_at) if listed_at else (None, None, None)
    identity = identify(source.identity_key, str(lead.id or ""), lead.email)
    return LedgerRow(
        client=source.client.name,
        connector=source.connector.name,
        order_id=order_id,
        txn_id=record_id,
        record_id=record_id,
        feed=source.feed,
        delivery_id=source.delivery_id,
        received_at=source.received_at,
        listed_at=listed_at,
        # Only the API gives the lead's id and the two sources.
        detail=Completeness.RICH if source.feed is Feed.PULL else Completeness.THIN,
        transaction_at=at,
        transaction_timestamp_source=field,
        transaction_timestamp_trust=trust,
        customer_identity_sha=identity.sha,
        customer_identity_source=identity.source,
        email_sha=identity.email_sha,
        is_rebill=bool(sale.recurring),
        net_value=amount,
        currency=parse_currency(price.currency),
        # The tag is the only id that a webhook and the API spell alike.
        product_id=rows.clean_label(product.tag),
        product_name=rows.clean_label(product.name),
        quantity=_parse_number(sale.quantity, "quantity"),
        attribution_eligible=False,
        source_payload=rows.encode_payload(
            first_source=_describe_click(sale.first_source, zone),
            last_source=_describe_click(sale.last_source, zone),
            discount=_keep_as_text(price.discount),
            hard_cost=_keep_as_text(price.hard_cost),
            refunded=_keep_as_text(price.refunded),
            qualified=sale.qualified,
            sku=rows.clean_label(product.sku),
            tags=lead.tags and list(map(rows.clean_label, lead.tags)),
        ),
    )


def _parse_ids(source: IngestSource, ids: Ids) -> tuple[str, str]:
    """Parse the order's id and the sale's. A sale that names no order is an order by itself."""
    order_id = parse_id(str(ids.order_id or "").strip() or ids.id)
    return rows.clean_id(source, order_id), rows.clean_id(source, parse_id(ids.id))


def _choose_time(
    source: IngestSource, zone: tzinfo, sale: Sale, created: datetime
) -> tuple[datetime, str, TimestampTrust]:
    if created.time() != _PLACEHOLDER:
        return created, "creationDate", TimestampTrust.EXACT
    stand_ins = {
        "lastSource.clickDate": parse_click_time(sale.last_source, zone),
        "lead.creationDate": try_parse_time((sale.lead or _NO_LEAD).creation_date, zone),
    }
    for field, at in stand_ins.items():
        if at and at.astimezone(zone).date() == created.date():
            return at, field, TimestampTrust.INFERRED
    noon, trust = parse_time(created.date().isoformat(), "creationDate", source.zone, source.client.zone)
    return noon, "creationDate", trust


def _find_merge(source: IngestSource, lead: Lead) -> Merged | None:
    if lead.origin_lead is None:
        return None
    old = identify(source.identity_key, str(lead.id or "")).sha
    new = identify(source.identity_key, str(lead.origin_lead.id or "")).sha
    return Merged(old, new) if old and new and old != new else None


def _describe_click(click: Click | None, zone: tzinfo) -> dict[str, Any] | None:
    if click is None:
        return None
    group = click.ad_source or _NO_AD_SOURCE
    ad = click.source_link_ad or _NO_AD
    return {
        "platform": rows.clean_label(group.platform),
        "account_id": rows.clean_label(group.ad_account_id),
        "source_id": rows.clean_label(group.ad_source_id),
        "ad_id": rows.clean_label(ad.ad_source_id),
        "name": rows.clean_label(click.name),
        "ad_name": rows.clean_label(ad.name),
        "clicked_at": parse_click_time(click, zone),
        "organic": click.organic,
    }


def _keep_as_text(value: Number) -> str | None:
    return rows.clean_label(str(value)) if isinstance(value, str | int) else None


def _parse_number(value: Number, field: str) -> Decimal | None:
    return None if value is None else parse_amount(str(value), field)
