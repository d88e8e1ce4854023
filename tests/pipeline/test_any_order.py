"""The ledger depends on the facts alone: not on their order, batching, repetition or route."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.connectors.generic.webhook import read
from app.ledger.accounts import ConnectorAddress
from app.ledger.models import Feed
from app.pipeline.leases import Lease
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import Writer, build_source
from tests.support.reference import FIELDS, ledger_of
from tests.vendors.generic import webhook

TIMES = ["02T10:00:00", "02T10:00:00", "02T10:05:00", "03T09:00:00", "03T10:00:00", "03T10:00:01", "04T09:30:00"]
facts = st.fixed_dictionaries(
    {
        "order_id": st.sampled_from(["9", "10", "a", "é"]),
        "txn_id": st.sampled_from("xyz"),
        "customer_id": st.sampled_from(["c1", "c1", "c1", "c2", None]),
        "transaction_at": st.sampled_from([*(f"2026-03-{time}Z" for time in TIMES), "2026-03-02", None]),
        "amount": st.sampled_from(["19.99", "639.30", "0"]),
        "type": st.sampled_from(["sale"] * 5 + ["upsell", "rebill", "refund", "refund", "chargeback"]),
        "status": st.sampled_from(["paid"] * 5 + ["test"]),
        "parent_txn_id": st.sampled_from([None, *"xyz"]),
    }
)


@st.composite
def histories(draw):
    """Some records, and those records shuffled, repeated and cut into deliveries."""
    drawn = draw(st.lists(facts, min_size=4, max_size=14))
    records = [fact | {"updated_at": f"2026-04-01T00:{minute:02}:00Z"} for minute, fact in enumerate(drawn)]
    arrivals = draw(st.permutations(records + draw(st.lists(st.sampled_from(records), max_size=4))))
    cuts = sorted(draw(st.sets(st.integers(1, len(arrivals) - 1), max_size=5)))
    return records, [arrivals[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def ledger(brand):
    rows = [row | {"net_value": Decimal(row["net_value"])} for row in brand.rows()]
    return {(row["order_id"], row["txn_id"]): tuple(row[field] for field in FIELDS) for row in rows}


@pytest.mark.slow
@settings(max_examples=8)
@given(histories(), st.randoms())
def test_webhooks_and_files_in_any_order_give_the_reference_ledger(new_brand, history, chance):
    (records, deliveries), brand = history, new_brand()
    for delivery in deliveries:
        if chance.random() < 0.3:
            brand.upload(json.dumps(delivery))
        else:
            brand.post(*webhook(delivery))
        if chance.random() < 0.7:
            brand.settle()
    brand.settle()
    assert ledger(brand) == ledger_of(records)
    assert brand.replay(full=True)["rows_written"] == 0


@settings(max_examples=20)
@given(histories())
def test_the_writer_gives_the_reference_ledger_after_every_batch(new_brand, runtime, history):
    (_, deliveries), brand = history, new_brand()
    writer = Writer(
        runtime.store, ConnectorAddress(brand.name, brand.connector), Lease(lambda: True, after_lapse=False)
    )
    arrived = []
    for number, delivery in enumerate(deliveries):
        source = build_source(runtime.store, writer.address, Feed.WEBHOOK, str(number), runtime.store.db.read_clock())
        writer.apply([Batch(source, "", list(read(source, {}, json.dumps(delivery).encode())))])
        arrived += delivery
        assert ledger(brand) == ledger_of(arrived)
