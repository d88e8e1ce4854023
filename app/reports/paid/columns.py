"""The columns of the paid-acquisition report. Each comes from one source, or is null with the reason."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from app.ledger.ad_metrics import AdMetrics
from app.reports.common.types import UNAVAILABLE, Money, with_reasons
from app.reports.paid.roas_guard import Doubts
from app.reports.paid.schemas import NOT_REPORTED, money, purchases_of, revenue_of


class Revenues(BaseModel):
    spend: Money | None
    total_revenue: Money | None = Field(description="What the ad platforms claim.")
    total_purchases: int | float | None
    total_roas: float | None
    crm_revenue: Money | None = Field(description="What the attribution stream credits to the paid hierarchy.")
    crm_purchases: int | float | None
    crm_roas: float | None
    commerce_initial_revenue: Money | None = Field(description="What the ledger took, from every channel.")
    commerce_upsell_revenue: Money | None
    commerce_roas: float | None = Field(description="Initial and upsell revenue together, over spend.")
    unavailable: dict[str, str] = Field(description=UNAVAILABLE)


class Commerce(NamedTuple):
    initial: Decimal
    upsell: Decimal


def revenues(
    ads: Sequence[AdMetrics] | str,
    credit: Sequence[AdMetrics] | str,
    commerce: Commerce | str,
    currency: str,
    doubts: Doubts,
) -> dict[str, Any]:
    """In place of a source, text says why it has nothing."""
    columns: dict[str, Any] = {
        "spend": ads if isinstance(ads, str) else money((fact.spend for fact in ads), currency),
        **_claimed("total", ads, currency),
        **_claimed("crm", credit, currency),
        "commerce_initial_revenue": commerce if isinstance(commerce, str) else commerce.initial,
        "commerce_upsell_revenue": commerce if isinstance(commerce, str) else commerce.upsell,
    }
    spend = columns["spend"]
    crm_spend, commerce_spend = (doubt if doubt and not isinstance(spend, str) else spend for doubt in doubts)
    columns |= {
        "total_roas": _return_on(spend, columns["total_revenue"]),
        "crm_roas": _return_on(crm_spend, columns["crm_revenue"]),
        "commerce_roas": _return_on(
            commerce_spend, commerce if isinstance(commerce, str) else sum(commerce, Decimal(0))
        ),
    }
    return with_reasons(columns)


def _claimed(prefix: str, facts: Sequence[AdMetrics] | str, currency: str) -> dict[str, Any]:
    values = (facts, facts) if isinstance(facts, str) else (revenue_of(facts, currency), purchases_of(facts))
    names = f"{prefix}_revenue", f"{prefix}_purchases"
    return {name: NOT_REPORTED if value is None else value for name, value in zip(names, values, strict=True)}


def _return_on(spend: Decimal | str, revenue: Decimal | str) -> float | str:
    if isinstance(revenue, str):
        return revenue
    if isinstance(spend, str):
        return spend
    return float(round(revenue / spend, 4)) if spend else "Nothing was spent."
