"""Building the parts of a ledger row that are the same for every vendor."""

from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from app.connectors.base.contract import IngestSource
from app.connectors.base.fields import MAX_ID
from app.grouping import group_by_key
from app.ledger.identity import Identity, hash_emails, redact_contacts, redact_emails
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import WHOLE_ORDER, LedgerRow, TimestampTrust
from app.ledger.money import ZERO, allocate
from app.ledger.times import parse_time

MAX_TEXT = 4_096

ReversalMarker = tuple[Decimal, dict[str, Any]]
"""The amount that a sale is marked as reversed by, and the time fields of the reversal. Empty means the sale's."""
_CARD_BRANDS = {
    "master": "mastercard",
    "mstr": "mastercard",
    "master card": "mastercard",
    "american express": "amex",
    "american_express": "amex",
    "disc": "discover",
    "dnrs": "diners",
    "maes": "maestro",
}
NO_REVERSAL: ReversalMarker = ZERO, {}


def build_base_row(source: IngestSource, order_id: str, record_id: str) -> LedgerRow:
    """Build a row that holds only its record's ids and its delivery, for `replace` to fill in."""
    order_id = clean_id(source, order_id)
    record_id = clean_id(source, record_id)
    return LedgerRow(
        client=source.client.name,
        connector=source.connector.name,
        order_id=order_id,
        txn_id=record_id,
        record_id=record_id,
        feed=source.feed,
        delivery_id=source.delivery_id,
        received_at=source.received_at,
        net_value=ZERO,
        currency=source.client.currency,
    )


def clean_id(source: IngestSource, its_id: str) -> str:
    """Replace any email in an id by its hash. Some merchants number their orders by the buyer's address."""
    return hash_emails(source.identity_key, source.client.name, its_id)


def build_removal(record: LedgerRow) -> RecordVersion:
    """Build the version that removes a record. Its update time is its trigger time."""
    moment = record.triggered_at or record.received_at
    marker = f"removed:{record.record_id}"
    return (msgspec.structs.replace(record, txn_id=marker, removed=True, source_updated_at=moment),)


def derive_reversals(
    sale: LedgerRow, charged: Decimal, chargeback: ReversalMarker, refund: ReversalMarker = NO_REVERSAL
) -> list[LedgerRow]:
    """Derive the reversals of a sale that the vendor only marks.

    Together they never exceed `charged`, and the chargeback counts first.
    """
    found = []
    for kind, (amount, when) in (("chargeback", chargeback), ("refund", refund)):
        taken = min(abs(amount), charged)
        if taken:
            charged -= taken
            found.append(build_reversal(sale, kind, taken, txn_id=f"{kind}:{sale.txn_id}", **when))
    return found


def build_reversal(sale: LedgerRow, kind: str, amount: Decimal, **fields: Any) -> LedgerRow:
    """Build a refund or a chargeback of some of a sale's money. `fields` gives its `txn_id` and its time."""
    return msgspec.structs.replace(
        sale,
        is_chargeback=kind == "chargeback",
        is_refund=kind == "refund",
        is_rebill=False,
        explicit_class=None,
        parent_order_id=sale.order_id,
        parent_txn_id=sale.txn_id,
        net_value=-amount,
        # A partial amount does not say which of the units it is for.
        quantity=sale.quantity if amount == sale.net_value else None,
        tax=_negate(sale.tax) if amount == sale.net_value else None,
        shipping=_negate(sale.shipping) if amount == sale.net_value else None,
        **fields,
    )


def derive_undated_refund(lines: Sequence[LedgerRow], amount: Decimal) -> list[LedgerRow]:
    """Derive the refund that a sale says it has had, and that no record of a refund has dated yet."""
    if amount <= 0:
        return []
    refund = build_reversal(lines[0], "refund", amount, txn_id="refund:undated", gap="undated_refund", order_total=None)
    if len(lines) > 1:
        unknown = dict.fromkeys(("parent_txn_id", "product_id", "product_name", "quantity", "tax", "shipping"))
        refund = msgspec.structs.replace(refund, **unknown)
    return [msgspec.structs.replace(refund, awaiting_enrichment=False, source_payload="{}")]


def derive_line_reversals(
    lines: Sequence[LedgerRow], chargeback: ReversalMarker, refund: ReversalMarker = NO_REVERSAL
) -> list[LedgerRow]:
    """Derive the reversals of a sale of several lines. One of less than the whole does not say which line it is for."""
    total = sum((line.net_value for line in lines), ZERO)
    whole = lines[0] if len(lines) == 1 else msgspec.structs.replace(lines[0], net_value=total)
    reversals = derive_reversals(whole, abs(total), chargeback, refund)
    if len(lines) == 1:
        return reversals
    if len(reversals) == 1 and reversals[0].net_value == -total:
        return [row for line in lines for row in derive_reversals(line, line.net_value, chargeback, refund)]
    return [msgspec.structs.replace(row, parent_txn_id=None, product_id=None, product_name=None) for row in reversals]


