"""The transaction model."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from app.reports.common.scope import build_scope
from app.reports.orders import report
from app.reports.orders.report import OrderListFilters, OrderPosition
from app.reports.orders.schemas import Order
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.paging import Page, Paging, paginate_by_key

router = APIRouter(prefix="/v1/clients/{client}/orders", tags=["Reports"])


class OrderQuery(OrderListFilters, Paging):
    pass


@router.get("")
def list_orders(service: ServiceDep, client_account: ClientDep, query: Annotated[OrderQuery, Query()]) -> Page[Order]:
    """List orders with their items, refunds and running totals. Filters never narrow a customer's history."""
    scope = build_scope(service.store, client_account, query)
    read_after = partial(report.list_orders_page, service.store, scope, query)
    orders, cursor = paginate_by_key(query, OrderPosition, read_after, report.get_order_position)
    return Page(items=orders, next_cursor=cursor)
