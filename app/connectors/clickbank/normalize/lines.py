"""A transaction's lines, and what the buyer paid for each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from app.connectors.base.fields import MAX_ID, get_text
from app.connectors.clickbank.normalize.fields import Fields, get_objects, parse_number
from app.ledger.money import ZERO, allocate

_MAIN = ("ORIGINAL", "STANDARD")


class ReceiptLine(NamedTuple):
    id: str
    """The item's number, or empty if it has none. Unlike a position, it also matches a reversal of this line alone."""
    share: Decimal
    fields: Fields


def build_lines(txn: Fields, total: Decimal, currency: str) -> list[ReceiptLine]:
    """Share a total that is not negative among the lines, in an order that is the same for both feeds."""
    items = get_objects(txn, "lineItems") or get_objects(txn, "lineItemData") or [{}]
    items = sorted(items, key=lambda item: (get_text(item, "lineItemType") not in _MAIN, _get_item_number(item)))
    shares = allocate(total, _choose_weights(items, total), currency) if len(items) > 1 else [total]
    return list(map(ReceiptLine, _make_line_ids(items), shares, items))


def _get_item_number(item: Fields) -> str:
    return get_text(item, "itemNo").lower()[:MAX_ID]


def _make_line_ids(items: Sequence[Fields]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for item_no in map(_get_item_number, items):
        counts[item_no] += 1
        yield item_no if counts[item_no] == 1 else f"{item_no}#{counts[item_no]}"


def _choose_weights(items: Sequence[Fields], total: Decimal) -> list[Decimal]:
    if _is_in_all(items, "customerAmount"):
        return [_parse_magnitude(item, "customerAmount") for item in items]
    if _is_in_all(items, "productPrice"):
        readings = zip(*map(_list_possible_prices, items), strict=True)
        return list(min(readings, key=lambda weights: abs(sum(weights) - total)))
    # The seller's share is the last resort, since commissions differ from one product to the next.
    return [_parse_magnitude(item, "accountAmount") for item in items]


def _list_possible_prices(item: Fields) -> list[Decimal]:
    """List what a notification's line may be worth.

    Its price may be for a unit or the line, before or after discount.
    """
    price = _parse_magnitude(item, "productPrice")
    discount = _parse_magnitude(item, "productDiscount")
    units = _parse_magnitude(item, "quantity") or 1
    extras = _parse_magnitude(item, "taxAmount") + _parse_magnitude(item, "shippingAmount")
    prices = price * units - discount, (price - discount) * units, price * units, price - discount, price
    return [max(possible, ZERO) + extras for possible in prices]


def _is_in_all(items: Sequence[Fields], name: str) -> bool:
    return all(parse_number(item, name) is not None for item in items)


def _parse_magnitude(item: Fields, name: str) -> Decimal:
    return abs(parse_number(item, name) or ZERO)
