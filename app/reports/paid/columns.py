"""The columns of the paid-acquisition report. Each comes from one source, or is null with the reason."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from app.ledger.ad_metrics import AdMetrics
from app.reports.common.types import UNAVAILABLE_DESCRIPTION, Money, Unavailable, build_fields_with_reasons
from app.reports.paid.roas_guard import RoasBlockers
from app.reports.paid.schemas import sum_claims, sum_money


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
    unavailable: dict[str, str] = Field(description=UNAVAILABLE_DESCRIPTION)


class LedgerRevenue(NamedTuple):
    initial: Decimal
    upsell: Decimal


def build_revenues(
    ads: Sequence[AdMetrics] | Unavailable,
    credit: Sequence[AdMetrics] | Unavailable,
    commerce: LedgerRevenue | Unavailable,
    currency: str,
    blockers: RoasBlockers,
) -> dict[str, Any]:
    """Build the fields of `Revenues` from the three sources."""
    spend = ads if isinstance(ads, Unavailable) else sum_money((fact.spend for fact in ads), currency)
    initial, upsell = (commerce, commerce) if isinstance(commerce, Unavailable) else commerce
    ledger_revenue = commerce if isinstance(commerce, Unavailable) else commerce.initial + commerce.upsell
    columns: dict[str, Any] = {
        "spend": spend,
        **sum_claims(ads, currency, revenue="total_revenue", purchases="total_purchases"),
        **sum_claims(credit, currency, revenue="crm_revenue", purchases="crm_purchases"),
        "commerce_initial_revenue": initial,
        "commerce_upsell_revenue": upsell,
    }
    columns["total_roas"] = _compute_roas(spend, columns["total_revenue"], None)
    columns["crm_roas"] = _compute_roas(spend, columns["crm_revenue"], blockers.crm)
    columns["commerce_roas"] = _compute_roas(spend, ledger_revenue, blockers.commerce)
    return build_fields_with_reasons(columns)


def _compute_roas(
    spend: Decimal | Unavailable, revenue: Decimal | Unavailable, blocker: str | None
) -> float | Unavailable:
    if isinstance(revenue, Unavailable):
        return revenue
    if isinstance(spend, Unavailable):
        return spend
    if blocker:
        return Unavailable(blocker)
    return float(round(revenue / spend, 4)) if spend else Unavailable("Nothing was spent.")
