"""What the two paid reports share: the fields that name a row, the sums, and the fields at the top of a reply."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath
from app.ledger.money import ZERO, quantize_for_display, round_amount
from app.reports.common.envelope import Dated, build_dated_fields
from app.reports.common.scope import Scope
from app.reports.common.types import Unavailable
from app.reports.paid.query import Grain, PaidQuery
from app.reports.paid.stream_selection import Stream, StreamKind

NOT_REPORTED = Unavailable("The source does not report it for all of these days.")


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


def build_report_fields(scope: Scope, query: PaidQuery, stream: Stream) -> dict[str, Any]:
    return {
        **build_dated_fields(scope),
        "currency": scope.currency,
        "grain": query.grain,
        "filters": query.filters,
        "stream": stream.kind,
        "attribution": stream,
    }


def build_path_fields(path: AdPath, level: AdLevel) -> dict[str, Any]:
    own_id, name = path.get_id_and_name(level)
    fields = asdict(path) | {"id": own_id, "name": name}
    return {field: value or None for field, value in fields.items()}


def sum_money(amounts: Iterable[Decimal], currency: str) -> Decimal:
    return quantize_for_display(round_amount(sum(amounts, ZERO), "A total"), currency)


def sum_revenue(facts: Sequence[AdMetrics], currency: str) -> Decimal | None:
    """Sum the facts' revenue, or return None if any lacks it, since a part must not pass for the whole."""
    known = [fact.revenue for fact in facts if fact.revenue is not None]
    return sum_money(known, currency) if len(known) == len(facts) else None


def sum_purchases(facts: Sequence[AdMetrics]) -> int | float | None:
    """Sum the facts' purchases, or return None if any lacks them. Some vendors credit fractions of a purchase."""
    known = [fact.purchases for fact in facts if fact.purchases is not None]
    if len(known) < len(facts):
        return None
    total = round(sum(known, ZERO), 6)
    return int(total) if total == int(total) else float(total)


def sum_claims(
    facts: Sequence[AdMetrics] | Unavailable, currency: str, *, revenue: str, purchases: str
) -> dict[str, Any]:
    """Sum the revenue and the purchases that one source claims, under the given field names."""
    if isinstance(facts, Unavailable):
        return {revenue: facts, purchases: facts}
    sums = {revenue: sum_revenue(facts, currency), purchases: sum_purchases(facts)}
    return {name: NOT_REPORTED if value is None else value for name, value in sums.items()}
