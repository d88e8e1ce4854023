"""Totals that would be taken for sales: an order's on each of its lines, and the file's own without a label."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import islice

from app.connectors.generic.orders import Numbered, Order
from app.errors import Invalid
from app.files import Sheet
from app.files.columns import folded, map_option

_OF_A_LINE = re.compile(r"^amount$|line|item|^(unit)?price")
_ORDERS_LOOKED_AT = 2_000
_CENT = Decimal("0.01")

Cells = dict[str, str]


def refuse_repeated(orders: Iterable[Order], sheet: Sheet) -> None:
    """Raises if nearly every purchase of several lines has one amount on them all."""
    header = sheet.mapping["amount"]
    # Under such a header, two lines may well be alike, or two products cost the same.
    needs_proof = bool(_OF_A_LINE.search(folded(header)))
    repeated: list[Cells] = []
    proven: list[Cells] = []
    varied = 0
    for order in islice((order for order in orders if order.count > 1), _ORDERS_LOOKED_AT):
        for lines in _purchases(order, list(sheet.mapping)):
            if len({line["amount"] for line in lines}) > 1 or all(_is_sum_of_prices(one, [one]) for one in lines):
                varied += 1
            elif _is_sum_of_prices(lines[0], lines):
                proven.append(lines[0])
            elif _number(lines[0]["amount"]) and not (needs_proof and _are_alike(lines, sheet)):
                repeated.append(lines[0])
    repeated += proven
    if (proven or len({line["amount"] for line in repeated}) > needs_proof) and len(repeated) >= 9 * varied:
        has_prices = {"unit_price", "quantity"} <= sheet.mapping.keys()
        raise Invalid(
            f"The column {header!r} has the same amount on each line of an order, such as {repeated[0]['amount']}, "
            f"so it seems to be the order's total. Add {map_option('order_total', header)} to count it once, "
            f"{'--map amount= to use unit prices, ' if has_prices else ''}"
            f"or {map_option('line_amount', header)} if it is each line's own. Use that in place of any --map amount."
        )


def count_once(order: Order, fields: Sequence[str]) -> None:
    """Folds the lines that repeat an order's total, or leave it blank, into the first. That is of no one product."""
    amount, kept = fields.index("amount"), dict[tuple[str, ...], tuple[int, list[str]]]()
    for number, cells in order.lines:
        key = tuple(cell for field, cell in zip(fields, cells, strict=True) if field in ("amount", "type", "status"))
        first = kept.get(key) if cells[amount] else next(iter(kept.values()), None)
        if first is None:
            kept[key] = number, cells
            continue
        for i, field in enumerate(fields):
            if field in ("product_id", "product_name", "quantity", "unit_price"):
                first[1][i] = ""
    order.keep(list(kept.values()))


def is_files_total(line: Numbered, sheet: Sheet) -> bool:
    """Whether a line says nothing of who or when, and holds the sum of all the others."""
    cells = {field: cell.strip() for field, cell in zip(sheet.mapping, line[1], strict=True)}
    telling = [cells[field] for field in ("transaction_at", "customer_id", "email") if field in cells]
    if any(telling) or (cells["order_id"] and not (telling and sheet.count > 2)):
        return False
    field = next(field for field in ("amount", "line_amount", "order_total", "quantity") if field in cells)
    total = sum(_number(cell) for _, columns, _ in sheet.blocks() for cell in columns[field])
    return bool(own := _number(cells[field])) and abs(total - 2 * own) < _CENT


def _purchases(order: Order, fields: Sequence[str]) -> list[list[Cells]]:
    """The order's lines with amounts that share a type, a status and a time, where there are several."""
    groups: dict[tuple[object, ...], dict[object, Cells]] = {}
    for number, cells in order.lines:
        line = dict(zip(fields, map(str.strip, cells), strict=True))
        key = (line["amount"].startswith("-"), *map(line.get, ("type", "status", "transaction_at")))
        if line["amount"]:
            groups.setdefault(key, {})[line.get("txn_id") or number] = line
    return [list(lines.values()) for lines in groups.values() if len(lines) > 1]


def _are_alike(lines: list[Cells], sheet: Sheet) -> bool:
    if {"product_id", "product_name"}.isdisjoint(sheet.mapping):
        # What tells them apart may be in a column that is not read.
        return not sheet.unused
    return len({(line.get("product_id"), line.get("product_name")) for line in lines}) == 1


def _is_sum_of_prices(line: Cells, priced: list[Cells]) -> bool:
    price = sum(_number(one.get("unit_price", "")) * _number(one.get("quantity", "")) for one in priced)
    return bool(price) and abs(price - _number(line["amount"])) < _CENT


def _number(cell: str) -> Decimal:
    with suppress(InvalidOperation):
        return Decimal(cell)
    return Decimal(0)
