"""What a connector is given, and what it gives back. It knows nothing of storage or the queue."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from msgspec import Struct
from pydantic import AfterValidator, BaseModel, ConfigDict

from app.connectors.base.http import Http, Rate
from app.files import Column, Sheet
from app.ledger.accounts import Client, Connector, Secrets
from app.ledger.ad_metrics import Snapshot
from app.ledger.models import Feed, LedgerRow
from app.ledger.money import parse_currency
from app.ledger.record_versions import RecordVersion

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
    state: RecordVersion
    line: int = 0

    @property
    def row(self) -> LedgerRow:
        """The state's first row, which names its record and its version."""
        return self.state[0]


class Rejected(Struct, frozen=True, gc=False):
    """A record that could not be read. `cause` never quotes a value that might be personal."""

    cause: str
    line: int = 0
    order_id: str = ""
    record_id: str = ""
    updated_at: datetime | None = None
    likeness: str = ""
    """What could be read of a record without an id, by which it is known when it comes again, mended."""


class Reread(Struct, frozen=True, gc=False):
    """Asks for an order to be read from the vendor's API, however many tries that takes."""

    id: str
    """The order's id, or a record's where the vendor `rereads_records`."""


class Merged(Struct, frozen=True, gc=False):
    """Two identity hashes that the vendor has found to be one customer."""

    old: str
    new: str


class DayReport(Struct, frozen=True):
    """A vendor's own report of one day. `body` is anything that msgspec can write as JSON."""

    name: str
    day: date
    body: object


Outcome = Accepted | Rejected | Reread | Merged | Snapshot | DayReport


class Days(Struct, frozen=True):
    """Whole days in the vendor's zone, both included."""

    first: date
    last: date

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def bounds(self, zone: tzinfo) -> tuple[datetime, datetime]:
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

    def reread(self, source: Source, ids: Sequence[str], /) -> Iterable[Outcome]:
        """The records that each `Reread` asked for. One that is not found is not taken for deleted."""


@dataclass(frozen=True)
class Figures:
    """How to ask a vendor for what it says of each day: spend, credit, or its own totals."""

    name: str
    read: Callable[[Source, Http, Days], Iterable[Outcome]]
    """Yields each `Snapshot` or `DayReport` only once it is whole. The days may end in the account's tomorrow."""

    restated_days: int
    """For how long the vendor goes on changing a day."""
    window_days: Callable[[Connector], int] = lambda connector: 0
    """For how much longer, where a connector chooses its attribution window."""
    history_days: int = 90
    days_at_once: int = 7


@dataclass(frozen=True)
class Pulling:
    origin: Callable[[Mapping[str, str]], str | None]
    """The API's scheme and host, or None if these credentials are not enough to pull with.

    It is empty where each account has a host of its own, which the connector's `base_url` must then give.
    """

    api: Callable[[Connector, Http], Api] | None
    """None for a vendor that has only figures."""

    needs: str
    """The credentials that a pull needs, in words."""

    figures: Figures | None = None
    rate: Rate | None = None
    history_days: int = 400
    replays_history: bool = False
    """A replay follows the first pull."""
    rereads_records: bool = False
    """The vendor can be asked for a record by its id, and not for an order."""
    recreates_records: bool = False
    """The vendor edits an order by deleting its records and making new ones. It must also `rereads_records`."""
    moves_records: bool = False
    """A record's time may move while the vendor goes on listing it under its old day."""
    campaign_key: str = ""
    """The key in `source_payload` that names a part of the account which credentials can lose sight of."""
    subscribe: Callable[[Connector, Http, str], list[str]] | None = None
    """Registers the vendor's webhooks at an address, and returns their topics."""


@dataclass(frozen=True)
class FileKind:
    """A file that the vendor exports. It is recognised by its required columns."""

    title: str
    """Such as "a Shopify orders export". Stored jobs know the kind by it."""
    columns: tuple[Column, ...]
    read: Callable[[Source, Sheet], Iterable[Outcome]]
    """The same outcomes in the same order each time. If it raises `Invalid`, however late, nothing is written."""
    marks: tuple[str, ...] = ()
    """Where the required columns are common words: headers of which a file needs one, to be recognised unasked."""


Currency = Annotated[str, AfterValidator(lambda code: parse_currency(code))]
"""An option that holds a currency's code."""


class Options(BaseModel):
    """A connector's `options`. Each vendor that has any adds fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Vendor:
    verify: Callable[[Secrets, Headers, bytes], bool] = lambda secrets, headers, body: False
    """Whether a webhook is really the vendor's."""

    signing_credential: str | None = None
    """The credential that signs its webhooks, where the connector has no `webhook_secret`."""

    keep: Callable[[Headers], Headers | None] = lambda headers: {}
    """The headers to store with a verified body, or None for a webhook that carries no money."""

    unwrap: Callable[[Secrets, bytes], bytes] = lambda secrets, body: body
    """A verified body as it is stored, in a form that a later change of secret cannot lock."""

    read: Callable[[Source, Headers, bytes], Iterable[Outcome]] = lambda source, headers, body: ()
    """A stored delivery's records. Raises `Invalid` if the body as a whole makes no sense."""

    restate: Callable[[Connector, list[LedgerRow]], list[LedgerRow]] | None = None
    """The same live rows of some whole orders, with the facts that depend on their siblings or on the options."""

    restated_options: frozenset[str] = frozenset()
    """Those that `restate` applies. It runs before each classification, so a replay brings the history in line."""

    files: tuple[FileKind, ...] = ()
    pulling: Pulling | None = None
    is_tracker: bool = False
    """It only watches orders that a cart took."""
    has_orders: bool = True
    """If not, it has no role, and can never write a ledger row."""
    platform: str | None = None
    """The ad platform whose own figures it gives."""
    credits: Callable[[Connector], tuple[str, str] | None] = lambda connector: None
    """The one model and mode that a connector's direct attribution stream serves, if it has one."""

    usual_zone: str | None = None
    options: type[Options] = Options
    credentials: frozenset[str] = frozenset()
    check_secrets: Callable[[Secrets], None] = lambda secrets: None
    """Raises `Invalid` for secrets that could never work."""
