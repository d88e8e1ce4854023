"""A file of generic records, regrouped so that each order and customer is met once."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter
from typing import IO, NamedTuple

import msgspec

from app.connectors.contract import Outcome, Rejected
from app.connectors.generic import columns
from app.connectors.generic.record import Reader
from app.connectors.tables import Cells, Table, open_table, too_large
from app.errors import Invalid
from app.ledger.identity import is_nobody

_LINES = msgspec.json.Decoder(tuple[int, list[str]])


class Layout(NamedTuple):
    table: Table
    positions: dict[str, int]

    @property
    def mapping(self) -> dict[str, str]:
        return {field: self.table.columns[i] for field, i in self.positions.items()}


def layout(file: IO[bytes], mapping: Mapping[str, str], limit: int) -> Layout:
    """Finds the file's columns, or says what is missing."""
    key = columns.folded(mapping.get("order_id", "order_id"))
    table = open_table(file, lambda column: columns.folded(column) == key, limit)
    positions = columns.match(table.columns, mapping)
    columns.require(positions, table.columns)
    return Layout(table, positions)


@dataclass(slots=True)
class Order:
    """An order's lines. Packed, they take a fifth of the memory of Python objects."""

    customer: str
    count: int
    packed: bytearray


class Contents(NamedTuple):
    orders: list[Order]
    """Those of one customer stand together."""
    broken: list[Rejected]

    @property
    def lines(self) -> int:
        return len(self.broken) + sum(order.count for order in self.orders)


def contents(layout: Layout, limit: int) -> Contents:
    orders: dict[str, Order] = {}
    broken: list[Rejected] = []
    who = [i for i, field in enumerate(layout.positions) if field in ("customer_id", "email")]
    pack, size = msgspec.json.Encoder().encode_lines, 0
    for order_id, run in groupby(layout.table.lines(list(layout.positions.values())), _order_of):
        while lines := list(islice(run, 1_000)):
            first = lines[0][1]
            if order_id is None or isinstance(first, Invalid):
                broken += [Rejected(str(cause), number) for number, cause in lines]
                continue
            if not (order := orders.get(order_id)):
                customer = next((first[i].strip().lower() for i in who if not is_nobody(first[i])), "")
                order = orders[order_id] = Order(customer, 0, bytearray())
            order.count += len(lines)
            order.packed += (packed := pack(lines))
            # Parquet stores a repeated value once, so its own size says little. Packing adds to text.
            if (size := size + len(packed)) > 2 * limit:
                raise too_large(limit)
    return Contents(sorted(orders.values(), key=attrgetter("customer")), broken)


def split(orders: Iterable[Order], lines: int) -> Iterator[list[Order]]:
    """Runs of about that many lines, each of whole customers."""
    run: list[Order] = []
    count = 0
    for order in orders:
        if count >= lines and not (order.customer and order.customer == run[-1].customer):
            yield run
            run, count = [], 0
        run.append(order)
        count += order.count
    if run:
        yield run


def read(orders: Iterable[Order], reader: Reader) -> list[Outcome]:
    return [outcome for order in orders for outcome in reader.order(_LINES.decode_lines(order.packed))]


def _order_of(line: tuple[int, Cells]) -> str | None:
    # order_id is the first of the fields.
    return None if isinstance(cells := line[1], Invalid) else cells[0].strip()
