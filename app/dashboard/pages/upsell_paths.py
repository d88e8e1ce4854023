"""The upsell paths page: each front-end product's checkouts, as they go from step to step."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from fastapi import Request, Response

from app.dashboard.page_context import PageContext, PageFilters, build_context, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router
from app.dashboard.sessions import PageClientDep, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.checkouts import build_key_cell
from app.dashboard.widgets.tables import Cell
from app.grouping import group_by_key
from app.ledger.models import TransactionClass
from app.ledger.money import ZERO
from app.reports.checkouts.paths import UpsellPath, build_upsell_paths
from app.reports.common.groups import compute_average
from app.reports.tables import UPSELL_PATHS
from app.routers.common.downloads import add_cursor, choose_page
from app.routers.common.paging import Paging

router = create_page_router()

_DRAWN_PRODUCTS = 8
_DRAWN_STEPS = 3
_DRAWN_OFFERS = 3
_FEWEST_TO_JUDGE = 30
"""A step that fewer checkouts came to is never called the best or the weakest."""


class PathsQuery(PageFilters, Paging):
    pass


class Step(NamedTuple):
    number: int
    arrived: int
    """The checkouts that got as far as the step before."""
    bought: int
    earned: Decimal
    """After reversals, for each checkout that arrived."""
    offers: list[dict[str, Cell]]
    href: str


class Flow(NamedTuple):
    product: Cell
    checkouts: Cell
    steps: list[Step]


@router.get("/upsell-paths")
def show_upsell_paths(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, PathsQuery)
    context = build_context(request, user, client_account, query)
    report = build_upsell_paths(context.store.db, context.scope, context.health)
    page = choose_page(query)
    listed = report.rows if query.csv else report.rows[page]
    table = tables.build_table("paths", UPSELL_PATHS, [_build_row(context, path) for path in listed])
    if query.csv:
        return tables.download([table], query.csv, context.name_download(query.csv))

    by_product = list(group_by_key((path.product, path) for path in report.rows).values())
    flows = [_build_flow(context, paths) for paths in by_product[:_DRAWN_PRODUCTS]]
    judged = [step for flow in flows for step in flow.steps if step.arrived >= _FEWEST_TO_JUDGE]
    judged.sort(key=lambda step: step.earned)
    return render(
        request,
        "upsell_paths",
        report=add_cursor(report, page),
        table=table,
        flows=flows,
        weakest=judged[0] if len(judged) > 1 else None,
        best=judged[-1] if len(judged) > 1 else None,
        fewest_to_judge=_FEWEST_TO_JUDGE,
    )


def _build_row(context: PageContext, path: UpsellPath) -> dict[str, Cell]:
    filters = {
        "checkout": f"product:{path.product or ''}",
        "upsell_sequence": path.step,
        "product": path.upsell_product or "",
    }
    links = context.links.with_filters(filters)
    sold = links.rows(transaction_class=TransactionClass.UPSELL)
    hrefs = dict.fromkeys(("checkouts", "share", "revenue"), sold)
    hrefs["reversals"] = links.rows(sale_class=TransactionClass.UPSELL)
    cells = tables.build_cells(UPSELL_PATHS, dict(path, currency=context.scope.currency), context.zone, **hrefs)
    front_end = build_key_cell("product", path.product, path.product_name)
    upsell = build_key_cell("product", path.upsell_product, path.upsell_product_name)
    cells["product_name"] = front_end.with_changes(note=None)
    cells["upsell_product_name"] = upsell.with_changes(note=None)
    return cells


def _build_flow(context: PageContext, paths: Sequence[UpsellPath]) -> Flow:
    first = paths[0]
    links = context.links.with_filters({"checkout": f"product:{first.product or ''}"})
    checkouts = tables.build_number_cell(
        first.product_checkouts, links.rows(transaction_class=TransactionClass.INITIAL_SALE)
    )

    steps = []
    arrived = first.product_checkouts
    by_step = group_by_key((path.step, path) for path in paths)
    for number, offers in islice(by_step.items(), _DRAWN_STEPS):
        bought = sum(offer.checkouts for offer in offers)
        net = sum((offer.revenue + offer.reversals for offer in offers), ZERO)
        earned = compute_average(net, arrived, context.scope.currency) or ZERO
        drawn = [_build_row(context, offer) for offer in offers[:_DRAWN_OFFERS]]
        steps.append(Step(number, arrived, bought, earned, drawn, links.rows(upsell_sequence=number)))
        arrived = bought
    return Flow(build_key_cell("product", first.product, first.product_name), checkouts, steps)
