"""The contract between the pipeline and a connector. A connector knows nothing of storage or the queue."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import groupby
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl
from msgspec import Struct
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from app.connectors.base.http import HttpClient, RateLimit
from app.files import Column, ParsedTable
from app.ledger.accounts import Client, Connector, Secrets
from app.ledger.ad_metrics import Snapshot
from app.ledger.date_ranges import DateRange
from app.ledger.erasure import Buyer
from app.ledger.frames import drop_null_columns, pack_frame, to_rows, unpack_frames
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import Feed, LedgerRow
from app.ledger.money import parse_currency

Headers = Mapping[str, str]
"""HTTP headers, by lower-case name, with the query string under `QUERY`."""
QUERY = ":query"


@dataclass(frozen=True)
class IngestSource:
    """Where some records came from, and the settings under which to read them."""

    client: Client
    connector: Connector
    identity_key: bytes = field(repr=False)
    feed: Feed
    delivery_id: str
    received_at: datetime
    """When the data arrived. For a pull, it is the time just before the request was sent."""
    usual_zone: str | None = None

    @property
    def zone(self) -> ZoneInfo:
        """Get the zone of times that carry no offset."""
        return choose_zone(self.client, self.connector, self.usual_zone)


class Accepted(Struct, frozen=True, gc=False):
    """A record that was read."""

    version: RecordVersion
    line: int = 0

    @property
    def row(self) -> LedgerRow:
        """Get the version's first row, which names the record and says how new it is."""
        return self.version[0]


class AcceptedOrders(Struct, frozen=True):
    """Many whole orders as a frame of ledger rows, with a column `line`. It is far quicker than a record at a time.

    A record's rows are together. It needs no post-processing, and no merging unless its order is stored.
    """

    rows: pl.DataFrame

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the frame compactly. An import keeps these on disk until it has read its whole file."""
        return _unpickle_orders, (pack_frame(drop_null_columns(self.rows)), self.rows.schema)

    def list_order_ids(self) -> list[str]:
        return self.rows["order_id"].unique().to_list()

    def count_records(self) -> int:
        return self.rows.n_unique(["order_id", "record_id"])

    def list_records(self) -> list[Accepted]:
        lines = zip(to_rows(self.rows), self.rows["line"], strict=True)
        records = groupby(lines, lambda pair: (pair[0].order_id, pair[0].record_id, pair[1]))
        return [Accepted(tuple(row for row, _ in pairs), line) for (_, _, line), pairs in records]

    def unpack(self, order_ids: Collection[str]) -> list["Outcome"]:
        """Give the records of these orders one by one, and the other orders still as a frame."""
        if not order_ids:
            return [self]
        is_unpacked = self.rows["order_id"].is_in(list(order_ids))
        records = AcceptedOrders(self.rows.filter(is_unpacked)).list_records()
        return [*records, AcceptedOrders(self.rows.filter(~is_unpacked))]


def _unpickle_orders(packed: bytes, schema: pl.Schema) -> AcceptedOrders:
    return AcceptedOrders(unpack_frames([packed], schema))


class Rejected(Struct, frozen=True, gc=False):
    """A record that could not be read. `cause` never quotes a value that might be personal."""

    cause: str
    line: int = 0
    order_id: str = ""
    record_id: str = ""
    updated_at: datetime | None = None
    fingerprint: str = ""
    """A fingerprint of a record without an id, by which its correction is recognised."""


class Reread(Struct, frozen=True, gc=False):
    """Asks for an order to be read from the vendor's API, however many tries that takes."""

    id: str
    """The order's id, or a record's where the vendor `rereads_records`."""


class RereadDone(Struct, frozen=True, gc=False):
    """Says that a re-read has dealt with an id which is not an order's own, such as that of one of its refunds."""

    id: str


class Merged(Struct, frozen=True, gc=False):
    """Two identity hashes that the vendor has found to be one customer."""

    old: str
    new: str


