"""The one classifier. `docs/classification.md` gives its rules as a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

from msgspec.structs import replace

from app.ledger.models import Class, Entry, Method, Row, Status, Trust, Verdict
from app.ledger.reversal_links import Link, links
from app.ledger.windows import Moment, ambiguous, moment, windows

VERSION = 1
"""Raise this with any change to the rules: every connector is then replayed in full."""

_INHERITED = "sale"
_verdict = partial(Verdict, classification_version=VERSION)


def classify(rows: Iterable[Row]) -> list[Entry]:
    """A verdict for each of one connector's rows, in no particular order. A removed row gets an empty one.

    The rows must hold the whole history of each customer among them, and the sale of each reversal.
    """
    sales: list[Entry] = []
    removed: list[Entry] = []
    reversals: list[Row] = []
    customers: dict[str, tuple[list[Moment], list[Moment]]] = defaultdict(lambda: ([], []))
    for row in rows:
        if row.removed:
            removed.append((row, Verdict()))
        elif row.is_refund or row.is_chargeback:
            reversals.append(row)
        else:
            verdict = _by_its_own_facts(row, row.status)
            if row.customer_identity_sha and row.transaction_at and (verdict is None or _joins(row, verdict)):
                customers[row.customer_identity_sha][verdict is not None].append(moment(row.transaction_at, row))
            elif verdict:
                sales.append((row, verdict))

    for timeline, explicit in customers.values():
        sales.extend(_by_the_clock(sorted(timeline), sorted(explicit)))
    return sales + [_reversal(row, link) for row, link in links(reversals, sales)] + removed


def _by_its_own_facts(row: Row, status: Status) -> Verdict | None:
    return _first_rule(
        status,
        row.is_legacy,
        "chargeback" if row.is_chargeback else "refund" if row.is_refund else "rebill" if row.is_rebill else None,
        row.explicit_class,
        not row.customer_identity_sha,
        row.transaction_at and row.transaction_timestamp_trust,
        row.awaiting_enrichment,
    )


@cache
def _first_rule(
    status: Status,
    is_legacy: bool,
    lifecycle: str | None,
    explicit: Class | None,
    is_anonymous: bool,
    trust: Trust | None,
    is_awaiting: bool,
) -> Verdict | None:
    """The first rule that needs no other row, or None if only the clock can tell."""
    if status is not Status.PAID:
        return _verdict(Class.UNKNOWN, Method.NOT_REPORTABLE, excluded_as=status)
    if is_legacy:
        return _verdict(Class.UNKNOWN, Method.LEGACY)
    if lifecycle:
        return _verdict(Class(lifecycle), Method.VENDOR_LIFECYCLE, 1.0)
    if explicit:
        return _verdict(explicit, Method.VENDOR_EXPLICIT, 1.0)
    if is_anonymous:
        return _verdict(Class.UNKNOWN, Method.MISSING_IDENTITY)
    if trust is None:
        return _verdict(Class.UNKNOWN, Method.MISSING_TIMESTAMP)
    if trust is Trust.UNTRUSTED:
        return _verdict(Class.UNKNOWN, Method.AWAITING_ENRICHMENT if is_awaiting else Method.UNTRUSTED_TIMESTAMP)
    return None


def _joins(row: Row, verdict: Verdict) -> bool:
    """Whether an explicit row takes its place in a window that covers it."""
    return (
        verdict.transaction_class in (Class.UPSELL, Class.INITIAL_COMPONENT)
        and row.transaction_timestamp_trust is Trust.EXACT
    )


def _by_the_clock(timeline: list[Moment], explicit: list[Moment]) -> Iterator[Entry]:
    doubtful = set(ambiguous(timeline))
    if doubtful:
        yield from ((row, _verdict(Class.UNKNOWN, Method.AMBIGUOUS_CHRONOLOGY)) for *_, row in doubtful)
        timeline = [one for one in timeline if one not in doubtful]

    outside = set(explicit)
    for opener, others in windows(timeline, explicit):
        yield from _window(opener, others)
        if outside:
            outside.difference_update(others)
    yield from ((row, verdict) for *_, row in outside if (verdict := _by_its_own_facts(row, row.status)))


def _window(first: Moment, others: list[Moment]) -> Iterator[Entry]:
    start, *_, opener = first
    upsells = 0
    alike: dict[tuple[Class | None, bool, Trust | None], Verdict] = {}
    for at, _, _, _, _, row in others:
        kind = row.explicit_class, at > start, row.transaction_timestamp_trust
        verdict = alike.get(kind)
        if not verdict:
            verdict = alike[kind] = _in_window(row, Class.UPSELL if at > start else Class.INITIAL_COMPONENT, opener)
        if verdict.transaction_class == "upsell":
            verdict = replace(verdict, upsell_sequence=(upsells := upsells + 1))
        yield row, verdict
    yield opener, replace(_in_window(opener, Class.INITIAL_SALE, opener), window_has_upsell=upsells > 0)


def _in_window(row: Row, by_clock: Class, opener: Row) -> Verdict:
    if row.explicit_class:
        decided = row.explicit_class, Method.VENDOR_EXPLICIT, 1.0
    else:
        decided = by_clock, Method.FIXED_24H, 0.5 if row.transaction_timestamp_trust is Trust.INFERRED else 0.9
    return _verdict(
        *decided,
        initial_transaction_id=opener.txn_id,
        initial_order_id=opener.order_id,
        window_started_at=opener.transaction_at,
    )


def _reversal(row: Row, link: Link | None) -> Entry:
    if row.customer_identity_source in (None, _INHERITED):
        customer = link.sale.customer_identity_sha if link else None
        row = replace(row, customer_identity_sha=customer, customer_identity_source=customer and _INHERITED)

    status = row.status
    if status is Status.PAID and link:
        status = link.sale.status
    if status is Status.PAID and row.is_void and not (link and link.line_class):
        status = Status.VOIDED
    verdict = _by_its_own_facts(row, status)
    assert verdict, "a reversal never reaches the clock"
    if link:
        verdict = replace(verdict, sale_order_id=link.sale.order_id, sale_at=link.sale.transaction_at)
    if link and link.line_class:
        product = link.sale.product_id or link.sale.product_name
        verdict = replace(verdict, sale_txn_id=link.sale.txn_id, sale_class=link.line_class, sale_product=product)
    return row, verdict
