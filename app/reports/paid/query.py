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
        return {name: value for name in FILTERS if (value := getattr(self, name))}

    @property
    def level(self) -> AdLevel | None:
        return AdLevel(self.grain) if self.grain in list(AdLevel) else None

    @property
    def needs_for_totals(self) -> frozenset[str]:
        """What a source must be able to tell apart."""
        return frozenset(self.filters)

    @property
    def needs_for_rows(self) -> frozenset[str]:
        return self.needs_for_totals | {self.grain} - {"client"}