class DayReport(Struct, frozen=True):
    """A vendor's own report of one day. `body` is anything that msgspec can write as JSON."""

    name: str
    day: date
    body: object


class Erase(Struct, frozen=True):
    """The vendor's order to erase a buyer."""

    buyer: Buyer


class OperatorRequest(Struct, frozen=True):
    """Something that the vendor asks for, and that a person must do. Sync Health shows it until they have."""

    text: str


Outcome = (
    Accepted | AcceptedOrders | Rejected | Reread | RereadDone | Merged | Snapshot | DayReport | Erase | OperatorRequest
)


class HistoryLimit(NamedTuple):
    """How far back a connector's credentials can see, and how to let them see more."""

    since: datetime
    remedy: str


class VendorApi(ABC):
    """How to ask one vendor. Each listing yields as it goes, and raises a `VendorError` unless it is whole.

    A record that cannot be read is `Rejected` with its `order_id`, which keeps its stored rows from removal.
    """

    def fetch_history_limit(self) -> HistoryLimit | None:
        """Find how far back the credentials can see, or return None if they see everything."""
        return None

    @abstractmethod
    def list_created(self, source: IngestSource, days: DateRange) -> Iterable[Outcome]:
        """List every record whose `listed_at` is in those days. Stored records that it lacks will be removed."""

    @abstractmethod
    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterable[Outcome]:
        """List at least every record that was created or changed between those times."""

    @abstractmethod
    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterable[Outcome]:
        """List the refunds, chargebacks and dispute outcomes on sales since then that `list_changed` may miss."""

    @abstractmethod
    def reread(self, source: IngestSource, ids: Sequence[str], /) -> Iterable[Outcome]:
        """Read the records that each `Reread` asked for. One that is not found is not taken for deleted."""


@dataclass(frozen=True)
class MetricsSpec:
    """How to pull a vendor's daily metrics: spend, attribution, or its own totals."""

    name: str
    read: Callable[[IngestSource, HttpClient, DateRange], Iterable[Outcome]]
    """Yields each `Snapshot` or `DayReport` only once it is whole. The days may end in the account's tomorrow."""

    restated_days: int
    """For how long the vendor goes on changing a day."""
    window_days: Callable[[Connector], int] = lambda connector: 0
    """Gets the days to add to `restated_days`, for a connector whose options set an attribution window."""
    history_days: int = 90
    days_at_once: int = 7


@dataclass(frozen=True)
class PullSpec:
    """How to pull from a vendor's API."""

    origin: Callable[[Mapping[str, str]], str | None]
    """Gets the API's scheme and host, or None if these credentials are not enough to pull with.

    It is empty where each account has a host of its own, which the connector's `base_url` must then give.
    """

    api: Callable[[Connector, HttpClient], VendorApi] | None
    """None for a vendor that has only metrics."""

    required_credentials: str
    """The credentials that a pull needs, in words."""

    metrics: MetricsSpec | None = None
    rate: RateLimit | None = None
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
    """The key in `source_payload` that holds a record's campaign.

    If a whole campaign vanishes, its removal is held, since the credentials may have lost access to it.
    """
    subscribe: Callable[[Connector, HttpClient, str], list[str]] | None = None
    """Registers the vendor's webhooks at an address, and returns their topics."""


@dataclass(frozen=True)
class FileKind:
    """A file that the vendor exports. It is recognised by its required columns."""

    title: str
    """Such as "a Shopify orders export". Stored jobs know the kind by it."""
    columns: tuple[Column, ...]
    read: Callable[[IngestSource, ParsedTable], Iterable[Outcome]]
    """The same outcomes in the same order each time. If it raises `Invalid`, however late, nothing is written."""
    telltale_headers: tuple[str, ...] = ()
    """Where the required columns are common words, a file needs one of these headers to be recognised."""


