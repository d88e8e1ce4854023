"""The classifier's rules, a row at a time. The product's classifier, which works on frames, must agree with it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from app.grouping import group_by_key
from app.ledger.classification.classifier import VERSION
from app.ledger.models import (
    DIMENSIONS,
    Classification,
    ClassificationMethod,
    ClassifiedRow,
    LedgerRow,
    Status,
    TimestampTrust,
    TransactionClass,
)

WINDOW = timedelta(seconds=86_400)

SortedSale = tuple[datetime, bool, str, int, str, LedgerRow]
"""A sale, preceded by its sort key."""

_get_time = itemgetter(0)


def add_sort_key(at: datetime, row: LedgerRow) -> SortedSale:
    """Put a sale behind its sort key: time, then paid before free, then ids. Python sorts text like its UTF-8 bytes."""
    return at, not row.net_value, row.order_id, row.line_position, row.txn_id, row


def find_ambiguous(timeline: list[SortedSale]) -> Iterator[SortedSale]:
    """Find, in a sorted timeline, the sales with an inferred time that lie within 24 hours of another order."""
    for sale in timeline:
        row = sale[-1]
        if row.transaction_timestamp_trust is TimestampTrust.INFERRED:
            nearby = _slice_by_time(timeline, sale[0] - WINDOW, sale[0] + WINDOW)
            if any(other.order_id != row.order_id for *_, other in nearby):
                yield sale


def split_into_windows(
    timeline: list[SortedSale], explicit: list[SortedSale]
) -> Iterator[tuple[SortedSale, list[SortedSale]]]:
    """Yield the sale that opens each window, with the others in it.

    Both lists must be sorted. A sale in `explicit` can join a window, but never opens one.
    """
    first = 0
    while first < len(timeline):
        opener = timeline[first]
        start = opener[0]
        end = opener[0] + WINDOW
        past = bisect_right(timeline, end, lo=first, key=_get_time)
        others = timeline[first + 1 : past]
        yield opener, sorted(others + _slice_by_time(explicit, start, end)) if explicit else others
        first = past


def _slice_by_time(timeline: list[SortedSale], start: datetime, end: datetime) -> list[SortedSale]:
    return timeline[bisect_left(timeline, start, key=_get_time) : bisect_right(timeline, end, key=_get_time)]


class ReversalLink(NamedTuple):
    sale: LedgerRow
    line_class: TransactionClass | None
    """The class of the line that is named. None for a link to the order alone, whose first line `sale` is."""


def link_reversals(
    reversals: Sequence[LedgerRow], sales: Iterable[ClassifiedRow]
) -> Iterator[tuple[LedgerRow, ReversalLink | None]]:
    """Pair each reversal with the sale that it reverses, or with None if that sale is not among `sales`."""
    orders: dict[str, dict[str, ReversalLink]] = {_get_sale_order_id(row): {} for row in reversals}
    namesakes: dict[str | None, list[ReversalLink]] = {row.parent_txn_id: [] for row in reversals if row.parent_txn_id}
    for sale, classification in sales if reversals else ():
        if sale.order_id in orders:
            orders[sale.order_id][sale.txn_id] = ReversalLink(sale, classification.transaction_class)
        if sale.txn_id in namesakes:
            namesakes[sale.txn_id].append(ReversalLink(sale, classification.transaction_class))
    firsts = {
        order: ReversalLink(min((line.sale for line in lines.values()), key=_rank_line), None)
        for order, lines in orders.items()
        if lines
    }

    for row in reversals:
        order = _get_sale_order_id(row)
        line = orders[order].get(row.parent_txn_id) if row.parent_txn_id else None
        if line:
            yield row, line
        elif may_name_another_order(row) and len(namesakes[row.parent_txn_id]) == 1:
            yield row, namesakes[row.parent_txn_id][0]
        else:
            yield row, firsts.get(order)


def may_name_another_order(row: LedgerRow) -> bool:
    """Tell whether a reversal names a transaction but no order.

    It then means the only sale with that id, in any order.
    """
    return row.parent_txn_id is not None and row.parent_order_id is None and row.is_reversal


def _get_sale_order_id(reversal: LedgerRow) -> str:
    return reversal.parent_order_id or reversal.order_id


def _rank_line(sale: LedgerRow) -> tuple[bool, float, int, str]:
    # Paid lines come first: an order is unreportable only when all of it is.
    at = sale.transaction_at.timestamp() if sale.transaction_at else float("inf")
    return sale.status is not Status.PAID, at, sale.line_position, sale.txn_id


_IDENTITY_FROM_SALE = "sale"
_make_classification = partial(Classification, classification_version=VERSION)


class _Timeline(NamedTuple):
    """One customer's sales that may be in a window."""

    unmarked: list[SortedSale]
    marked: list[SortedSale]
    """Those that the vendor has marked as an upsell or a bonus line."""


