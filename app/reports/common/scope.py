"""Which rows a report covers. Every query starts from a scope, so none can forget its client."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import msgspec
from pydantic import BaseModel, ConfigDict, Field

from app.errors import Invalid
from app.ledger.accounts import Client, Connector, ConnectorAddress, Role
from app.ledger.aliases import CustomerAliases
from app.ledger.times import FIRST_YEAR, LAST_YEAR
from app.reports.common.types import Currency, Day
from app.store.clickhouse.client import TIME
from app.store.store import Store
from app.store.tables.sales import has_small_parts

IN_SCOPE = "client = {client:String} AND connector IN {connectors:Array(String)}"
ROWS = f"v_sales WHERE {IN_SCOPE}"
VERSIONS = f"marketing_sales WHERE {IN_SCOPE}"
"""Like `ROWS`, with replaced and removed versions too. It is cheap to read, and fit only for narrowing a search."""
IN_CURRENCY = "currency = {currency:String}"
REPORTABLE = "excluded_as IS NULL"
MEASURED = f"({REPORTABLE} OR excluded_as = 'withdrawn')"
"""The rows that the measures read. A dispute that was won moves no money, but still counts as a dispute."""
HAS_ORDER_NAME = "order_name IN ({order:String}, concat('#', {order:String}))"
"""The condition that a row's order has the name that `order` binds, which may leave out its #."""
IS_REVERSAL = "(is_refund OR is_chargeback)"


def build_local_day_sql(moment: str = "transaction_at", zone: str = "zone") -> str:
    """Build the SQL for the day on which a time falls. `zone` names the query parameter that holds the zone."""
    return f"toDate(toTimeZone({moment}, {{{zone}:String}}))"


class Dates(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    start: Day | None = Field(None, alias="from", description="The first day, in the client's zone.")
    end: Day | None = Field(None, alias="to", description="The last day, included.")


class DatesAndCurrency(Dates):
    currency: Currency | None = None


class Filters(DatesAndCurrency):
    connector: str | None = Field(None, description="One connector of any role. Default: all `revenue` ones.")


@dataclass(frozen=True)
class Scope:
    client: Client
    connectors: list[str]
    currency: str
    start: date | None
    end: date | None
    aliases: CustomerAliases
    has_small_parts: bool = False
    """The table has one large part and recent small ones, which makes `FINAL` slow."""
    chosen_from: Sequence[Connector] = ()
    """All of the client's connectors, if it was their roles that chose these."""

    @property
    def is_bounded(self) -> bool:
        return bool(self.start or self.end)

    def with_connectors(self, connectors: list[str]) -> "Scope":
        return replace(self, connectors=connectors)

    def rewind(self, moment: datetime) -> "Scope":
        """Build the scope that the same filters gave at an earlier moment, with the roles and the zone at that time."""
        counted = [connector.name for connector in self.chosen_from if connector.get_role_at(moment) is Role.REVENUE]
        client = msgspec.structs.replace(self.client, timezone=self.client.get_timezone_at(moment))
        return replace(self, client=client, connectors=counted if self.chosen_from else self.connectors)

    def build_range_sql(self, moment: str = "transaction_at", prefix: str = "") -> str:
        """Build the condition that a time is in the range. An undated row is only in a range without dates.

        `prefix` goes before the names of the bound values, in a query that has two scopes.
        """
        in_range = f"({moment} >= {{{prefix}start:{TIME}}} AND {moment} < {{{prefix}end:{TIME}}})"
        return in_range if self.is_bounded else "1"

    def build_range_or_undated_sql(self) -> str:
        """Build the condition that a row is in the range, or is undated and so could be."""
        return f"({self.build_range_sql()} OR transaction_at IS NULL)"

    def narrow_by_orders(self, condition: str) -> str:
        """Make a condition on an indexed time faster, for use at the top of a WHERE.

        FINAL reads every key that a matching granule spans, and the one granule of a small write can span them all.
        Selecting the order ids first adds about 50% to the cost of reading those orders, but avoids reading the whole
        ledger.
        """
        if not (self.has_small_parts and self.is_bounded):
            return condition
        return f"{condition} AND order_id IN (SELECT order_id FROM {VERSIONS} AND {condition})"

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "client": self.client.name,
            "connectors": self.connectors,
            "currency": self.currency,
            "zone": self.client.timezone,
            "start": self._find_midnight(self.start or date.min, days_later=0),
            "end": self._find_midnight(self.end or date.max, days_later=1),
            "first": _clamp_day(self.start or date.min),
            "last": _clamp_day(self.end or date.max),
        }

    def _find_midnight(self, day: date, days_later: int) -> datetime:
        day = _clamp_day(day) + timedelta(days_later)
        return datetime.combine(day, time(), self.client.zone).astimezone(UTC)


def _clamp_day(day: date) -> date:
    """Move a day into the years that ClickHouse can compare. Any day may be asked for."""
    return min(max(day, date(FIRST_YEAR - 1, 1, 1)), date(LAST_YEAR + 2, 1, 1))


def build_scope(store: Store, client: Client, filters: Dates) -> Scope:
    """Build the scope that the filters ask for. By default it covers the client's `revenue` connectors."""
    check_dates(filters)
    name = filters.connector if isinstance(filters, Filters) else None
    currency = filters.currency if isinstance(filters, DatesAndCurrency) else None
    chosen_from = []
    if name is None:
        chosen_from = store.accounts.list_connectors(client.name)
        connectors = [connector.name for connector in chosen_from if connector.role is Role.REVENUE]
    else:
        if store.accounts.get_connector(ConnectorAddress(client.name, name)).role is None:
            raise Invalid(f"{name} gives only attribution or metrics, and has no sales. Name another connector.")
        connectors = [name]
    return Scope(
        client=client,
        connectors=connectors,
        currency=currency or client.currency,
        start=filters.start,
        end=filters.end,
        aliases=CustomerAliases(store.keyring.identity_key, client.name),
        has_small_parts=has_small_parts(store.db, client.name),
        chosen_from=chosen_from,
    )


def check_dates(dates: Dates) -> None:
    if dates.start and dates.end and dates.start > dates.end:
        raise Invalid(f"from ({dates.start}) is after to ({dates.end}). Swap them.")
