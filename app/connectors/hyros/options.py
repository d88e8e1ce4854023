"""Which of HYROS's credit a connector serves."""

from typing import Literal

from app.connectors.base.contract import SalesOptions
from app.ledger.accounts import Connector


class HyrosOptions(SalesOptions):
    attribution: bool = True
    """Whether pulls read the attribution."""
    model: Literal["last_click", "first_click", "scientific"] = "last_click"
    source_configuration: Literal["all_sources", "only_paid", "prioritize_organic", "prioritize_paid"] = "all_sources"
    revenue: Literal["total_revenue", "revenue"] = "total_revenue"
    """`total_revenue` is `revenue` plus rebills."""

    @property
    def mode(self) -> str:
        return f"{self.source_configuration}, {self.revenue}"


def get_model_and_mode(connector: Connector) -> tuple[str, str] | None:
    options = HyrosOptions.model_validate(connector.options)
    return (options.model, options.mode) if options.attribution else None