def classify(rows: Sequence[LedgerRow], most_orders: int = 200) -> list[ClassifiedRow]:
    """Classify one connector's rows, and return them in no particular order.

    The rows must include the whole history of each customer among them, and the sale of each reversal. A removed row
    gets an empty classification.
    """
    shared = _find_shared(rows, most_orders)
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
            if row.customer_identity_sha in shared:
                anonymous = _classify_by_flags(replace(row, customer_identity_sha=None), row.status)
                if anonymous.classification_method is ClassificationMethod.MISSING_IDENTITY:
                    anonymous = replace(anonymous, classification_method=ClassificationMethod.SHARED_IDENTITY)
                sales.append((row, anonymous))
            elif (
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
    by_order = group_by_key((row.order_id, (row, verdict)) for row, verdict in sales)
    by_customer = group_by_key((row.customer_identity_sha, (row, verdict)) for row, verdict in sales)
    live = [
        *(_mark_awaited_upsell(*_link_rebill(*sale, by_customer), by_order) for sale in sales),
        *(_classify_reversal(row, link, by_order) for row, link in link_reversals(reversals, sales)),
    ]
    marked = [(row, replace(verdict, has_shared_identity=row.customer_identity_sha in shared)) for row, verdict in live]
    return marked + removed


def _find_shared(rows: Sequence[LedgerRow], most_orders: int) -> set[str]:
    times = defaultdict(lambda: defaultdict(list))
    for row in rows:
        is_sold = row.status is Status.PAID and not (row.removed or row.is_reversal)
        if is_sold and row.customer_identity_sha and row.transaction_at:
            times[row.customer_identity_sha][row.order_id].append(row.transaction_at)
    shared = set()
    for customer, orders in times.items():
        starts = list(map(min, orders.values()))
        if any(sum(start <= at < start + timedelta(days=30) for at in starts) > most_orders for start in starts):
            shared.add(customer)
    return shared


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


def _mark_awaited_upsell(row, classification, by_order):
    opens = (classification.initial_order_id, classification.initial_transaction_id) == (row.order_id, row.txn_id)
    awaits = any(
        verdict.classification_method is ClassificationMethod.AWAITING_ENRICHMENT and line.net_value > 0
        for line, verdict in by_order[row.order_id]
    )
    return row, replace(classification, window_has_upsell=True) if opens and awaits else classification


def _link_rebill(row, classification, by_customer):
    is_parentless = classification.transaction_class == "rebill" and not (row.parent_order_id or row.parent_txn_id)
    if not (is_parentless and row.customer_identity_sha and row.transaction_at and _get_product(row)):
        return row, classification
    bought = [
        (sale, verdict)
        for sale, verdict in by_customer[row.customer_identity_sha]
        if verdict.window_started_at
        and sale.transaction_at < row.transaction_at
        and _get_product(sale) == _get_product(row)
    ]
    latest = max(bought, key=lambda entry: entry[0].transaction_at, default=None)
    return row, _link_checkout(classification, latest[1]) if latest else classification


def _link_checkout(classification, of_sale):
    return replace(
        classification,
        checkout_order_id=of_sale.initial_order_id,
        checkout_txn_id=of_sale.initial_transaction_id,
        checkout_at=of_sale.window_started_at,
    )


def _get_product(row):
    return row.product_id or row.product_name


def _choose_product(row, link, by_order):
    """The product of the line that is named, unless its transaction has others. Else the order's only product."""
    lines = [line for line, _ in by_order.get(_get_sale_order_id(row), [])]
    if link.line_class:
        of_transaction = {
            _get_product(line) for line in lines if re.sub(r":\d+$", "", line.txn_id) == row.parent_txn_id
        }
        return None if len(of_transaction) > 1 else _get_product(link.sale)
    products = set(map(_get_product, lines)) - {None}
    return products.pop() if len(products) == 1 else None


def _classify_reversal(row, link, by_order):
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
    if not link:
        return row, classification

    sale = link.sale
    name = row.order_name or (sale.order_name if sale.order_id == row.order_id else None)
    row = replace(row, order_name=name, **{field: getattr(sale, field) for field in DIMENSIONS})
    classification = replace(
        _link_checkout(classification, dict(by_order[sale.order_id])[sale]),
        sale_order_id=sale.order_id,
        sale_at=sale.transaction_at,
        sale_product=_choose_product(row, link, by_order),
    )
    if link.line_class:
        classification = replace(classification, sale_txn_id=sale.txn_id, sale_class=link.line_class)
    return row, classification