Currency = Annotated[str, AfterValidator(lambda code: parse_currency(code))]
"""An option that holds a currency's code."""


class Options(BaseModel):
    """A connector's `options`. Each vendor that has any adds fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class SalesOptions(Options):
    """The options of every vendor that has orders."""

    real_identities: tuple[Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")], ...] = ()
    """The `customer_identity_sha` of each buyer who really places so many orders that they would seem to be shared."""


def _refuse_webhook(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    return False


@dataclass(frozen=True)
class Vendor:
    """Everything that salesledger knows about a vendor. A vendor gives only the parts that it has."""

    title: str
    steps: tuple[str, ...] = ()
    """What a user does at the vendor to connect it, in plain text. The set-up page shows these above its form."""

    verify: Callable[[Secrets, Headers, bytes], bool] = _refuse_webhook
    """Tells whether a webhook is really the vendor's."""

    is_ping: Callable[[bytes], bool] = lambda body: False
    """Tells whether a body is the vendor's unsigned test of the address. It gets a 200, and is not stored."""
    signing_credential: str | None = None
    """The credential that signs its webhooks, where the connector has no `webhook_secret`."""

    select_headers: Callable[[Headers], Headers | None] = lambda headers: {}
    """Selects the headers to store with a verified body, or returns None for a webhook that carries no money."""

    decrypt: Callable[[Secrets, bytes], bytes] = lambda secrets, body: body
    """Decrypts a verified body before it is stored, so that it can still be read after the secret changes."""

    read: Callable[[IngestSource, Headers, bytes], Iterable[Outcome]] = lambda source, headers, body: ()
    """Reads a stored webhook's records. It raises `Invalid` if the body as a whole makes no sense."""

    postprocess: Callable[[Connector, list[LedgerRow]], list[LedgerRow]] | None = None
    """Given the live rows and the notes of whole orders, sets the facts that depend on other rows or on the options."""

    postprocess_options: frozenset[str] = frozenset()
    """The options that `postprocess` applies. Changing one starts a replay, which applies it to the history."""

    files: tuple[FileKind, ...] = ()
    pull_spec: PullSpec | None = None
    is_tracker: bool = False
    """It only watches orders that a cart took."""
    has_orders: bool = True
    """If not, it has no role, and can never write a ledger row."""
    day_report: str | None = None
    """The daily report of its own that it gives: one of the names in `app.ledger.vendor_reports`."""
    platform: str | None = None
    """The ad platform whose own metrics it gives."""
    get_attribution_model: Callable[[Connector], tuple[str, str] | None] = lambda connector: None
    """Gets the one model and mode that a connector's direct attribution stream serves, if it has one."""

    usual_zone: str | None = None
    """The zone of the vendor's times that have no offset, unless the connector sets its own."""
    options: type[Options] = SalesOptions
    credentials: frozenset[str] = frozenset()
    public_credentials: frozenset[str] = frozenset()
    """Those that only name an account, and so may be written in a file of settings."""
    gaps: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each `gap` that it sets on rows, other than those that many vendors share."""
    check_secrets: Callable[[Secrets], None] = lambda secrets: None
    """Raises `Invalid` for secrets that could never work."""

    @property
    def takes_webhooks(self) -> bool:
        return self.verify is not _refuse_webhook


def choose_zone(client: Client, connector: Connector, usual_zone: str | None) -> ZoneInfo:
    """Choose the zone of a vendor's times that have no offset: the connector's, the vendor's, or the client's."""
    return ZoneInfo(connector.timezone or usual_zone or client.timezone)


def list_order_ids(outcomes: Iterable[Outcome]) -> set[str]:
    """List the orders of the records that were read."""
    order_ids = set()
    for outcome in outcomes:
        if type(outcome) is Accepted:
            order_ids.add(outcome.row.order_id)
        elif type(outcome) is AcceptedOrders:
            order_ids.update(outcome.list_order_ids())
    return order_ids
