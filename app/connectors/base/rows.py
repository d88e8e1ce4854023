"""The part of a row that is the same for every vendor."""

from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from app.connectors.base.contract import Source
from app.ledger.identity import Identity, hash_emails, redact_contacts, redact_emails
from app.ledger.models import LedgerRow, TimestampTrust
from app.ledger.money import ZERO
from app.ledger.record_versions import RecordVersion
from app.ledger.times import parse_time

MAX_ID = 255
MAX_TEXT = 4_096

Mark = tuple[Decimal, dict[str, Any]]
"""A running total that a sale is marked with, and `timed` for its latest date: empty to take the sale's."""
NO_MARK: Mark = ZERO, {}


def blank(source: Source, order_id: str, record_id: str) -> LedgerRow:
    """A row that says only which state of which record it belongs to, for `replace` to fill in."""
    order_id, record_id = (hash_emails(source.identity_key, source.client.name, its) for its in (order_id, record_id))
    return LedgerRow(
        client=source.client.name,
        connector=source.connector.name,
        order_id=order_id,
        txn_id=record_id,
        record_id=record_id,
        feed=source.feed,
        delivery_id=source.delivery_id,
        received_at=source.received_at,
        net_value=ZERO,
        currency=source.client.currency,
    )


def removal(record: LedgerRow) -> RecordVersion:
    """The state that removes a record. Its update time is its trigger time."""
    moment = record.triggered_at or record.received_at
    marker = f"removed:{record.record_id}"
    return (msgspec.structs.replace(record, txn_id=marker, removed=True, source_updated_at=moment),)


def marked_reversals(sale: LedgerRow, charged: Decimal, chargeback: Mark, refund: Mark = NO_MARK) -> list[LedgerRow]:
    """The reversals of a sale that the vendor only marks. They never exceed it, and the chargeback counts first."""
    found = []
    for kind, (amount, when) in (("chargeback", chargeback), ("refund", refund)):
        taken = min(abs(amount), charged)
        if taken:
            charged -= taken
            found.append(
                msgspec.structs.replace(
                    sale,
                    txn_id=f"{kind}:{sale.txn_id}",
                    is_chargeback=kind == "chargeback",
                    is_refund=kind == "refund",
                    is_rebill=False,
                    explicit_class=None,
                    parent_order_id=sale.order_id,
                    parent_txn_id=sale.txn_id,
                    net_value=-taken,
                    # Which units a part of the money stands for is not known.
                    quantity=sale.quantity if taken == sale.net_value else None,
                    **when,
                )
            )
    return found


def timed(at: datetime | None, field: str, trust: TimestampTrust = TimestampTrust.EXACT) -> dict[str, Any]:
    return {
        "transaction_at": at,
        "transaction_timestamp_source": field if at else None,
        "transaction_timestamp_trust": trust if at else None,
    }


def timed_as_written(source: Source, written: str | None, field: str) -> dict[str, Any]:
    """`timed` for an ISO 8601 time. Empty without one."""
    if not written:
        return {}
    at, trust = parse_time(written, field, source.zone, source.client.zone)
    return timed(at, field, trust)


def belonging_to(identity: Identity) -> dict[str, Any]:
    return {
        "customer_identity_sha": identity.sha,
        "customer_identity_source": identity.source,
        "email_sha": identity.email_sha,
    }


def text(value: object) -> str | None:
    """A vendor's free text as the ledger keeps it."""
    return None if value is None else redact_emails(str(value).strip()[:MAX_TEXT]) or None


label = lru_cache(maxsize=8192)(text)
"""`text`, for what an account repeats over all of its sales: products, tags and campaigns."""


@lru_cache(maxsize=8192)
def utm(value: str | None) -> str | None:
    """Give a UTM value as the ledger keeps it."""
    kept = text(value)
    return kept and redact_contacts(kept)


def payload(**facts: Any) -> str:
    """The source's facts, chosen one by one, so that a personal detail cannot slip in."""
    return msgspec.json.encode({name: fact for name, fact in facts.items() if fact is not None}).decode()
