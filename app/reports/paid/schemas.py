"""What the two paid reports share: a row's place, sums, and the head of a reply."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath
from app.ledger.money import ZERO, quantize_for_display, round_amount
from app.reports.common.envelope import Dated, dated
from app.reports.common.scope import Scope
from app.reports.paid.query import Grain, PaidQuery
from app.reports.paid.stream_selection import Stream, StreamKind

NOT_REPORTED = "The source does not report it for all of these days."


class Located(BaseModel):
    id: str | None = Field(description="At the report's grain.")
    name: str | None
    platform: str | None
    account_id: str | None
    account_name: str | None
    campaign_id: str | None
    campaign_name: str | None
    adset_id: str | None
    adset_name: str | None
    ad_id: str | None
    ad_name: str | None


class PaidReport(Dated):
    currency: str
    grain: Grain
    filters: dict[str, str]
    stream: StreamKind
    attribution: Stream
    rows_unavailable: str | None = Field(description="Why there are no rows at this grain.")
    warnings: list[str]


def heading(scope: Scope, query: PaidQuery, stream: Stream) -> dict[str, Any]:
    return {
        **dated(scope),
        "currency": scope.currency,
        "grain": query.grain,
        "filters": query.filters,
        "stream": stream.kind,
        "attribution": stream,
    }


def located(place: AdPath, level: AdLevel) -> dict[str, Any]:
    its_id, name = place.get_id_and_name(level)
    return {field: value or None for field, value in (asdict(place) | {"id": its_id, "name": name}).items()}


def money(amounts: Iterable[Decimal], currency: str) -> Decimal:
    return quantize_for_display(round_amount(sum(amounts, ZERO), "A total"), currency)


def revenue_of(facts: Sequence[AdMetrics], currency: str) -> Decimal | None:
    """None if any of them lacks it, since a part must not pass for the whole."""
    known = [fact.revenue for fact in facts if fact.revenue is not None]
    return money(known, currency) if len(known) == len(facts) else None


def purchases_of(facts: Sequence[AdMetrics]) -> int | float | None:
    """Some vendors share a purchase among ads."""
    known = [fact.purchases for fact in facts if fact.purchases is not None]
    total = round(sum(known, ZERO), 6)
    return None if len(known) < len(facts) else int(total) if total == int(total) else float(total)
