"""How far each connector's pulls have got, and what has stopped them."""

from datetime import date, datetime
from decimal import Decimal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from app.ledger.accounts import ConnectorAddress
from app.ledger.date_ranges import DateRange, merge_ranges
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.tables.jobs import PullKind


class SyncError(Struct, frozen=True):
    cause: str
    remedy: str
    is_refusal: bool
    is_fault: bool = False
    """It is not the vendor's doing."""


class HeldRemoval(Struct, frozen=True):
    """A removal that waits for a confirmation."""

    first: date
    last: date
    rows: int
    id: str = ""
    """The id of the set of its records. It is empty if an earlier release stored the hold."""
    amounts: dict[str, Decimal] = {}
    """The net revenue of its rows, by currency."""
    reasons: tuple[str, ...] = ()

    def describe(self) -> str:
        """Say what the vendor no longer lists, and why that was not taken for a deletion."""
        count = f"{self.rows:,} {'row' if self.rows == 1 else 'rows'}"
        days = f"on {self.first}" if self.first == self.last else f"from {self.first} to {self.last}"
        amounts = " and ".join(f"{amount:,f} {currency}" for currency, amount in self.amounts.items())
        worth = f", worth {amounts}" if amounts else ""
        return " ".join([f"The vendor no longer lists {count} {days}{worth}.", *self.reasons])


_STORED_NAMES = {
    "metrics_read_at": "figures_at",
    "metrics_from": "figures_from",
    "metrics_days": "figure_days",
    "metrics_tried_at": "figures_tried_at",
    "metrics_options": "figures_under",
    "errors": "troubles",
}


class PullState(Struct, frozen=True, kw_only=True, rename=_STORED_NAMES):
    cursor: datetime | None = None
    """Every change up to this time is stored."""
    history_from: date | None = None
    """The earliest day that has been read."""
    history_to: date | None = None
    """The latest. Once there is a cursor, changes carry on from it."""
    sales_days: tuple[DateRange, ...] = ()
    """The days whose sales have been read. Use `list_sales_days`, which also understands older states."""
    history_resumes: date | None = None
    """The latest day of the first pull's history that is still to read."""
    has_history: bool = False
    history_is_cut: bool = False
    """The credentials did not see all of it."""
    started_at: datetime | None = None
    succeeded_at: datetime | None = None
    daily_at: datetime | None = None
    metrics_read_at: datetime | None = None
    """When the recent days' metrics were last read."""
    metrics_from: date | None = None
    metrics_days: tuple[DateRange, ...] = ()
    """The days whose metrics have been read. Use `list_metrics_days`, which also understands older states."""
    metrics_tried_at: datetime | None = None
    metrics_options: str = ""
    """A digest of the options that they were read under. Under others, the history is read again."""
    errors: dict[PullKind, SyncError] = {}
    hold: HeldRemoval | None = None
    wait_until: datetime | None = None
    """The vendor asked not to be called before this."""
    refused: tuple[str, datetime] | None = None
    """A digest of the access that the vendor refused, and when."""
    version: int = 0

    def list_sales_days(self, *added: DateRange) -> tuple[DateRange, ...]:
        """List the days whose sales have been read, with any that are added.

        A state from before the ranges were kept has only its earliest and latest day.
        """
        known = self.sales_days
        if not known and self.history_from and self.history_to:
            known = (DateRange(self.history_from, self.history_to),)
        return merge_ranges([*known, *added])

    def list_metrics_days(self, *added: DateRange) -> tuple[DateRange, ...]:
        """List the days whose metrics have been read under the present options, with any that are added."""
        known = self.metrics_days if self.metrics_from else ()
        last_read = self.metrics_read_at or self.metrics_tried_at
        if not known and self.metrics_from and last_read:
            known = (DateRange(self.metrics_from, max(self.metrics_from, last_read.date())),)
        return merge_ranges([*known, *added])


class PullStates:
    """Only the holder of a connector's pull lease changes its state."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def read_all(self) -> dict[ConnectorAddress, PullState]:
        sql = "SELECT client, connector, document FROM pull_states FINAL"
        found = self._db.cached_select("pull_states", tuple[str, str, str], sql)
        return {
            ConnectorAddress(client, name): msgspec.json.decode(text, type=PullState) for client, name, text in found
        }

    def get(self, address: ConnectorAddress) -> PullState:
        sql = f"SELECT document FROM pull_states FINAL WHERE {OF_CONNECTOR}"
        found = self._db.cached_select("pull_states", tuple[str], sql, **asdict(address))
        return msgspec.json.decode(found[0][0], type=PullState) if found else PullState()

    def save(self, address: ConnectorAddress, state: PullState) -> PullState:
        state = replace(state, version=state.version + 1)
        record = msgspec.json.encode(state).decode(), state.version
        self._db.insert("pull_states", ["document", "version"], [record], **asdict(address))
        return state
