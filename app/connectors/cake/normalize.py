"""Turning a conversion into ledger rows: an initial sale with no customer, and a refund if it was returned."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.connectors.base.fields import get_text, is_plain_id
from app.connectors.cake.options import AmountField
from app.errors import Invalid
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import LedgerRow, Status, TimestampTrust, TransactionClass
from app.ledger.money import ZERO, parse_amount, parse_currency
from app.ledger.times import parse_time, to_utc

ID = "event_conversion_id"
DATE = "event_conversion_date"

Conversion = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# ASP.NET counts from the epoch in UTC. An offset after the digits only names the server's zone.
_MILLISECONDS = re.compile(r"(?:/Date\()?(\d{11,14})(?:[+-]\d{4})?(?:\)/)?", re.ASCII)
_FLAGS = {"true": True, "false": False, "": False}
_DISPOSITION = "current_disposition"
_STATUSES = {"approved": Status.PAID, "returned": Status.PAID, "pending": Status.PENDING, "rejected": Status.DECLINED}


def _parse_flag(conversion: Conversion, name: str) -> bool:
    meaning = _FLAGS.get(str(conversion.get(name) or "").lower())
    if meaning is None:
        raise Invalid(f"{name} is neither true nor false. Ask CAKE's support what it means.")
    return meaning


def get_conversion_id(conversion: Conversion) -> str:
    """Get a conversion's id. It is empty unless it is letters and digits, as the id in a postback must be."""
    given = get_text(conversion, ID)
    return given if is_plain_id(given) else ""


def _parse_time_at(source: IngestSource, conversion: Conversion, *path: str) -> tuple[datetime, TimestampTrust]:
    text = get_text(conversion, *path)
    field = path[-1]
    epoch = _MILLISECONDS.fullmatch(text)
    if epoch:
        return to_utc(_EPOCH + timedelta(milliseconds=int(epoch[1])), source.zone, field), TimestampTrust.EXACT
    return parse_time(text, field, source.zone, source.client.zone)


def get_local_time(source: IngestSource, conversion: Conversion) -> datetime | None:
    """Get a conversion's time on the instance's clock, by which reports filter, or None if it is unreadable."""
    try:
        at, _ = _parse_time_at(source, conversion, DATE)
    except Invalid:
        return None
    return at.astimezone(source.zone).replace(tzinfo=None)


def normalize_conversion(
    source: IngestSource, conversion: Conversion, amount_field: AmountField, currencies: Mapping[str, str]
) -> list[Outcome]:
    conversion_id = get_conversion_id(conversion)
    if not conversion_id:
        return [Rejected(f"CAKE listed a conversion without a usable {ID}. Ask its support why.")]
    try:
        sale = _build_sale_without_amount(source, conversion)
        amount = _parse_amount_field(conversion, amount_field)
        is_returned = _parse_flag(conversion, "returned") or _get_disposition(conversion) == "returned"
        # An excluded or returned conversion nets to nothing, whatever its amount.
        must_count = sale.status is Status.PAID and not is_returned
        cause = _explain_missing_amount(amount, amount_field) if must_count else None
        if cause:
            # A failure alone would leave the stored sale counting, perhaps by the other amount.
            excluded = replace(sale, status=Status.UNRECOGNIZED)
            return [Accepted((excluded,)), Rejected(cause, order_id=conversion_id, record_id=conversion_id)]
        if amount is not None:
            currency = _get_currency(conversion, amount_field, currencies)
            sale = replace(sale, net_value=max(amount, ZERO), currency=currency)
        return [Accepted(_build_version(source, conversion, sale, is_returned))]
    except Invalid as error:
        return [Rejected(str(error), order_id=conversion_id, record_id=conversion_id)]


def _build_version(source: IngestSource, conversion: Conversion, sale: LedgerRow, is_returned: bool) -> RecordVersion:
    if not sale.net_value:
        return (replace(sale, gap="refund_without_amount" if is_returned else "zero_amount"),)
    refund = (sale.net_value, _parse_return_time(source, conversion)) if is_returned else rows.NO_REVERSAL
    return sale, *rows.derive_reversals(sale, sale.net_value, rows.NO_REVERSAL, refund)


