"""Reports with a row for each group, of which there may be thousands."""

from decimal import Decimal
from typing import Any, TypeVar

from pydantic import Field

from app.errors import TooLarge
from app.ledger.money import get_smallest_unit
from app.reports.common.envelope import Scoped
from app.store.clickhouse.client import Database

T = TypeVar("T")

MAX_GROUPS = 200_000
ALL_GROUPS = slice(None)
TIME_GROUPS = ("hour", "day", "week", "month")


class Grouped(Scoped):
    groups: int = Field(description="How many rows there are, on all pages.")
    next_cursor: str | None = None
    warnings: list[str]


def select_groups(db: Database, shape: type[T], sql: str, /, **parameters: Any) -> list[T]:
    """Run a query that has a row for each group, and refuse one with too many."""
    groups = db.select(shape, f"{sql} LIMIT {MAX_GROUPS + 1}", **parameters)
    if len(groups) > MAX_GROUPS:
        raise TooLarge(f"There are more than {MAX_GROUPS:,} groups. Choose fewer days, or group by something coarser.")
    return groups


def compute_average(amount: Decimal, count: int, currency: str) -> Decimal | None:
    return (amount / count).quantize(get_smallest_unit(currency)) if count else None


def compute_share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None
