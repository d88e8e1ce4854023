"""Shopify's admin orders export. Each order is read as its webhook would be, as far as the file shows it."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from msgspec.structs import replace

from app.connectors import rows
from app.connectors.contract import Accepted, FileKind, Outcome, Rejected, Source
from app.connectors.shopify.bodies import Allocation, Line, Order, Refund, Transaction
from app.connectors.shopify.export_lines import COLUMNS, Cells, Gathered, gathered
from app.connectors.shopify.orders import order_state
from app.errors import Invalid
from app.files import Sheet
from app.ledger.identity import identify_by_phone
from app.ledger.money import ZERO, parse_number, rounded
from app.ledger.records import State
from app.ledger.refunded_so_far import REFUNDED_SO_FAR
from app.ledger.row import WHOLE_ORDER, Detail, Row, Status, Trust
from app.ledger.times import parse_time

_AGAIN = "Export the orders again, and import the file before a spreadsheet saves it."
_OF_THE_ORDER = ("financial_status", "currency", "total", "refunded_amount", "outstanding_balance")


def read(source: Source, sheet: Sheet) -> Iterator[Outcome]:
    # Under its name alone, an order would count again when it came by webhook or pull.
    if "id" not in sheet.mapping:
        raise Invalid(f"This Shopify export has no Id column, which ties an order to the store's own. {_AGAIN}")
    for order in gathered(sheet):
        try:
            states = _states(source, order, sheet.currency)
        except Invalid as error:
            yield Rejected(str(error), order.number, order.id, order.id and WHOLE_ORDER)
        else:
            yield from (Accepted(state, order.number) for state in states)


def _states(source: Source, found: Gathered, usual_currency: str) -> list[State]:
    lines = _in_order(found)
    created_at, trust = _time(source, lines[0], "created_at")
    order = replace(
        _order(int(found.id), lines, usual_currency),
        created_at=created_at,
        cancelled_at=_time(source, lines[0], "cancelled_at")[0],
    )
    refunded = sum((attempt.amount for refund in order.refunds for attempt in refund.transactions), ZERO)
    state = order_state(source, rows.blank(source, found.id, WHOLE_ORDER), _mark_uncollected(order))
    sales = [_as_exported(row, order, trust) for row in state]
    if not sales[0].customer_identity_sha:
        buyer = rows.belonging_to(identify_by_phone(source.identity_key, lines[0].get("phone", "")))
        sales = [replace(row, **buyer) for row in sales]
    if refunded:
        return [tuple(sales), (_refund(source, sales[0], refunded, trust),)]
    if order.financial_status in ("refunded", "partially_refunded") and order.total_price:
        sales[0] = replace(sales[0], gap="refund_without_amount")
    return [tuple(sales)]


def _mark_uncollected(order: Order) -> Order:
    """Mark a paid order as partly paid if it has a balance: Total keeps the lines that an edit removed.

    An order made through the API is paid outside Shopify, and has its whole total as its balance.
    """
    has_balance = 0 < (order.total_outstanding or ZERO) < order.total_price
    return (
        replace(order, financial_status="partially_paid") if order.financial_status == "paid" and has_balance else order
    )


def _in_order(found: Gathered) -> list[Cells]:
    """The order's lines. The one that has its totals was exported first."""
    if found.fault:
        raise Invalid(found.fault)
    if "name" not in found.lines[0]:
        raise Invalid(f"Name is blank, so the line belongs to no order. {_AGAIN}")
    heads = [cells for cells in found.lines if "total" in cells]
    if not heads:
        raise Invalid(f"No line of this order has its Total. {_AGAIN}")
    if len({tuple(map(cells.get, _OF_THE_ORDER)) for cells in heads}) > 1:
        raise Invalid("This order is in the file twice, with different figures. Import each export on its own.")
    if not found.id:
        raise Invalid(f"The order has no Id of its own, or a spreadsheet has rounded it, as in 5.5E+12. {_AGAIN}")
    lines = heads + [cells for cells in found.lines if "total" not in cells]
    # Exports that overlap, pasted into one sheet, repeat whole orders.
    return list({tuple(cells.items()): cells for cells in lines}.values()) if len(heads) > 1 else lines


def _order(order_id: int, lines: list[Cells], usual_currency: str) -> Order:
    head = lines[0]
    status = "_".join(head.get("financial_status", "").lower().split())
    if status == "partially_paid" and "outstanding_balance" not in head:
        raise Invalid(f"The order is partly paid, and has no Outstanding Balance to show how much. {_AGAIN}")
    refunded = Transaction("refund", "success", abs(_number(head, "refunded_amount")))
    return Order(
        id=order_id,
        name=head["name"],
        email=head.get("email"),
        financial_status=status or None,
        source_name=head.get("source"),
        tags=head.get("tags"),
        test="bogus gateway" in head.get("payment_method", "").lower(),
        currency=head.get("currency", usual_currency),
        total_price=_number(head, "total"),
        total_outstanding=_number(head, "outstanding_balance"),
        line_items=[_line(position, cells) for position, cells in enumerate(lines)],
        refunds=[Refund(0, transactions=[refunded])] if refunded.amount else [],
    )


def _line(position: int, cells: Cells) -> Line:
    quantity = _number(cells, "quantity")
    if not {"price", "quantity"} <= cells.keys() or quantity < 0 or quantity % 1:
        raise Invalid(f"A line of this order lacks its price, or a whole quantity. {_AGAIN}")
    return Line(
        id=position,
        sku=cells.get("sku"),
        title=cells.get("product"),
        price=_number(cells, "price"),
        quantity=int(quantity),
        discount_allocations=[Allocation(abs(_number(cells, "discount")))],
    )


def _as_exported(row: Row, order: Order, trust: Trust | None) -> Row:
    is_never_owed = order.financial_status == "paid" and row.status is Status.PENDING
    return replace(
        row,
        txn_id=f"export:{row.txn_id}",
        transaction_type=rows.text(order.financial_status),
        status=Status.VOIDED if is_never_owed else row.status,
        detail=Detail.THIN,
        # A bare date may be of another day than the one on which a pull would look for the order.
        listed_at=row.listed_at if trust is Trust.EXACT else None,
        transaction_timestamp_trust=row.transaction_timestamp_trust if trust is Trust.EXACT else trust,
        source_payload=rows.payload(
            financial_status=rows.text(order.financial_status),
            source_name=rows.text(order.source_name),
            cancelled_at=order.cancelled_at,
            total_price=order.total_price,
            total_outstanding=order.total_outstanding,
        ),
    )


def _refund(source: Source, sale: Row, amount: Decimal, trust: Trust | None) -> Row:
    """A record of its own, so that it outlives a webhook of the order from before the refund."""
    return replace(
        rows.blank(source, sale.order_id, REFUNDED_SO_FAR),
        order_name=sale.order_name,
        detail=Detail.THIN,
        **rows.timed(sale.transaction_at, "created_at", trust or Trust.EXACT),
        transaction_type="refund",
        is_refund=True,
        parent_order_id=sale.order_id,
        net_value=-amount,
        currency=sale.currency,
        order_total=amount,
    )


def _number(cells: Cells, field: str) -> Decimal:
    return rounded(parse_number(cells[field], field), field) if field in cells else ZERO


def _time(source: Source, cells: Cells, field: str) -> tuple[datetime | None, Trust | None]:
    return parse_time(cells[field], field, source.zone, source.client.zone) if field in cells else (None, None)


ORDERS_EXPORT = FileKind("a Shopify orders export", COLUMNS, read)
