"""The ledger row."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct


class Status(StrEnum):
    PAID = "paid"
    TEST = "test"
    DECLINED = "declined"
    PENDING = "pending"
    VOIDED = "voided"
    MIRRORED = "mirrored"
    DUPLICATE = "duplicate"
    UNRECOGNIZED = "unrecognized"
    GIFT_CARD = "gift_card"
    WITHDRAWN = "withdrawn"


class TimestampTrust(StrEnum):
    EXACT = "exact"
    INFERRED = "inferred"
    UNTRUSTED = "untrusted"


class TransactionClass(StrEnum):
    INITIAL_SALE = "initial_sale"
    INITIAL_COMPONENT = "initial_component"
    UPSELL = "upsell"
    REBILL = "rebill"
    REFUND = "refund"
    CHARGEBACK = "chargeback"
    UNKNOWN = "unknown"


class ClassificationMethod(StrEnum):
    NOT_REPORTABLE = "not_reportable"
    LEGACY = "legacy"
    VENDOR_LIFECYCLE = "vendor_lifecycle"
    VENDOR_EXPLICIT = "vendor_explicit"
    MISSING_IDENTITY = "missing_identity"
    MISSING_TIMESTAMP = "missing_timestamp"
    UNTRUSTED_TIMESTAMP = "untrusted_timestamp"
    AWAITING_ENRICHMENT = "awaiting_enrichment"
    AMBIGUOUS_CHRONOLOGY = "ambiguous_chronology"
    FIXED_24H = "fixed_24h"
    SHARED_IDENTITY = "shared_identity"


class Feed(StrEnum):
    WEBHOOK = "webhook"
    IMPORT = "import"
    PULL = "pull"


class Completeness(StrEnum):
    """How much of a record a feed gave, for vendors whose feeds differ."""

    THIN = "thin"
    """It lacks a fact that a re-read would bring."""
    PLAIN = "plain"
    RICH = "rich"
    """It holds a fact that no webhook has."""


class AbsentAction(StrEnum):
    """What an import does with stored lines that its file lacks."""

    REMOVE = "remove"
    KEEP = "keep"


# A pull makes millions of these. Rows hold no cycles, so the collector can ignore them, and as
# arrays they come from ClickHouse without their field names.
class LedgerRow(Struct, frozen=True, kw_only=True, gc=False, array_like=True):
    """The facts of one movement of money. `docs/reference/ledger.md` describes each field."""

    client: str
    connector: str
    order_id: str
    txn_id: str
    order_name: str | None = None

    # The record that the row came from, and which version of it.
    record_id: str
    feed: Feed
    delivery_id: str
    received_at: datetime
    triggered_at: datetime | None = None
    source_updated_at: datetime | None = None
    # The time by which the vendor lists the record. A record without one is never removed by a pull.
    listed_at: datetime | None = None
    detail: Completeness = Completeness.PLAIN
    removed: bool = False

    transaction_at: datetime | None = None
    transaction_timestamp_source: str | None = None
    transaction_timestamp_trust: TimestampTrust | None = None

    customer_identity_sha: str | None = None
    customer_identity_source: str | None = None
    email_sha: str | None = None

    transaction_type: str | None = None
    status: Status = Status.PAID
    is_refund: bool = False
    is_chargeback: bool = False
    is_rebill: bool = False
    is_legacy: bool = False
    explicit_class: TransactionClass | None = None
    awaiting_enrichment: bool = False
    # A void gives money back only if the transaction that it names took any.
    is_void: bool = False
    # A reason to list the row in coverage that only its connector can know.
    gap: str | None = None
    parent_order_id: str | None = None
    parent_txn_id: str | None = None
    line_position: int = 0

    net_value: Decimal
    currency: str
    order_total: Decimal | None = None

    product_id: str | None = None
    product_name: str | None = None
    quantity: Decimal | None = None
    utm_source: str | None = None
    utm_medium: str | None = None
    utm_campaign: str | None = None
    utm_content: str | None = None
    utm_term: str | None = None
    attribution_eligible: bool = True
    source_payload: str = "{}"

    # These are None where the source does not say. The first two are parts of `net_value`.
    tax: Decimal | None = None
    shipping: Decimal | None = None
    funnel: str | None = None
    affiliate: str | None = None
    coupon: str | None = None
    country: str | None = None
    card_brand: str | None = None
    billing_cycle: int | None = None

    @property
    def is_reversal(self) -> bool:
        return self.is_refund or self.is_chargeback


class Classification(Struct, frozen=True, gc=False, array_like=True):
    """What the classifier derives for a row."""

    transaction_class: TransactionClass = TransactionClass.UNKNOWN
    classification_method: ClassificationMethod | None = None
    classification_confidence: float = 0.0
    classification_version: int = 0
    excluded_as: Status | None = None

    initial_transaction_id: str | None = None
    initial_order_id: str | None = None
    window_started_at: datetime | None = None
    window_has_upsell: bool = False
    upsell_sequence: int | None = None

    sale_order_id: str | None = None
    sale_txn_id: str | None = None
    sale_at: datetime | None = None
    sale_class: TransactionClass | None = None
    sale_product: str | None = None
    has_shared_identity: bool = False
    checkout_order_id: str | None = None
    checkout_txn_id: str | None = None
    checkout_at: datetime | None = None


ClassifiedRow = tuple[LedgerRow, Classification]
"""A whole row of `marketing_sales`."""

RowKey = tuple[str, str]
"""A row's `order_id` and `txn_id`: its identity within one connector."""

WHOLE_ORDER = "order"
"""The id of a record that is an order itself. Its refunds and disputes go when it is removed."""

NOTE_PREFIX = "note:"
"""The start of the id of a record that holds no money. It is stored as removed, and only post-processing reads it."""
DIMENSIONS = ("funnel", "affiliate", "coupon", "country", "card_brand", "billing_cycle")
UTM_FIELDS = ("utm_source", "utm_medium", "utm_campaign", "utm_content", "utm_term")


def get_rows(entries: Iterable[ClassifiedRow]) -> list[LedgerRow]:
    return [row for row, _ in entries]


def group_by_record(rows: Iterable[LedgerRow]) -> dict[tuple[str, str], list[LedgerRow]]:
    records: dict[tuple[str, str], list[LedgerRow]] = {}
    for row in rows:
        records.setdefault((row.order_id, row.record_id), []).append(row)
    return records
