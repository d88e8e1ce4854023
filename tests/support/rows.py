"""Ledger rows for tests that need no storage."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from app.ledger.classification import classifier
from app.ledger.frames import to_classified_rows, to_frame
from app.ledger.models import Feed, LedgerRow, TimestampTrust

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def row(order="A", txn="1", amount="10", hour=0, **fields):
    facts = {
        "client": "c",
        "connector": "c",
        "order_id": order,
        "txn_id": txn,
        "record_id": txn,
        "feed": Feed.WEBHOOK,
        "delivery_id": "d",
        "received_at": MONDAY,
        "transaction_at": None if hour is None else MONDAY + timedelta(hours=hour),
        "transaction_timestamp_trust": None if hour is None else TimestampTrust.EXACT,
        "customer_identity_sha": "someone",
        "customer_identity_source": "email",
        "net_value": Decimal(amount),
        "currency": "USD",
    }
    return LedgerRow(**facts | fields)


def classify(rows, real_identities=()):
    """Each row with its classification, from the product's classifier."""
    return to_classified_rows(classifier.classify(to_frame(list(rows)), real_identities))
