"""The facts that follow from the connector's options, or from a receipt's other reversals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from app.connectors.clickbank.normalize.currency import UNCONFIRMED, choose_currency
from app.ledger.accounts import Connector
from app.ledger.models import Completeness, LedgerRow, Status

MAX_CLOCK_SKEW = timedelta(minutes=5)
"""How far apart the two feeds' times for one transaction are allowed to be."""


def postprocess(connector: Connector, rows: list[LedgerRow]) -> list[LedgerRow]:
    duplicates = set(_find_duplicates(filter(_may_count, rows)))
    return [_apply_currency_option(connector, _mark_if_duplicate(row, duplicates)) for row in rows]


def _may_count(row: LedgerRow) -> bool:
    return row.is_reversal and row.status in (Status.PAID, Status.DUPLICATE)


def _mark_if_duplicate(row: LedgerRow, duplicates: set[str]) -> LedgerRow:
    if not _may_count(row):
        return row
    return replace(row, status=Status.DUPLICATE if row.record_id in duplicates else Status.PAID)


def _find_duplicates(reversals: Iterable[LedgerRow]) -> Iterator[str]:
    """Find the notified reversals that the API also lists, at a slightly different time.

    Each listed reversal accounts for at most one notified reversal.
    """
    alike: dict[object, tuple[dict[str, datetime], dict[str, datetime]]] = defaultdict(lambda: ({}, {}))
    for row in reversals:
        if row.transaction_at:
            notified, listed = alike[row.order_id, row.is_refund, row.order_total]
            same_feed = notified if row.detail is Completeness.THIN else listed
            same_feed[row.record_id] = row.transaction_at
    for notified, listed in alike.values():
        unmatched = sorted(listed.values())
        for record_id, at in sorted(notified.items()):
            near = next((other for other in unmatched if abs(other - at) <= MAX_CLOCK_SKEW), None)
            if near:
                unmatched.remove(near)
                yield record_id


def _apply_currency_option(connector: Connector, row: LedgerRow) -> LedgerRow:
    if row.gap != UNCONFIRMED:
        return row
    facts = msgspec.json.decode(row.source_payload)
    return replace(row, currency=choose_currency(connector, facts["currency"], facts.get("version")))
