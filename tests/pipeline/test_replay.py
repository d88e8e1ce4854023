"""A replay classifies some customers at a time, and must miss nothing by it."""

import dataclasses
import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import ConnectorAddress
from app.ledger.frames import to_classified_frame
from app.ledger.models import (
    WHOLE_ORDER,
    Classification,
    ClassificationMethod,
    Status,
    TimestampTrust,
    TransactionClass,
    get_rows,
)
from app.pipeline import replay
from app.store.tables.jobs import Job, JobStatus, ReplayTask
from tests.support.histories import HOURS, make_history
from tests.support.oracle import classify
from tests.support.rows import MONDAY, row


class Ledger:
    def __init__(self, brand, store):
        self.brand, self.store, self.address = brand, store, ConnectorAddress(brand.name, brand.connector)
        self.sales, self.orders = store.sales(self.address), set()

    def put(self, entries):
        """Stores these as they are, right or wrong."""
        self.orders |= {fact.order_id for fact, _ in entries}
        own = [(replace(fact, client=self.brand.name, connector=self.brand.connector), v) for fact, v in entries]
        self.sales.write(to_classified_frame(own), self.sales.read_next_stamp())

    def wrong(self):
        stored = self.sales.read_orders(self.orders)
        return set(stored) - set(classify(get_rows(stored)))


@pytest.fixture
def ledger(brand, runtime):
    return Ledger(brand, runtime.store)


def with_one_wrong_field(chance, entries):
    """The wrong value is often one that a neighbour rightly has."""
    facts = get_rows(entries)
    times = [None, MONDAY + timedelta(microseconds=1), *(fact.transaction_at for fact in facts)]
    orders, txns = [None, *(fact.order_id for fact in facts)], [None, *(fact.txn_id for fact in facts)]
    values = {
        "transaction_class": list(TransactionClass),
        "classification_method": [None, *ClassificationMethod],
        "classification_confidence": [0.0, 0.5, 0.9, 1.0],
        "excluded_as": [None, Status.PAID, Status.DECLINED, Status.VOIDED],
        "initial_transaction_id": txns,
        "initial_order_id": orders,
        "window_started_at": times,
        "window_has_upsell": [True, False],
        "upsell_sequence": [None, 0, 1, 2, 3],
        "sale_order_id": orders,
        "sale_txn_id": txns,
        "sale_at": times,
        "sale_class": [None, *TransactionClass],
        "sale_product": [None, "", "p0", "p1"],
        "has_shared_identity": [True],
        "checkout_order_id": orders,
        "checkout_txn_id": txns,
        "checkout_at": times,
    }
    assert {*values, "classification_version"} == set(Classification.__struct_fields__)
    place, field = chance.randrange(len(entries)), chance.choice(list(values))
    fact, verdict = entries[place]
    if fact.is_reversal and chance.random() < 0.2:
        who, source = chance.choice([None, facts[0].customer_identity_sha]), chance.choice([None, "sale"])
        fact = replace(fact, customer_identity_sha=who, customer_identity_source=source)
    else:
        verdict = replace(verdict, **{field: chance.choice([v for v in values[field] if v != getattr(verdict, field)])})
    return [*entries[:place], (fact, verdict), *entries[place + 1 :]]


def with_one_stale_fact(chance, entries):
    """Verdicts that agree with each other, since they were right before a row moved, changed or went."""
    place = chance.randrange(len(entries))
    fact, verdict = entries[place]
    changes = [
        {
            "transaction_at": MONDAY + timedelta(hours=chance.choice(HOURS)),
            "transaction_timestamp_trust": TimestampTrust.EXACT,
        },
        {"transaction_timestamp_trust": fact.transaction_at and chance.choice(list(TimestampTrust))},
        {"explicit_class": chance.choice([None, TransactionClass.UPSELL, TransactionClass.INITIAL_COMPONENT])},
        {"status": chance.choice([Status.PAID, Status.TEST])},
        {"line_position": 1 - fact.line_position},
        {"net_value": fact.net_value * 0},
        {"is_rebill": not fact.is_rebill},
        {"product_id": "other"},
        {"parent_txn_id": chance.choice(entries)[0].txn_id},
    ]
    changed = [(replace(fact, **chance.choice(changes)), verdict)] if chance.random() < 0.8 else []
    return entries[:place] + changed + entries[place + 1 :]


def in_two_halves(chance, entries):
    """Each half is classified as if the other did not exist."""
    rows = chance.sample(get_rows(entries), len(entries))
    cut = chance.randrange(len(rows))
    return classify(rows[:cut]) + classify(rows[cut:])


@pytest.mark.parametrize("damage", [with_one_wrong_field, with_one_stale_fact, in_two_halves])
def test_a_replay_repairs_any_damage(ledger, damage, monkeypatch):
    monkeypatch.setattr(replay, "PAGE_ROWS", 2_000)
    chance = random.Random(8)
    ledger.put([entry for n in range(2_000) for entry in damage(chance, classify(make_history(chance, f"c{n}")))])
    wrong = ledger.wrong()
    assert len(wrong) > 1_000
    assert ledger.brand.replay(full=True)["rows_written"] == len(wrong)
    assert ledger.wrong() == set()


def test_a_replay_joins_customers_that_were_merged(ledger):
    ledger.put(classify([row("A", customer_identity_sha="old"), row("B", hour=1, customer_identity_sha="young")]))
    ledger.store.merges(ledger.address).add([("old", "young")])
    ledger.brand.replay(full=True)
    assert ledger.brand.rows("transaction_class") == ["initial_sale", "upsell"]


def test_a_replay_applies_options_that_an_earlier_one_failed_to(ledger, monkeypatch):
    ledger.put(classify([row()]))
    restating = dataclasses.replace(VENDORS["generic"], postprocess=lambda _, rows: [replace(rows[0], is_rebill=True)])
    monkeypatch.setitem(VENDORS, "generic", restating)
    ledger.store.jobs.save(Job(address=ledger.address, task=ReplayTask(restates=True), status=JobStatus.FAILED))
    ledger.brand.replay(full=True)
    assert ledger.brand.rows("transaction_class") == ["rebill"]


def test_a_replay_removes_what_a_stalled_writer_left_beside_its_replacement(ledger):
    total = row("A", "total", is_legacy=True, customer_identity_sha="another")
    ledger.put(classify([row("A"), total, row("B", record_id=WHOLE_ORDER, removed=True), row("B", "2", hour=99)]))
    ledger.brand.replay(full=True)
    assert ledger.brand.rows("order_id", "txn_id") == [("A", "1")]


def test_new_rules_rewrite_only_the_rows_whose_class_they_change(ledger):
    entries = classify([row("A"), row("B", hour=1)])
    ledger.put([(fact, replace(verdict, classification_version=1, upsell_sequence=None)) for fact, verdict in entries])
    assert ledger.brand.replay(full=True)["rows_written"] == 1


def test_a_routine_replay_visits_only_recent_customers_and_each_of_them_whole(ledger):
    recently = (datetime.now(UTC) - MONDAY) / timedelta(hours=1)
    rows = [row("old", hour=-20_000), row("new", hour=recently), row("gone", hour=-20_000, customer_identity_sha="x")]
    ledger.put([(fact, Classification()) for fact in rows])
    assert ledger.brand.replay()["rows_written"] == 2
