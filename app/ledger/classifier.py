"""The one classifier. `docs/concepts/classification.md` gives its rules as a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from app.ledger.models import (
    Classification,
    ClassificationMethod,
    ClassifiedRow,
    LedgerRow,
    Status,
    TimestampTrust,
    TransactionClass,
)
from app.ledger.reversal_links import ReversalLink, link_reversals
from app.ledger.windows import SortedSale, add_sort_key, find_ambiguous, split_into_windows

VERSION = 1
"""Increase this with any change to the rules: every connector is then replayed in full."""

_IDENTITY_FROM_SALE = "sale"
_make_classification = partial(Classification, classification_version=VERSION)


class _Timeline(NamedTuple):
    """One customer's sales that may be in a window."""

    unmarked: list[SortedSale]
    marked: list[SortedSale]
    """Those that the vendor has marked as an upsell or a bonus line."""


def classify(rows: Iterable[LedgerRow]) -> list[ClassifiedRow]:
    """Classify one connector's rows, and return them in no particular order.

    The rows must include the whole history of each customer among them, and the sale of each reversal. A removed row
    gets an empty classification.
    """
    sales: list[ClassifiedRow] = []
    removed: list[ClassifiedRow] = []
    reversals: list[LedgerRow] = []
    timelines: dict[str, _Timeline] = defaultdict(lambda: _Timeline([], []))
    for row in rows:
        if row.removed:
            removed.append((row, Classification()))
        elif row.is_refund or row.is_chargeback:
            reversals.append(row)
        else:
            classification = _classify_by_flags(row, row.status)
            if (
                row.customer_identity_sha
                and row.transaction_at
                and (classification is None or _may_join_window(row, classification))
            ):
                timeline = timelines[row.customer_identity_sha]
                same_kind = timeline.marked if classification else timeline.unmarked
                same_kind.append(add_sort_key(row.transaction_at, row))
            elif classification:
                sales.append((row, classification))

    for timeline in timelines.values():
        sales.extend(_classify_by_window(sorted(timeline.unmarked), sorted(timeline.marked)))
    return sales + [_classify_reversal(row, link) for row, link in link_reversals(reversals, sales)] + removed


def _classify_by_flags(row: LedgerRow, status: Status) -> Classification | None:
    return _apply_first_rule(
        status,
        row.is_legacy,
        "chargeback" if row.is_chargeback else "refund" if row.is_refund else "rebill" if row.is_rebill else None,
        row.explicit_class,
        not row.customer_identity_sha,
        row.transaction_at and row.transaction_timestamp_trust,
        row.awaiting_enrichment,
    )


@cache
def _apply_first_rule(
    status: Status,
    is_legacy: bool,
    lifecycle: str | None,
    explicit: TransactionClass | None,
    is_anonymous: bool,
    trust: TimestampTrust | None,
    is_awaiting: bool,
) -> Classification | None:
    """Apply the first rule that needs no other row. Return None if only the window can decide."""
    if status is not Status.PAID:
        return _make_classification(TransactionClass.UNKNOWN, ClassificationMethod.NOT_REPORTABLE, excluded_as=status)
    if is_legacy:
        return _make_classification(TransactionClass.UNKNOWN, ClassificationMethod.LEGACY)
    if lifecycle:
        return _make_classification(TransactionClass(lifecycle), ClassificationMethod.VENDOR_LIFECYCLE, 1.0)
    if explicit:
        return _make_classification(explicit, ClassificationMethod.VENDOR_EXPLICIT, 1.0)
    if is_anonymous:
        return _make_classification(TransactionClass.UNKNOWN, ClassificationMethod.MISSING_IDENTITY)
    if trust is None:
        return _make_classification(TransactionClass.UNKNOWN, ClassificationMethod.MISSING_TIMESTAMP)
    if trust is TimestampTrust.UNTRUSTED:
        return _make_classification(
            TransactionClass.UNKNOWN,
            ClassificationMethod.AWAITING_ENRICHMENT if is_awaiting else ClassificationMethod.UNTRUSTED_TIMESTAMP,
        )
    return None


