"""The facts that follow from the connector's options, or from a receipt's other reversals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from app.connectors.clickbank.normalize.currency import UNCONFIRMED, currency_of
from app.ledger.accounts import Connector
from app.ledger.models import Completeness, LedgerRow, Status

SKEW = timedelta(minutes=5)
"""How far apart the two feeds' times for one transaction are allowed to be."""


def restate(connector: Connector, rows: list[LedgerRow]) -> list[LedgerRow]:
    echoes = set(_echoes(filter(_may_count, rows)))
    return [_in_currency(connector, _counted_once(row, echoes)) for row in rows]


def _may_count(row: LedgerRow) -> bool:
    return row.is_reversal and row.status in (Status.PAID, Status.DUPLICATE)


def _counted_once(row: LedgerRow, echoes: set[str]) -> LedgerRow:
    if not _may_count(row):
        return row
    return replace(row, status=Status.DUPLICATE if row.record_id in echoes else Status.PAID)


def _echoes(reversals: Iterable[LedgerRow]) -> Iterator[str]:
    """The notified reversals that the API lists under a slightly different time. Each listed one explains only one."""
    alike: dict[object, tuple[dict[str, datetime], dict[str, datetime]]] = defaultdict(lambda: ({}, {}))
    for row in reversals:
        if row.transaction_at:
            notified, listed = alike[row.order_id, row.is_refund, row.order_total]
            (notified if row.detail is Completeness.THIN else listed)[row.record_id] = row.transaction_at
    for notified, listed in alike.values():
        unmatched = sorted(listed.values())
        for record_id, at in sorted(notified.items()):
            near = next((other for other in unmatched if abs(other - at) <= SKEW), None)
            if near:
                unmatched.remove(near)
                yield record_id


def _in_currency(connector: Connector, row: LedgerRow) -> LedgerRow:
    if row.gap != UNCONFIRMED:
        return row
    facts = msgspec.json.decode(row.source_payload)
    return replace(row, currency=currency_of(connector, facts["currency"], facts.get("version")))
