"""Turning an order's properties into ledger rows, which add up to its `total_price`."""

from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.base.fields import parse_detail_amount
from app.connectors.converge.normalize.fields import get_members, parse_list, parse_number
from app.connectors.converge.options import ConvergeOptions
from app.connectors.shopify.normalize import zipify
from app.connectors.shopify.options import matches_any
from app.errors import Invalid
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import LedgerRow, TransactionClass
from app.ledger.money import ZERO, allocate, parse_currency

_KEPT = ("total_price", "total_tax", "total_shipping", "total_discount", "$sales_channel_type", "$is_new_customer")
_ORDER_FIELDS = (*_KEPT, "currency", "coupon", "$country_code", "items")
_ITEM_FIELDS = ("sku", "product_id", "name", "price", "quantity", "total_discount", "discount")


class _Item(NamedTuple):
    product_id: str | None = None
    name: str | None = None
    quantity: Decimal | None = None
    amount: Decimal | None = None
    """The line's price after its own discount."""


def build_order_version(
    source: IngestSource, record: LedgerRow, properties: object, sender: str | None
) -> RecordVersion:
    order = get_members(properties, _ORDER_FIELDS, nested=["items"])
    total = parse_number(order, "total_price")
    if total is None or total < 0:
        raise Invalid("total_price is missing or negative. Send the order with what the buyer paid.")
    is_tagged = matches_any(_get_tags(source, properties), zipify.TAGS)
    common = replace(
        record,
        is_rebill=order["$sales_channel_type"].lower() == "subscription_contract",
        currency=parse_currency(order["currency"] or record.currency),
        order_total=total,
        **rows.build_dimension_fields(coupon=order["coupon"], country=order["$country_code"]),
        source_payload=rows.encode_payload(
            source_id=sender, has_zipify_tag=is_tagged, **{name: rows.clean_text(order[name]) for name in _KEPT}
        ),
    )
    items = [_parse_item(given) for given in parse_list(order, "items")]
    if not items or (len(items) > 1 and any(item.amount is None for item in items)):
        # Nothing says how the total divides.
        items = [_Item()]
    weights = [item.amount or ZERO for item in items]
    classes: list[TransactionClass | None] = [None] * len(items)
    if is_tagged:
        weights = weights if any(weights) else [Decimal(1), *weights[1:]]
        classes = _classify_tagged_lines(weights)
    shares = allocate(total, weights, common.currency)
    sales = [
        replace(
            common,
            txn_id=f"{record.record_id}:{position}",
            line_position=position,
            explicit_class=classes[position],
            net_value=share,
            product_id=item.product_id,
            product_name=item.name,
            quantity=item.quantity,
        )
        for position, (item, share) in enumerate(zip(items, shares, strict=True))
    ]
    if is_tagged and TransactionClass.UPSELL not in classes and not common.is_rebill:
        # Converge keeps an order as it first saw it, which may be before the upsell.
        sales[0] = replace(sales[0], gap="unmatched_edit")
    tax, shipping = (parse_detail_amount(order[name]) for name in ("total_tax", "total_shipping"))
    return tuple(rows.spread_parts(sales, tax, shipping))


def _classify_tagged_lines(weights: list[Decimal]) -> list[TransactionClass | None]:
    """Take the first paid line for the checkout, free lines for bonuses, and later paid lines for upsells."""
    checkout = next(i for i, weight in enumerate(weights) if weight)
    classes: list[TransactionClass | None] = [
        TransactionClass.UPSELL if weight else TransactionClass.INITIAL_COMPONENT for weight in weights
    ]
    classes[checkout] = None
    return classes


def _get_tags(source: IngestSource, properties: object) -> list[str]:
    name = ConvergeOptions.model_validate(source.connector.options).tags_property
    given = properties.get(name) if isinstance(properties, dict) else None
    parts = given if isinstance(given, list) else [given]
    return [tag.strip() for part in parts for tag in str(part).split(",")]


def _parse_item(given: object) -> _Item:
    item = get_members(given, _ITEM_FIELDS)
    price = parse_number(item, "price")
    quantity = parse_number(item, "quantity")
    discount = abs(parse_number(item, "total_discount") or parse_number(item, "discount") or ZERO)
    units = 1 if quantity is None else quantity
    amount = None if price is None else max(price * units - discount, ZERO)
    return _Item(rows.clean_text(item["sku"] or item["product_id"]), rows.clean_text(item["name"]), quantity, amount)
