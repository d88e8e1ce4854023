"""What a connector is given, and what it gives back. It knows nothing of storage or the queue."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import Struct
from pydantic import BaseModel, ConfigDict

from app.ledger.accounts import Client, Connector, Secrets
from app.ledger.records import State
from app.ledger.row import Feed, Row

Headers = Mapping[str, str]
"""HTTP headers, by lower-case name."""


@dataclass(frozen=True)
class Source:
    """Where some records came from, and the settings under which to read them."""

    client: Client
    connector: Connector
    identity_key: bytes = field(repr=False)
    feed: Feed
    delivery_id: str
    received_at: datetime

    @property
    def zone(self) -> ZoneInfo:
        """The zone of times that carry no offset."""
        return ZoneInfo(self.connector.timezone or self.client.timezone)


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


Outcome = Accepted | Rejected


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

    options: type[Options] = Options
    credentials: frozenset[str] = frozenset()
    check_secrets: Callable[[Secrets], None] = lambda secrets: None
    """Raises `Invalid` for secrets that could never work."""