def split_sale(whole: LedgerRow, weights: Sequence[Decimal], fields: Sequence[dict[str, Any]]) -> list[LedgerRow]:
    """Split a sale among its products, each with its own `fields`. The first keeps the id, which a refund names."""
    if len(fields) == 1:
        return [msgspec.structs.replace(whole, **fields[0])]
    shares = allocate(abs(whole.net_value), weights, whole.currency)
    return [
        msgspec.structs.replace(
            whole,
            txn_id=f"{whole.txn_id}:{position + 1}" if position else whole.txn_id,
            line_position=position,
            net_value=share if whole.net_value >= 0 else -share,
            order_total=whole.net_value,
            **own,
        )
        for position, (share, own) in enumerate(zip(shares, fields, strict=True))
    ]


def spread_parts(lines: Sequence[LedgerRow], tax: Decimal | None, shipping: Decimal | None) -> list[LedgerRow]:
    """Spread an order's tax and shipping over its rows as their amounts are, and with the same sign."""

    def spread(part: Decimal | None) -> Sequence[Decimal | None]:
        if part is None:
            return [None] * len(lines)
        weights = [abs(line.net_value) for line in lines]
        shares = (
            allocate(abs(part), weights, lines[0].currency) if part and len(lines) > 1 else [abs(part)] * len(lines)
        )
        return [_negate(share) if line.is_reversal else share for line, share in zip(lines, shares, strict=True)]

    parts = zip(lines, spread(tax), spread(shipping), strict=True)
    return [msgspec.structs.replace(line, tax=own_tax, shipping=own_shipping) for line, own_tax, own_shipping in parts]


def is_sale_line(row: LedgerRow) -> bool:
    """Tell whether a row is one of the lines that its order's own record sold."""
    return row.record_id == WHOLE_ORDER and not row.is_reversal


def map_orders(found: list[LedgerRow], change: Callable[[list[LedgerRow]], list[LedgerRow]]) -> list[LedgerRow]:
    """Replace the rows of each order by what `change` makes of them."""
    orders = group_by_key((row.order_id, row) for row in found)
    return [row for order in orders.values() for row in change(order)]


def _negate(amount: Decimal | None) -> Decimal | None:
    return amount and -amount


def build_dimension_fields(
    *,
    funnel: object = None,
    affiliate: object = None,
    coupon: object = None,
    country: object = None,
    card_brand: object = None,
    billing_cycle: object = None,
) -> dict[str, Any]:
    """Build a row's dimensions, spelt alike for every vendor. One that is blank or makes no sense is None."""
    place = _clean_dimension(country)
    brand = _clean_dimension(card_brand)
    cycle = str(billing_cycle)
    return {
        "funnel": _clean_dimension(funnel),
        "affiliate": _clean_dimension(affiliate),
        "coupon": _clean_dimension(coupon),
        "country": place.upper() if place and len(place) == 2 else place,
        "card_brand": brand and _CARD_BRANDS.get(brand.lower(), brand.lower()),
        "billing_cycle": int(cycle) if cycle.isascii() and cycle.isdecimal() and len(cycle) < 6 else None,
    }


def _clean_dimension(value: object) -> str | None:
    text = clean_label(value) if isinstance(value, str | int) else None
    return text and text[:MAX_ID]


def build_time_fields(at: datetime | None, field: str, trust: TimestampTrust = TimestampTrust.EXACT) -> dict[str, Any]:
    return {
        "transaction_at": at,
        "transaction_timestamp_source": field if at else None,
        "transaction_timestamp_trust": trust if at else None,
    }


def parse_time_fields(source: IngestSource, written: str | None, field: str) -> dict[str, Any]:
    """Build the time fields from an ISO 8601 time, or none if it is missing."""
    if not written:
        return {}
    at, trust = parse_time(written, field, source.zone, source.client.zone)
    return build_time_fields(at, field, trust)


def build_identity_fields(identity: Identity) -> dict[str, Any]:
    return {
        "customer_identity_sha": identity.sha,
        "customer_identity_source": identity.source,
        "email_sha": identity.email_sha,
    }


def clean_text(value: object) -> str | None:
    """Trim a vendor's free text, cut it to length and remove any emails."""
    return None if value is None else redact_emails(str(value).strip()[:MAX_TEXT]) or None


clean_label = lru_cache(maxsize=8192)(clean_text)
"""`clean_text` with a cache, for values that repeat over all of an account's sales, such as products."""


@lru_cache(maxsize=8192)
def clean_utm(value: str | None) -> str | None:
    """Clean a UTM value, and remove any phone numbers too."""
    kept = clean_text(value)
    return kept and redact_contacts(kept)


def encode_payload(**facts: Any) -> str:
    """Encode the source's facts. Each is chosen by name, so that a personal detail cannot slip in."""
    return msgspec.json.encode({name: fact for name, fact in facts.items() if fact is not None}).decode()
