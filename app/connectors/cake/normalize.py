"""Turning a conversion into ledger rows: an initial sale with no customer, and a refund if it was returned."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Options, Outcome, Rejected, Source
from app.connectors.base.decoding import text_at
from app.connectors.base.rows import MAX_ID
from app.errors import Invalid
from app.ledger.models import LedgerRow, Status, TimestampTrust, TransactionClass
from app.ledger.money import ZERO, parse_amount, parse_currency
from app.ledger.record_versions import RecordVersion
from app.ledger.times import parse_time, to_utc

ID = "event_conversion_id"
DATE = "event_conversion_date"

Conversion = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# ASP.NET counts from the epoch in UTC. An offset after the digits only names the server's zone.
_MILLISECONDS = re.compile(r"(?:/Date\()?(\d{11,14})(?:[+-]\d{4})?(?:\)/)?", re.ASCII)
_FLAGS = {"true": True, "false": False, "": False}


def flag(conversion: Conversion, name: str) -> bool:
    meaning = _FLAGS.get(str(conversion.get(name) or "").lower())
    if meaning is None:
        raise Invalid(f"{name} is neither true nor false. Ask CAKE's support what it means.")
    return meaning


def id_of(conversion: Conversion) -> str:
    """Empty unless it is one that a postback could name."""
    given = text_at(conversion, ID)
    return given if given.isascii() and given.isalnum() and len(given) <= MAX_ID else ""


def moment(source: Source, conversion: Conversion, *path: str) -> tuple[datetime, TimestampTrust]:
    text = text_at(conversion, *path)
    field = path[-1]
    epoch = _MILLISECONDS.fullmatch(text)
    if epoch:
        return to_utc(_EPOCH + timedelta(milliseconds=int(epoch[1])), source.zone, field), TimestampTrust.EXACT
    return parse_time(text, field, source.zone, source.client.zone)


def wall_time(source: Source, conversion: Conversion) -> datetime | None:
    """The conversion's time on the instance's clock, which the reports filter by. None if it cannot be read."""
    try:
        return moment(source, conversion, DATE)[0].astimezone(source.zone).replace(tzinfo=None)
    except Invalid:
        return None


Amount = Literal["order_total", "received"]

_DISPOSITION = "current_disposition"
_STATUSES = {"approved": Status.PAID, "returned": Status.PAID, "pending": Status.PENDING, "rejected": Status.DECLINED}


class CakeOptions(Options):
    amount: Amount = "order_total"
    """What a conversion is worth: the shopper's spend, or the instance's revenue from the advertiser."""


def outcomes_of(source: Source, conversion: Conversion, worth: Amount, currencies: Mapping[str, str]) -> list[Outcome]:
    name = id_of(conversion)
    if not name:
        return [Rejected(f"CAKE listed a conversion without a usable {ID}. Ask its support why.")]
    try:
        sale = _unvalued_sale(source, conversion)
        amount = _amount(conversion, worth)
        is_returned = flag(conversion, "returned") or _disposition(conversion) == "returned"
        # An excluded or returned conversion nets to nothing, whatever its amount.
        if sale.status is Status.PAID and not is_returned and (cause := _why_worthless(amount, worth)):
            # A failure alone would leave the stored sale counting, perhaps by the other amount.
            excluded = replace(sale, status=Status.UNRECOGNIZED)
            return [Accepted((excluded,)), Rejected(cause, order_id=name, record_id=name)]
        if amount is not None:
            sale = replace(sale, net_value=max(amount, ZERO), currency=_currency(conversion, worth, currencies))
        return [Accepted(_state(source, conversion, sale, is_returned))]
    except Invalid as error:
        return [Rejected(str(error), order_id=name, record_id=name)]


def _state(source: Source, conversion: Conversion, sale: LedgerRow, is_returned: bool) -> RecordVersion:
    if not sale.net_value:
        return (replace(sale, gap="refund_without_amount" if is_returned else "zero_amount"),)
    refund = (sale.net_value, _returned_at(source, conversion)) if is_returned else rows.NO_MARK
    return sale, *rows.marked_reversals(sale, sale.net_value, rows.NO_MARK, refund)


def _unvalued_sale(source: Source, conversion: Conversion) -> LedgerRow:
    name = id_of(conversion)
    (at, trust) = moment(source, conversion, DATE)
    return replace(
        rows.blank(source, name, name),
        order_name=rows.text(text_at(conversion, "transaction_id")),
        listed_at=at,
        transaction_type=rows.text(text_at(conversion, "event_info", "event_name")),
        status=_status(conversion),
        explicit_class=TransactionClass.INITIAL_SALE,
        product_id=rows.text(text_at(conversion, "site_offer", "site_offer_id")),
        product_name=rows.text(text_at(conversion, "site_offer", "site_offer_name")),
        source_payload=_payload(conversion),
        **rows.timed(at, DATE, trust),
    )


def _disposition(conversion: Conversion) -> str:
    return text_at(conversion, _DISPOSITION, "disposition_type", "disposition_type_name").lower()


def _status(conversion: Conversion) -> Status:
    if flag(conversion, "test"):
        return Status.TEST
    if conversion.get(_DISPOSITION) is None:
        return Status.PAID
    return _STATUSES.get(_disposition(conversion), Status.UNRECOGNIZED)


def _amount(conversion: Conversion, worth: Amount) -> Decimal | None:
    if text_at(conversion, worth):
        raise Invalid(f"{worth} is not an amount with a currency. Ask CAKE's support why.")
    text = text_at(conversion, worth, "amount")
    return parse_amount(text, worth) if text else None


def _why_worthless(amount: Decimal | None, worth: Amount) -> str | None:
    if amount is None:
        other = "received" if worth == "order_total" else "order_total"
        return (
            f"The conversion has no {worth}, so it is not counted. Give it one in CAKE, or set the option amount "
            f"to {other} to value every conversion by that. Then pull its day again."
        )
    if amount < 0:
        return f"{worth} is below zero, which no sale is. Correct it in CAKE, or mark the conversion returned."
    return None


def _currency(conversion: Conversion, worth: Amount, currencies: Mapping[str, str]) -> str:
    code = currencies.get(text_at(conversion, worth, "currency_id"))
    if not code:
        raise Invalid(f"The currency_id of {worth} is not among CAKE's currencies. Check them in CAKE, and retry.")
    return parse_currency(code)


def _returned_at(source: Source, conversion: Conversion) -> dict[str, Any]:
    """Never `last_updated`: any later edit would move the refund to another day."""
    if _disposition(conversion) != "returned" or not text_at(conversion, _DISPOSITION, "disposition_date"):
        return {}
    try:
        at, trust = moment(source, conversion, _DISPOSITION, "disposition_date")
    except Invalid:
        return {"gap": "unreadable_reversal_date"}
    return rows.timed(at, "disposition_date", trust)


def _payload(conversion: Conversion) -> str:
    """Sub ids are left out, since affiliates put anything in them."""
    paths = {
        f"{part}_id": (part, f"{part}_id") for part in ("source_affiliate", "brand_advertiser", "campaign", "creative")
    }
    for money in ("order_total", "received", "paid"):
        paths |= {money: (money, "amount"), f"{money}_currency_id": (money, "currency_id")}
    facts = {name: rows.text(text_at(conversion, *path)) for name, path in paths.items()}
    return rows.payload(**facts, disposition=rows.text(_disposition(conversion)), returned=flag(conversion, "returned"))