def _build_sale_without_amount(source: IngestSource, conversion: Conversion) -> LedgerRow:
    conversion_id = get_conversion_id(conversion)
    at, trust = _parse_time_at(source, conversion, DATE)
    return replace(
        rows.build_base_row(source, conversion_id, conversion_id),
        order_name=rows.clean_text(get_text(conversion, "transaction_id")),
        listed_at=at,
        transaction_type=rows.clean_text(get_text(conversion, "event_info", "event_name")),
        status=_get_status(conversion),
        explicit_class=TransactionClass.INITIAL_SALE,
        product_id=rows.clean_text(get_text(conversion, "site_offer", "site_offer_id")),
        product_name=rows.clean_text(get_text(conversion, "site_offer", "site_offer_name")),
        source_payload=_build_payload(conversion),
        **rows.build_dimension_fields(
            # An affiliate's name is often a person's.
            affiliate=get_text(conversion, "source_affiliate", "source_affiliate_id"),
            coupon=get_text(conversion, "voucher_code"),
        ),
        **rows.build_time_fields(at, DATE, trust),
    )


def _get_disposition(conversion: Conversion) -> str:
    return get_text(conversion, _DISPOSITION, "disposition_type", "disposition_type_name").lower()


def _get_status(conversion: Conversion) -> Status:
    if _parse_flag(conversion, "test"):
        return Status.TEST
    if conversion.get(_DISPOSITION) is None:
        return Status.PAID
    return _STATUSES.get(_get_disposition(conversion), Status.UNRECOGNIZED)


def _parse_amount_field(conversion: Conversion, amount_field: AmountField) -> Decimal | None:
    if get_text(conversion, amount_field):
        raise Invalid(f"{amount_field} is not an amount with a currency. Ask CAKE's support why.")
    text = get_text(conversion, amount_field, "amount")
    return parse_amount(text, amount_field) if text else None


def _explain_missing_amount(amount: Decimal | None, amount_field: AmountField) -> str | None:
    if amount is None:
        other = "received" if amount_field == "order_total" else "order_total"
        return (
            f"The conversion has no {amount_field}, so it is not counted. Give it one in CAKE, or set the option "
            f"amount to {other} to value every conversion by that. Then pull its day again."
        )
    if amount < 0:
        return f"{amount_field} is below zero, which no sale is. Correct it in CAKE, or mark the conversion returned."
    return None


def _get_currency(conversion: Conversion, amount_field: AmountField, currencies: Mapping[str, str]) -> str:
    code = currencies.get(get_text(conversion, amount_field, "currency_id"))
    if not code:
        raise Invalid(
            f"The currency_id of {amount_field} is not among CAKE's currencies. Check them in CAKE, and retry."
        )
    return parse_currency(code)


def _parse_return_time(source: IngestSource, conversion: Conversion) -> dict[str, Any]:
    """Parse when a conversion was returned. `last_updated` would move the refund to another day at each edit."""
    if _get_disposition(conversion) != "returned" or not get_text(conversion, _DISPOSITION, "disposition_date"):
        return {}
    try:
        at, trust = _parse_time_at(source, conversion, _DISPOSITION, "disposition_date")
    except Invalid:
        return {"gap": "unreadable_reversal_date"}
    return rows.build_time_fields(at, "disposition_date", trust)


def _build_payload(conversion: Conversion) -> str:
    """Build the payload without the sub ids, since affiliates put anything in them."""
    paths = {
        f"{part}_id": (part, f"{part}_id") for part in ("source_affiliate", "brand_advertiser", "campaign", "creative")
    }
    for money in ("order_total", "received", "paid"):
        paths |= {money: (money, "amount"), f"{money}_currency_id": (money, "currency_id")}
    facts = {name: rows.clean_text(get_text(conversion, *path)) for name, path in paths.items()}
    return rows.encode_payload(
        **facts, disposition=rows.clean_text(_get_disposition(conversion)), returned=_parse_flag(conversion, "returned")
    )
