"""Why one row has its class: the rule, the evidence and where the row came from, as facts and in words."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from app.ledger.classification.reversal_links import FROM_SALE
from app.ledger.erasure import ERASED
from app.ledger.models import (
    Classification,
    ClassificationMethod,
    Feed,
    LedgerRow,
    Status,
    TimestampTrust,
    TransactionClass,
)
from app.ledger.money import quantize_for_display
from app.messages import format_count
from app.reports.common.formatting import format_term, format_time
from app.reports.common.types import Money

RULES = {
    ClassificationMethod.LEGACY: "is an order total from an earlier system",
    ClassificationMethod.MISSING_IDENTITY: "has no customer",
    ClassificationMethod.SHARED_IDENTITY: "has a customer with more than 200 orders in some 30 days",
    ClassificationMethod.MISSING_TIMESTAMP: "has no time",
    ClassificationMethod.UNTRUSTED_TIMESTAMP: "has a date but no time of day, so we cannot tell which sale came first",
    ClassificationMethod.AWAITING_ENRICHMENT: "may be a later addition or a renewal, and the vendor has yet to say",
    ClassificationMethod.AMBIGUOUS_CHRONOLOGY: (
        "has an estimated time within 24 hours of another of the customer's orders"
    ),
}
"""The rules with one outcome, in the words of `docs/concepts/classification.md`. The others depend on the class."""
_BY_THE_VENDOR = {
    TransactionClass.CHARGEBACK: "a chargeback",
    TransactionClass.REFUND: "a refund",
    TransactionClass.REBILL: "a rebill",
    TransactionClass.UPSELL: "an upsell",
    TransactionClass.INITIAL_SALE: "an initial sale",
    TransactionClass.INITIAL_COMPONENT: "a bonus line",
}

_BY_THE_WINDOW = {
    TransactionClass.INITIAL_SALE: "opens a window, since none of the customer's covers its time",
    TransactionClass.INITIAL_COMPONENT: "is at the same instant as the row that opens its window",
    TransactionClass.UPSELL: "is later than its window's opening, by up to and including 24 hours",
}
_FLAGS = ("is_chargeback", "is_refund", "is_void", "is_rebill", "is_legacy", "awaiting_enrichment")
_FEEDS = {Feed.WEBHOOK: "the webhook delivery", Feed.IMPORT: "the import", Feed.PULL: "the pull"}


class Evidence(BaseModel):
    customer_identity_source: str | None
    transaction_timestamp_source: str | None
    transaction_timestamp_trust: TimestampTrust | None
    transaction_type: str | None
    status: Status
    vendor_flags: list[str]
    initial_order_id: str | None = Field(description="With `initial_transaction_id`, the row that opens its window.")
    initial_transaction_id: str | None
    seconds_since_opener: float | None
    sale_order_id: str | None = Field(description="The order that a reversal is linked to.")
    sale_txn_id: str | None
    sale_class: TransactionClass | None
    sentences: list[str]


class Origin(BaseModel):
    feed: Feed
    delivery_id: str = Field(description="A webhook's delivery, or the job of an import or a pull.")
    received_at: datetime
    sentence: str


class ExplainedRow(BaseModel):
    order_id: str
    order_name: str | None
    txn_id: str
    in_order: bool = Field(description="Whether it is a row of the order that was asked about.")
    removed: bool
    transaction_at: datetime | None
    product: str | None
    net_value: Money
    currency: str
    transaction_class: TransactionClass | None = Field(description="Null for a removed row.")
    classification_method: ClassificationMethod | None
    classification_confidence: float
    excluded_as: Status | None
    window_started_at: datetime | None
    upsell_sequence: int | None
    label: str = Field(description="Its class in a few words.")
    rule: str
    evidence: Evidence
    origin: Origin


def explain_row(row: LedgerRow, classification: Classification, order_id: str, zone: ZoneInfo) -> ExplainedRow:
    # A legacy total is removed without a delivery of its own.
    verb = "was removed by" if row.removed and not row.is_legacy else "came from"
    delivery = f"{_FEEDS[row.feed]} {row.delivery_id}, received {format_time(row.received_at, zone)}"
    return ExplainedRow(
        order_id=row.order_id,
        order_name=row.order_name,
        txn_id=row.txn_id,
        in_order=row.order_id == order_id,
        removed=row.removed,
        transaction_at=row.transaction_at,
        product=row.product_name or row.product_id,
        net_value=quantize_for_display(row.net_value, row.currency),
        currency=row.currency,
        transaction_class=None if row.removed else classification.transaction_class,
        classification_method=classification.classification_method,
        classification_confidence=classification.classification_confidence,
        excluded_as=classification.excluded_as,
        window_started_at=classification.window_started_at,
        upsell_sequence=classification.upsell_sequence,
        label=_describe_class(row, classification),
        rule=_describe_rule(row, classification),
        evidence=_build_evidence(row, classification),
        origin=Origin(
            feed=row.feed,
            delivery_id=row.delivery_id,
            received_at=row.received_at,
            sentence=f"It {verb} {delivery}.",
        ),
    )


def _describe_class(row: LedgerRow, classification: Classification) -> str:
    if row.removed:
        return "removed"
    if classification.excluded_as:
        return f"excluded as {classification.excluded_as}"
    if classification.upsell_sequence:
        return f"upsell {classification.upsell_sequence}"
    return format_term(classification.transaction_class)


def _describe_rule(row: LedgerRow, classification: Classification) -> str:
    match classification.classification_method:
        case None:
            return "The row was deleted, withdrawn or replaced at the source, so it is in no window and no total."
        case ClassificationMethod.NOT_REPORTABLE:
            whose = "reverses a sale that has" if row.status is Status.PAID else "has"
            rule = f"{whose} the status {format_term(str(classification.excluded_as))}, so it counts in no total"
        case ClassificationMethod.VENDOR_LIFECYCLE | ClassificationMethod.VENDOR_EXPLICIT:
            rule = f"is marked by the vendor as {_BY_THE_VENDOR[classification.transaction_class]}"
        case method:
            rule = RULES.get(method) or _BY_THE_WINDOW[classification.transaction_class]
    return f"The row {rule}."


def _build_evidence(row: LedgerRow, classification: Classification) -> Evidence:
    flags = [flag.removeprefix("is_") for flag in _FLAGS if getattr(row, flag)]
    if row.explicit_class:
        flags.append(row.explicit_class)
    start = classification.window_started_at
    elapsed = row.transaction_at - start if row.transaction_at and start else None
    sentences = [
        _describe_customer(row),
        _describe_sharing(row, classification),
        _describe_time(row),
        _describe_flags(row, flags),
        _describe_window(row, classification, elapsed),
        _describe_sale(row, classification),
    ]
    return Evidence(
        customer_identity_source=row.customer_identity_source,
        transaction_timestamp_source=row.transaction_timestamp_source,
        transaction_timestamp_trust=row.transaction_timestamp_trust,
        transaction_type=row.transaction_type,
        status=row.status,
        vendor_flags=flags,
        initial_order_id=classification.initial_order_id,
        initial_transaction_id=classification.initial_transaction_id,
        seconds_since_opener=None if elapsed is None else elapsed.total_seconds(),
        sale_order_id=classification.sale_order_id,
        sale_txn_id=classification.sale_txn_id,
        sale_class=classification.sale_class,
        sentences=[] if row.removed else [sentence for sentence in sentences if sentence],
    )


def _describe_customer(row: LedgerRow) -> str:
    if row.customer_identity_source == ERASED:
        return "Its customer has been erased."
    if row.customer_identity_source == FROM_SALE:
        return "It takes its sale's customer."
    return f"Its customer is known by {row.customer_identity_source}." if row.customer_identity_sha else "No customer."


def _describe_sharing(row: LedgerRow, classification: Classification) -> str | None:
    if not classification.has_shared_identity:
        return None
    return f"If this is really one buyer, add {row.customer_identity_sha} to the connector's option real_identities."


def _describe_time(row: LedgerRow) -> str:
    if not row.transaction_at:
        return "No time."
    return f"Its time comes from {row.transaction_timestamp_source}, and is {row.transaction_timestamp_trust}."


def _describe_flags(row: LedgerRow, flags: list[str]) -> str:
    kind = f", its type is {row.transaction_type}" if row.transaction_type else ""
    marks = f"is flagged: {', '.join(map(format_term, flags))}" if flags else "has no vendor flag"
    return f"Its status is {row.status}{kind}, and it {marks}."


def _describe_window(row: LedgerRow, classification: Classification, elapsed: timedelta | None) -> str | None:
    if elapsed is None:
        return "It is in no window." if row.explicit_class and not classification.excluded_as else None
    if (row.order_id, row.txn_id) == (classification.initial_order_id, classification.initial_transaction_id):
        return f"Its window has {'an' if classification.window_has_upsell else 'no'} upsell."
    return f"Order {classification.initial_order_id} opened its window {_describe_elapsed(elapsed)}."


def _describe_elapsed(elapsed: timedelta) -> str:
    if not elapsed:
        return "at the same instant"
    minutes, seconds = divmod(int(elapsed.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    parts = {"hour": hours, "minute": minutes, "second": seconds}
    span = " ".join(format_count(number, unit) for unit, number in parts.items() if number)
    return f"{span or 'under a second'} earlier"


def _describe_sale(row: LedgerRow, classification: Classification) -> str | None:
    if classification.sale_class:
        sale = f"transaction {classification.sale_txn_id} of order {classification.sale_order_id}"
        return f"It reverses {sale}, whose class is {format_term(classification.sale_class)}."
    if classification.sale_order_id:
        return f"It reverses order {classification.sale_order_id} as a whole."
    return "The ledger holds no sale that it can be linked to." if row.is_reversal else None
