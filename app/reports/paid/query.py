"""The grain and the filters of a paid report."""

from typing import Annotated, Literal

from pydantic import Field

from app.ledger.ad_metrics import AdLevel
from app.reports.common.scope import DatesAndCurrency

Grain = Literal["client", "platform", "account", "campaign", "adset", "ad", "creative"]
IdOrName = Annotated[str | None, Field(min_length=1, max_length=1_024, description="An exact id or name.")]

FILTERS = ("platform", "account", "funnel", "campaign", "product", "adset", "ad", "creative")


class PaidQuery(DatesAndCurrency):
    grain: Grain = "client"
    platform: IdOrName = None
    account: IdOrName = None
    funnel: IdOrName = None
    campaign: IdOrName = None
    product: IdOrName = None
    adset: IdOrName = None
    ad: IdOrName = None
    creative: IdOrName = None

    @property
    def filters(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in FILTERS if getattr(self, name)}

    @property
    def level(self) -> AdLevel | None:
        return AdLevel(self.grain) if self.grain in list(AdLevel) else None

    @property
    def dimensions_for_totals(self) -> frozenset[str]:
        """The dimensions that a source must have to give the totals."""
        return frozenset(self.filters)

    @property
    def dimensions_for_rows(self) -> frozenset[str]:
        return (self.dimensions_for_totals | {self.grain}) - {"client"}