def _may_join_window(row: LedgerRow, classification: Classification) -> bool:
    """Tell whether a row that the vendor has marked takes its place in a window that covers it."""
    return (
        classification.transaction_class in (TransactionClass.UPSELL, TransactionClass.INITIAL_COMPONENT)
        and row.transaction_timestamp_trust is TimestampTrust.EXACT
    )


def _classify_by_window(unmarked: list[SortedSale], marked: list[SortedSale]) -> Iterator[ClassifiedRow]:
    """Classify one customer's sorted sales. A marked sale outside every window keeps the vendor's class."""
    ambiguous = set(find_ambiguous(unmarked))
    if ambiguous:
        yield from (
            (row, _make_classification(TransactionClass.UNKNOWN, ClassificationMethod.AMBIGUOUS_CHRONOLOGY))
            for *_, row in ambiguous
        )
        unmarked = [sale for sale in unmarked if sale not in ambiguous]

    marked_outside_windows = set(marked)
    for opener, others in split_into_windows(unmarked, marked):
        yield from _classify_window_rows(opener, others)
        if marked_outside_windows:
            marked_outside_windows.difference_update(others)
    yield from (
        (row, classification)
        for *_, row in marked_outside_windows
        if (classification := _classify_by_flags(row, row.status))
    )


def _classify_window_rows(first: SortedSale, others: list[SortedSale]) -> Iterator[ClassifiedRow]:
    start, *_, opener = first
    upsells = 0
    cached_by_kind: dict[tuple[TransactionClass | None, bool, TimestampTrust | None], Classification] = {}
    for at, _, _, _, _, row in others:
        kind = row.explicit_class, at > start, row.transaction_timestamp_trust
        classification = cached_by_kind.get(kind)
        if not classification:
            classification = cached_by_kind[kind] = _classify_in_window(
                row, TransactionClass.UPSELL if at > start else TransactionClass.INITIAL_COMPONENT, opener
            )
        if classification.transaction_class == "upsell":
            upsells += 1
            classification = replace(classification, upsell_sequence=upsells)
        yield row, classification
    yield (
        opener,
        replace(_classify_in_window(opener, TransactionClass.INITIAL_SALE, opener), window_has_upsell=upsells > 0),
    )


def _classify_in_window(row: LedgerRow, class_by_time: TransactionClass, opener: LedgerRow) -> Classification:
    if row.explicit_class:
        decided = row.explicit_class, ClassificationMethod.VENDOR_EXPLICIT, 1.0
    else:
        decided = (
            class_by_time,
            ClassificationMethod.FIXED_24H,
            0.5 if row.transaction_timestamp_trust is TimestampTrust.INFERRED else 0.9,
        )
    return _make_classification(
        *decided,
        initial_transaction_id=opener.txn_id,
        initial_order_id=opener.order_id,
        window_started_at=opener.transaction_at,
    )


def _classify_reversal(row: LedgerRow, link: ReversalLink | None) -> ClassifiedRow:
    if row.customer_identity_source in (None, _IDENTITY_FROM_SALE):
        customer = link.sale.customer_identity_sha if link else None
        row = replace(row, customer_identity_sha=customer, customer_identity_source=customer and _IDENTITY_FROM_SALE)

    status = row.status
    if status is Status.PAID and link:
        status = link.sale.status
    if status is Status.PAID and row.is_void and not (link and link.line_class):
        status = Status.VOIDED
    classification = _classify_by_flags(row, status)
    assert classification, "a reversal is always classified by its flags"
    if link:
        classification = replace(classification, sale_order_id=link.sale.order_id, sale_at=link.sale.transaction_at)
    if link and link.line_class:
        product = link.sale.product_id or link.sale.product_name
        classification = replace(
            classification, sale_txn_id=link.sale.txn_id, sale_class=link.line_class, sale_product=product
        )
    return row, classification
