"""A file of generic records, regrouped so that each order and customer is met once."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from app.connectors.contract import Outcome, Rejected, Source
from app.connectors.generic import totals
from app.connectors.generic.columns import AMOUNTS
from app.connectors.generic.orders import Numbered, Order
from app.connectors.generic.record import Reader
from app.errors import Invalid
from app.files import Sheet
from app.files.values.numbers import may_stand_for, sign_in_header
from app.ledger.identity import is_nobody

_A_TOTAL = "This line has no time or customer, and holds the sum of the others. If it is their total, delete it."


class Contents:
    """Raises `Invalid` for a file whose amounts would be misread."""

    def __init__(self, source: Source, sheet: Sheet, *, legacy: bool) -> None:
        _check_currency(sheet)
        fields = ["amount" if field in AMOUNTS else field for field in sheet.mapping]
        self._reader = Reader(source, fields, currency=sheet.currency, legacy=legacy)
        self._causes: dict[int, str] = {}
        self.broken = [Rejected(cause, number) for number, cause in sheet.broken]

        orders, ends = self._regrouped(sheet)
        if total := next((line for line in ends if totals.is_files_total(line, sheet)), None):
            order = orders[order_id := total[1][0].strip()]
            order.keep([line for line in order.lines if line[0] != total[0]])
            self.broken += [Rejected(_A_TOTAL, total[0])] if order_id else []
        identified = [order for order_id, order in orders.items() if order_id]
        if "amount" in sheet.mapping:
            totals.refuse_repeated(identified, sheet)
        for order in identified if "order_total" in sheet.mapping else ():
            totals.count_once(order, fields)

        self.orders = sorted(filter(attrgetter("count"), orders.values()), key=attrgetter("customer"))
        """Those of one customer stand together."""
        self.lines = len(self.broken) + sum(order.count for order in self.orders)
        self.skipped = sheet.skipped + sheet.count - self.lines

    def read(self, orders: Iterable[Order]) -> list[Outcome]:
        outcomes = [outcome for order in orders for outcome in self._reader.order(order.lines)]
        if not (causes := self._causes):
            return outcomes
        # The sheet knows better than the record why a cell could not be read.
        return [replace(o, cause=causes.get(o.line, o.cause)) if type(o) is Rejected else o for o in outcomes]

    def outcomes(self) -> Iterator[Outcome]:
        yield from self.broken
        for order in self.orders:
            yield from self.read([order])

    def _regrouped(self, sheet: Sheet) -> tuple[dict[str, Order], list[Numbered]]:
        """The orders by their ids, and the file's last and first lines."""
        orders: dict[str, Order] = {}
        ends: list[Numbered] = []
        who = [i for i, field in enumerate(sheet.mapping) if field in ("customer_id", "email")]
        for numbers, columns, faults in sheet.blocks():
            self._causes |= {number: next(iter(causes.values())) for number, causes in faults.items()}
            lines: list[Numbered] = list(zip(numbers, zip(*columns.values(), strict=True), strict=True))
            ends, start = [lines[-1], ends[-1] if ends else lines[0]], 0
            for written, run in groupby(columns["order_id"]):
                if not (order := orders.get(order_id := written.strip())):
                    first = lines[start][1]
                    customer = next((first[i].strip().lower() for i in who if not is_nobody(first[i])), "")
                    order = orders[order_id] = Order(customer, 0, bytearray())
                order.add(lines[start : (start := start + len(list(run)))])
        return orders, ends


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


def _check_currency(sheet: Sheet) -> None:
    for header in (sheet.mapping.get(field, "") for field in (*AMOUNTS, "unit_price")):
        sign = sign_in_header(header)
        if sign and "currency" not in sheet.mapping and not may_stand_for(sign, sheet.currency):
            raise Invalid(
                f"The column {header!r} is in {sign}, but would be read as {sheet.currency}. "
                "Name its currency with --currency."
            )
