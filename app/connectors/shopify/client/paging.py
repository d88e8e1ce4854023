"""Reading connections to their end."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from msgspec import convert

from app.connectors.base.http import Incomplete
from app.connectors.shopify.client import nodes, queries
from app.connectors.shopify.client.admin import Admin
from app.connectors.shopify.client.queries import Node, Page
from app.errors import Invalid

PAGE = 50
MOST_LISTED = 25_000
"""Shopify pages and counts no further."""
SECOND = timedelta(seconds=1)


def every(fetch: Callable[[str | None], Page], page: Page | None = None) -> Iterator[Node]:
    """The nodes from `page` on, or from the start."""
    page = page or fetch(None)
    cursors: set[str | None] = {None}
    while True:
        yield from page.nodes
        if not page.page_info.has_next_page:
            return
        cursor = page.page_info.end_cursor
        if cursor in cursors:
            raise Incomplete("Shopify sent the same page twice.")
        cursors.add(cursor)
        page = fetch(cursor)


def listed(admin: Admin, query: str, **variables: Any) -> Iterator[Node]:
    return every(lambda after: admin.ask(query, queries.Listing, first=PAGE, after=after, **variables).page)


def stamp(moment: datetime) -> str:
    return f"'{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"


def orders(admin: Admin, event: str, start: datetime, end: datetime) -> Iterator[Node]:
    """The orders last `created` or `updated` from `start` until before `end`, both in whole seconds."""
    search = f"{event}_at:>={stamp(start)} AND {event}_at:<{stamp(end)}"
    before = _count(admin, search)
    if before >= MOST_LISTED:
        if end - start <= SECOND:
            raise Incomplete("More orders share one second than Shopify can list.")
        middle = start + (end - start) // SECOND // 2 * SECOND
        yield from orders(admin, event, start, middle)
        yield from orders(admin, event, middle, end)
        return

    seen: set[tuple[int, datetime]] = set()
    for node in listed(admin, queries.ORDERS, search=search, sort=f"{event.upper()}_AT"):
        key = _, at = _place(node, event)
        # Shopify ignores a filter that it does not know. An order may have changed again since it was indexed.
        if at < start or (event == "created" and at >= end):
            raise Incomplete("Shopify listed an order outside the range that was asked for.")
        if key in seen:
            raise Incomplete("Shopify listed an order twice.")
        seen.add(key)
        yield node
    if len(seen) != before:
        # Orders are made, changed and deleted while the pages are read.
        fewest, most = sorted((before, _count(admin, search)))
        if len(seen) < fewest or (event == "created" and len(seen) > most):
            raise Incomplete(f"Shopify counts {before:,} orders in the range, and listed {len(seen):,}.")


def order(admin: Admin, order_id: str) -> Node | None:
    return admin.ask(queries.ORDER, queries.One, id=f"gid://shopify/Order/{order_id}").node


def whole_order(admin: Admin, node: Node) -> Node:
    """The order with each connection as a list of all its nodes."""
    refunds = [_whole(admin, refund, queries.MORE_OF_REFUND) for refund in node["refunds"]]
    return _whole(admin, node, queries.MORE_OF_ORDER) | {"refunds": refunds}


def agreements(admin: Admin, order_gid: str) -> Iterator[Node]:
    """Each with a list of all its sales."""

    def sales(position: int, after: str | None) -> Page:
        # An agreement cannot be asked for by its id, only by its place in the order.
        fetch = partial(_nested, admin, queries.AGREEMENTS, order_gid, salesAfter=after)
        return convert(list(every(fetch))[position]["sales"], Page)

    for position, node in enumerate(every(partial(_nested, admin, queries.AGREEMENTS, order_gid))):
        yield node | {"sales": list(every(partial(sales, position), convert(node["sales"], Page)))}


def _whole(admin: Admin, node: Node, more: dict[str, str]) -> Node:
    found = dict(node)
    for name, query in more.items():
        found[name] = list(every(partial(_nested, admin, query, node["id"]), convert(node[name], Page)))
    return found


def _nested(admin: Admin, query: str, gid: str, after: str | None, **variables: Any) -> Page:
    parent = admin.ask(query, queries.Nested, id=gid, first=PAGE, after=after, **variables).parent
    if parent is None:
        raise Incomplete("An order went missing while it was being read.")
    return parent.page


def _place(node: Node, event: str) -> tuple[int, datetime]:
    try:
        with nodes.reading("an order"):
            return nodes.number(node), convert(node[f"{event}At"], datetime).astimezone(UTC)
    except Invalid:
        raise Incomplete("Shopify listed an order without a readable id or time.") from None


def _count(admin: Admin, search: str) -> int:
    counted = admin.ask(queries.COUNT, queries.Counted, search=search, limit=MOST_LISTED).orders_count
    return counted.count if counted.precision == "EXACT" else MOST_LISTED
