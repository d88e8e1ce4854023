"""The upsell paths report: which offer follows which product, at each step."""

from decimal import Decimal
from typing import NamedTuple

from pydantic import BaseModel, Field

from app.ledger.money import quantize_for_display
from app.reports.checkouts.sql import build_source_sql
from app.reports.common.envelope import build_scoped_fields
from app.reports.common.groups import ALL_GROUPS, Grouped, compute_share, select_groups
from app.reports.common.scope import Scope
from app.reports.common.types import Money
from app.reports.health.report import ClientHealth, list_warnings
from app.store.clickhouse.client import Database


class UpsellPath(BaseModel):
    product: str | None = Field(description="The front-end product.")
    product_name: str | None
    product_checkouts: int = Field(description="All of that product's checkouts, upsold or not.")
    step: int = Field(description="1 for a checkout's first upsell.")
    upsell_product: str | None
    upsell_product_name: str | None
    checkouts: int
    share: float | None = Field(description="`checkouts` over `product_checkouts`.")
    revenue: Money
    reversals: Money = Field(description="The refunds and chargebacks that name these upsell lines.")


class UpsellPaths(Grouped):
    rows: list[UpsellPath] = Field(description="The product with the most checkouts first, and then by step.")


class _Path(NamedTuple):
    product: str | None
    product_name: str | None
    step: int
    upsell_product: str | None
    upsell_product_name: str | None
    checkouts: int
    revenue: Decimal
    reversals: Decimal


def build_upsell_paths(db: Database, scope: Scope, health: ClientHealth, page: slice = ALL_GROUPS) -> UpsellPaths:
    """Build the upsell paths report, in the scope's currency."""
    # Each checkout gets one more, empty, offer. Its step is 0, so that group counts all of a product's checkouts.
    sql = f"""
        SELECT product, max(product_name), ifNull(offer.1, 0) AS step, offer.2 AS upsell_product, max(offer.3),
            count(), sum(offer.4), sum(offer.5)
        FROM {build_source_sql(scope, ["product"], "product_name", "upsells")}
        ARRAY JOIN arrayResize(upsells, length(upsells) + 1) AS offer
        GROUP BY product, step, upsell_product ORDER BY product, step, count() DESC, upsell_product
    """
    found = select_groups(db, _Path, sql, **scope.parameters)
    front_ends = {path.product: path for path in found if not path.step}
    paths = sorted((path for path in found if path.step), key=lambda path: -front_ends[path.product].checkouts)
    return UpsellPaths(
        **build_scoped_fields(scope),
        rows=[_build_row(path, front_ends[path.product], scope.currency) for path in paths[page]],
        groups=len(paths),
        warnings=list_warnings(health, scope),
    )


def _build_row(path: _Path, front_end: _Path, currency: str) -> UpsellPath:
    shown = path._replace(
        product_name=front_end.product_name,
        revenue=quantize_for_display(path.revenue, currency),
        reversals=quantize_for_display(path.reversals, currency),
    )
    share = compute_share(path.checkouts, front_end.checkouts)
    return UpsellPath(**shown._asdict(), product_checkouts=front_end.checkouts, share=share)
