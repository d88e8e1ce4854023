"""Reading connections to their end."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from msgspec import convert

from app.connectors.base.http import IncompleteListing
from app.connectors.base.pagination import CursorPage, paginate_by_cursor
from app.connectors.shopify.client import nodes, queries
from app.connectors.shopify.client.admin import AdminClient
from app.connectors.shopify.client.queries import Node, Page
from app.errors import Invalid

PAGE_SIZE = 50
MOST_LISTED = 25_000
"""Shopify pages and counts no further."""
SECOND = timedelta(seconds=1)
_MAX_PAGES = 100_000


def _list_nodes(fetch: Callable[[str | None], Page], page: Page | None = None) -> Iterator[Node]:
    """Yield the nodes of a connection from `page` on, or from its start."""
    first_page = _to_cursor_page(page or fetch(None))
    yield from paginate_by_cursor("Shopify", first_page, lambda cursor: _to_cursor_page(fetch(cursor)), _MAX_PAGES)


def list_connection(admin: AdminClient, query: str, **variables: Any) -> Iterator[Node]:
    return _list_nodes(
        lambda after: admin.query(query, queries.Listing, first=PAGE_SIZE, after=after, **variables).page
    )


def format_time(moment: datetime) -> str:
    return f"'{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"


def list_orders(admin: AdminClient, event: str, start: datetime, end: datetime) -> Iterator[Node]:
    """List the orders that were `created` or last `updated` from `start` until before `end`, in whole seconds."""
    search = f"{event}_at:>={format_time(start)} AND {event}_at:<{format_time(end)}"
    before = _count_orders(admin, search)
    if before >= MOST_LISTED:
        if end - start <= SECOND:
            raise IncompleteListing("More orders share one second than Shopify can list.")
        middle = start + (end - start) // SECOND // 2 * SECOND
        yield from list_orders(admin, event, start, middle)
        yield from list_orders(admin, event, middle, end)
        return

    seen: set[tuple[int, datetime]] = set()
    for node in list_connection(admin, queries.ORDERS, search=search, sort=f"{event.upper()}_AT"):
        key = _parse_id_and_time(node, event)
        _, at = key
        # Shopify ignores a filter that it does not know. An order may have changed again since it was indexed.
        if at < start or (event == "created" and at >= end):
            raise IncompleteListing("Shopify listed an order outside the range that was asked for.")
        if key in seen:
            raise IncompleteListing("Shopify listed an order twice.")
        seen.add(key)
        yield node
    if len(seen) != before:
        # Orders are made, changed and deleted while the pages are read.
        fewest, most = sorted((before, _count_orders(admin, search)))
        if len(seen) < fewest or (event == "created" and len(seen) > most):
            raise IncompleteListing(f"Shopify counts {before:,} orders in the range, and listed {len(seen):,}.")


def fetch_order(admin: AdminClient, order_id: str) -> Node | None:
    return admin.query(queries.ORDER, queries.One, id=f"gid://shopify/Order/{order_id}").node


def complete_order(admin: AdminClient, node: Node) -> Node:
    """Replace each of an order's connections by a list of all its nodes."""
    refunds = [_complete_connections(admin, refund, queries.MORE_OF_REFUND) for refund in node["refunds"]]
    return _complete_connections(admin, node, queries.MORE_OF_ORDER) | {"refunds": refunds}


def list_agreements(admin: AdminClient, order_gid: str) -> Iterator[Node]:
    """List an order's agreements, each with all of its sales."""

    def fetch_sales(position: int, after: str | None) -> Page:
        # An agreement cannot be asked for by its id, only by its place in the order.
        fetch = partial(_fetch_nested_page, admin, queries.AGREEMENTS, order_gid, salesAfter=after)
        return convert(list(_list_nodes(fetch))[position]["sales"], Page)

    for position, node in enumerate(_list_nodes(partial(_fetch_nested_page, admin, queries.AGREEMENTS, order_gid))):
        yield node | {"sales": list(_list_nodes(partial(fetch_sales, position), convert(node["sales"], Page)))}


def _complete_connections(admin: AdminClient, node: Node, more: dict[str, str]) -> Node:
    found = dict(node)
    for name, query in more.items():
        found[name] = list(
            _list_nodes(partial(_fetch_nested_page, admin, query, node["id"]), convert(node[name], Page))
        )
    return found


def _fetch_nested_page(admin: AdminClient, query: str, gid: str, after: str | None, **variables: Any) -> Page:
    parent = admin.query(query, queries.Nested, id=gid, first=PAGE_SIZE, after=after, **variables).parent
    if parent is None:
        raise IncompleteListing("An order went missing while it was being read.")
    return parent.page


def _parse_id_and_time(node: Node, event: str) -> tuple[int, datetime]:
    try:
        with nodes.reject_malformed("an order"):
            return nodes.parse_gid(node), convert(node[f"{event}At"], datetime).astimezone(UTC)
    except Invalid:
        raise IncompleteListing("Shopify listed an order without a readable id or time.") from None


def _count_orders(admin: AdminClient, search: str) -> int:
    counted = admin.query(queries.COUNT, queries.Counted, search=search, limit=MOST_LISTED).orders_count
    return counted.count if counted.precision == "EXACT" else MOST_LISTED


def _to_cursor_page(page: Page) -> CursorPage[Node]:
    return CursorPage(page.nodes, (page.page_info.end_cursor or "") if page.page_info.has_next_page else None)
