"""URLs. A link keeps the filters of the page that it is on, unless it says otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

_PERIOD = ("from", "to", "period")


def build_url(path: str, query: Mapping[str, Any]) -> str:
    given = {name: "true" if value is True else value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


@dataclass(frozen=True)
class Links:
    client: str | None
    filters: Mapping[str, Any] = field(default_factory=dict)
    currency: str | None = None
    """The currency of the page's amounts, whether or not it was asked for."""

    def to(self, page: str = "", **changes: Any) -> str:
        return build_url(f"/clients/{self.client}/{page}".removesuffix("/"), {**self.filters, **changes})

    @property
    def period(self) -> dict[str, Any]:
        return {name: self.filters.get(name) for name in _PERIOD}

    def elsewhere(self, client: str | None = None) -> str:
        """Build the URL of another client, or of all, for the same period."""
        return build_url(f"/clients/{client}" if client else "/", self.period)

    def tab(self, page: str) -> str:
        """Build the URL of a tab. Cohorts and risk need months of history, so they start from all time."""
        if page in ("cohorts", "risk"):
            return self.to(page, **dict.fromkeys(_PERIOD))
        return self.to(page, connector=None) if page == "paid" else self.to(page)

    def rows(self, **changes: Any) -> str:
        """Build the URL of the rows that a measure counts."""
        return self.to("rows", **{"currency": self.currency, "reportable": True} | changes)

    def order(self, order_id: str, connector: str | None) -> str:
        return self.to("order", order_id=order_id, connector=connector)

    def with_filters(self, filters: Mapping[str, Any]) -> "Links":
        return replace(self, filters={**self.filters, **filters})
