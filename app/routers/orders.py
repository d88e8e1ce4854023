"""The transaction model."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.reports.common.scope import scope_of
from app.reports.orders import report
from app.reports.orders.report import OrderFilters, Position
from app.reports.orders.schemas import Order
from app.routers.common.dependencies import TheClient, TheService
from app.routers.common.schemas import Page, Paging, from_cursor, to_cursor

router = APIRouter(prefix="/v1/clients/{client}/orders", tags=["Reports"])


class OrderQuery(OrderFilters, Paging):
    pass


@router.get("")
def list_orders(service: TheService, owner: TheClient, query: Annotated[OrderQuery, Query()]) -> Page[Order]:
    """Orders with their items, refunds and running totals. Filters narrow the list, never a customer's history."""
    after = from_cursor(query.cursor, Position) if query.cursor else None
    found = report.page(service.store, scope_of(service.store, owner, query), query, after, query.limit + 1)
    cursor = to_cursor(report.position(found[query.limit - 1])) if len(found) > query.limit else None
    return Page(items=found[: query.limit], next_cursor=cursor)
