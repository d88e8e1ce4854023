"""What a connector is given, and what it gives back. It knows nothing of storage or the queue."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from msgspec import Struct
from pydantic import BaseModel, ConfigDict

from app.connectors.http import Http
from app.ledger.accounts import Client, Connector, Secrets
from app.ledger.records import State
from app.ledger.row import Feed, Row

Headers = Mapping[str, str]
"""HTTP headers, by lower-case name, with the query string under `QUERY`."""
QUERY = ":query"


@dataclass(frozen=True)
class Source:
    """Where some records came from, and the settings under which to read them."""

    client: Client
    connector: Connector
    identity_key: bytes = field(repr=False)
    feed: Feed
    delivery_id: str
    received_at: datetime
    """For a pull, a moment before it asked."""
    usual_zone: str | None = None

    @property
    def zone(self) -> ZoneInfo:
        """The zone of times that carry no offset."""
        return ZoneInfo(self.connector.timezone or self.usual_zone or self.client.timezone)


class Accepted(Struct, frozen=True, gc=False):
    state: State
    line: int = 0

    @property
    def row(self) -> Row:
        """The state's first row, which names its record and its version."""
        return self.state[0]


class Rejected(Struct, frozen=True, gc=False):
    """A record that could not be read. `cause` never quotes a value that might be personal."""

    cause: str
    line: int = 0
    order_id: str = ""
    record_id: str = ""
    updated_at: datetime | None = None


class Reread(Struct, frozen=True, gc=False):
    """Asks for an order to be read from the vendor's API, however many tries that takes."""

    order_id: str


Outcome = Accepted | Rejected | Reread


class Days(Struct, frozen=True):
    """Whole days in the vendor's zone, both included."""

    first: date
    last: date

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def bounds(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        """The first instant, and the instant after the last, in UTC."""
        start, end = (datetime.combine(day, time(), zone) for day in (self.first, self.last + timedelta(1)))
        return start.astimezone(UTC), end.astimezone(UTC)


class Reach(NamedTuple):
    """Credentials that see only part of the past."""

    since: datetime
    remedy: str


class Api(Protocol):
    """How to ask one vendor. Each listing yields as it goes, and raises a `VendorError` unless it is whole.

    A record that cannot be read is `Rejected` with its `order_id`, which keeps its stored rows from removal.
    """

    def reach(self) -> Reach | None:
        """None if the credentials see everything."""

    def created(self, source: Source, days: Days) -> Iterable[Outcome]:
        """Every record whose `listed_at` is in those days. Stored ones that it lacks will be removed."""

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterable[Outcome]:
        """At least every record that was made or changed between those times."""

    def late(self, source: Source, since: datetime) -> Iterable[Outcome]:
        """Refunds, chargebacks and dispute outcomes on sales since then that `changed` may have missed."""

    def reread(self, source: Source, order_ids: Sequence[str]) -> Iterable[Outcome]:
        """Those orders' records. An order that is not found yields nothing, and is not taken for deleted."""


@dataclass(frozen=True)
class Pulling:
    origin: Callable[[Mapping[str, str]], str | None]
    """The API's scheme and host, or None if these credentials are not enough to pull with."""

    api: Callable[[Connector, Http], Api]
    needs: str
    """The credentials that a pull needs, in words."""

    per_minute: int | None = None
    history_days: int = 400
    subscribe: Callable[[Connector, Http, str], list[str]] | None = None
    """Registers the vendor's webhooks at an address, and returns their topics."""


class Options(BaseModel):
    """A connector's `options`. Each vendor that has any adds fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Vendor:
    verify: Callable[[Secrets, Headers, bytes], bool]
    """Whether a webhook is really the vendor's."""

    keep: Callable[[Headers], Headers | None]
    """The headers to store with a verified body, or None for a webhook that carries no money."""

    read: Callable[[Source, Headers, bytes], Iterable[Outcome]]
    """A stored delivery's records. Raises `Invalid` if the body as a whole makes no sense."""

    pulling: Pulling | None = None
    usual_zone: str | None = None
    options: type[Options] = Options
    credentials: frozenset[str] = frozenset()
    check_secrets: Callable[[Secrets], None] = lambda secrets: None
    """Raises `Invalid` for secrets that could never work."""
