"""A transaction's lines, and what the buyer paid for each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from app.connectors.base import rows
from app.connectors.base.decoding import text_at
from app.connectors.clickbank.normalize.fields import Fields, number, objects
from app.ledger.money import ZERO, allocate

_MAIN = ("ORIGINAL", "STANDARD")


class Line(NamedTuple):
    id: str
    """The item, by which a reversal finds the line even if it lists no other. Empty where none is named."""
    share: Decimal
    fields: Fields


def lines_of(txn: Fields, total: Decimal, currency: str) -> list[Line]:
    """Share of a total that is not negative, in an order that does not depend on the feed."""
    items = objects(txn, "lineItems") or objects(txn, "lineItemData") or [{}]
    items = sorted(items, key=lambda item: (text_at(item, "lineItemType") not in _MAIN, _item_no(item)))
    shares = allocate(total, _weights(items, total), currency) if len(items) > 1 else [total]
    return list(map(Line, _ids(items), shares, items))


def _item_no(item: Fields) -> str:
    return text_at(item, "itemNo").lower()[: rows.MAX_ID]


def _ids(items: Sequence[Fields]) -> Iterator[str]:
    met: Counter[str] = Counter()
    for item_no in map(_item_no, items):
        met[item_no] += 1
        yield item_no if met[item_no] == 1 else f"{item_no}#{met[item_no]}"


def _weights(items: Sequence[Fields], total: Decimal) -> list[Decimal]:
    if _all_have(items, "customerAmount"):
        return [_size(item, "customerAmount") for item in items]
    if _all_have(items, "productPrice"):
        readings = zip(*map(_readings, items), strict=True)
        return list(min(readings, key=lambda weights: abs(sum(weights) - total)))
    # The last resort, since commissions differ from one product to the next.
    return [_size(item, "accountAmount") for item in items]


def _readings(item: Fields) -> list[Decimal]:
    """A notification's price may be for a unit or for the line, and before or after its discount."""
    price = _size(item, "productPrice")
    discount = _size(item, "productDiscount")
    units = _size(item, "quantity") or 1
    extras = _size(item, "taxAmount") + _size(item, "shippingAmount")
    prices = price * units - discount, (price - discount) * units, price * units, price - discount, price
    return [max(one, ZERO) + extras for one in prices]


def _all_have(items: Sequence[Fields], name: str) -> bool:
    return all(number(item, name) is not None for item in items)


def _size(item: Fields, name: str) -> Decimal:
    return abs(number(item, name) or ZERO)
