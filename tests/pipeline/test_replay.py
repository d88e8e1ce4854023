"""A replay passes over what SQL proves right, and must miss nothing by it."""

import dataclasses
import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import ConnectorAddress
from app.ledger.classifier import classify
from app.ledger.models import (
    WHOLE_ORDER,
    Classification,
    ClassificationMethod,
    Status,
    TimestampTrust,
    TransactionClass,
    get_rows,
)
from app.store.tables.sales import encode_rows
from tests.support.rows import MONDAY, row

HOURS = [0, 0, 0, 1, 1, 23, 24, 24.5, 25, 48, 49, 99]
ODDITIES = [
    *[
        {"explicit_class": kind}
        for kind in (
            TransactionClass.UPSELL,
            TransactionClass.UPSELL,
            TransactionClass.INITIAL_COMPONENT,
            TransactionClass.INITIAL_SALE,
        )
    ],
    *[{"transaction_timestamp_trust": trust} for trust in (TimestampTrust.INFERRED, TimestampTrust.UNTRUSTED)],
    {"customer_identity_sha": None, "customer_identity_source": None},
    {"status": Status.DECLINED},
    {"is_rebill": True},
    {"hour": None},
    {"amount": "0"},
    {"product_id": None, "product_name": "Tea"},
]
ODD_REVERSALS = [
    {"parent_txn_id": None},
    {"parent_txn_id": "nothing"},
    {"parent_order_id": None},
    {"parent_order_id": None, "order_id": "elsewhere"},
    {"is_chargeback": True},
    {"is_void": True},
    {"status": Status.PENDING},
    {"customer_identity_sha": "another", "customer_identity_source": "email"},
]


class Ledger:
    def __init__(self, brand, store):
        self.brand, self.store, self.address = brand, store, ConnectorAddress(brand.name, brand.connector)
        self.sales, self.orders = store.sales(self.address), set()

    def put(self, entries):
        """Stores these as they are, right or wrong."""
        self.orders |= {fact.order_id for fact, _ in entries}
        own = [(replace(fact, client=self.brand.name, connector=self.brand.connector), v) for fact, v in entries]
        self.sales.write([encode_rows(own, self.sales.read_next_stamp())])

    def unproved(self):
        return {order for order, _ in self.sales.list_orders_by_customer(None, only_unproved=True)}

    def wrong(self):
        stored = self.sales.read_orders(self.orders)
        return set(stored) - set(classify(get_rows(stored)))


@pytest.fixture
def ledger(brand, runtime):
    return Ledger(brand, runtime.store)


def history(chance, name):
    """One customer's rows, crowded round the edges of their windows. No id is shared with another history."""
    rows = []
    for order in chance.sample(["9", "10", "a", "b"], chance.randint(1, 4)):
        hour = chance.choice(HOURS)
        for line in range(chance.choice([1, 1, 2, 3])):
            facts = {"hour": hour, "customer_identity_sha": name, "line_position": chance.randrange(2)}
            odd = chance.choice(ODDITIES) if chance.random() < 0.25 else {}
            rows.append(row(f"{name}-{order}", f"{name}-{order}-{line}", **facts | {"product_id": f"p{line}"} | odd))
    for sale in chance.sample(rows, min(len(rows), chance.choice([0, 1, 1, 2]))):
        facts = {"parent_order_id": sale.order_id, "parent_txn_id": sale.txn_id, "is_refund": True}
        nobody = {"customer_identity_sha": None, "customer_identity_source": None}
        odd = dict(chance.choice(ODD_REVERSALS) if chance.random() < 0.3 else {})
        odd |= {field: f"{name}-{odd[field]}" for field in ("order_id", "customer_identity_sha") if field in odd}
        rows.append(row(sale.order_id, f"refund:{sale.txn_id}", "-5", 200, **facts | nobody | odd))
    return rows


def with_one_wrong_field(chance, entries):
    """The wrong value is often one that a neighbour rightly has."""
    facts = get_rows(entries)
    times = [None, MONDAY + timedelta(microseconds=1), *(fact.transaction_at for fact in facts)]
    orders, txns = [None, *(fact.order_id for fact in facts)], [None, *(fact.txn_id for fact in facts)]
    values = {
        "transaction_class": list(TransactionClass),
        "classification_method": [None, *ClassificationMethod],
        "classification_confidence": [0.0, 0.5, 0.9, 1.0],
        "classification_version": [0],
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
    }
    assert tuple(values) == Classification.__struct_fields__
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
def test_a_replay_repairs_any_damage(ledger, damage):
    chance = random.Random(8)
    ledger.put([entry for n in range(2_000) for entry in damage(chance, classify(history(chance, f"c{n}")))])
    wrong = ledger.wrong()
    assert len(wrong) > 1_000
    assert ledger.brand.replay(full=True)["rows_written"] == len(wrong)
    assert ledger.wrong() == set()
    # Enough of these histories can be proved for the screen to have been put to the test.
    assert len(ledger.unproved()) < len(ledger.orders) * 0.6


def test_damage_that_agrees_with_itself_is_not_proved(ledger):
    def own(name, txn="1", **facts):
        return row(name, txn, customer_identity_sha=name, **facts)

    [(_, opening)] = classify([own("explicit")])
    marked = replace(opening, classification_method=ClassificationMethod.VENDOR_EXPLICIT, classification_confidence=1.0)
    windowless = Classification(
        TransactionClass.UPSELL, ClassificationMethod.FIXED_24H, 0.9, opening.classification_version
    )
    declined = own("declined", hour=None, status=Status.DECLINED)
    _, counted = classify([own("declined", hour=None), own("declined", "2", is_refund=True, parent_txn_id="1")])
    explicit = (
        own("explicit", explicit_class=TransactionClass.UPSELL),
        replace(marked, transaction_class=TransactionClass.UPSELL),
    )
    ledger.put([explicit, (own("windowless"), windowless), *classify([declined]), counted])
    assert ledger.unproved() == {"explicit", "windowless", "declined"}


def test_ordinary_customers_never_reach_the_classifier(ledger):
    nobody = {"customer_identity_sha": None, "customer_identity_source": None}
    rows = [
        *(row("checkout", txn) for txn in "12"),
        row("checkout", "3", "-5", 99, is_refund=True, parent_txn_id="2", **nobody),
        row("offer", hour=1, explicit_class=TransactionClass.UPSELL),
        row("upsell", hour=24),
        row("return", hour=25),
        row("declined", status=Status.DECLINED),
        row("rebill", hour=720, is_rebill=True),
        row("undated", hour=None),
        row("guest", **nobody),
        row("guest", "2", "-5", 99, is_chargeback=True, parent_txn_id="1", **nobody),
        row("marked", explicit_class=TransactionClass.UPSELL, customer_identity_sha="another"),
    ]
    ledger.put(classify(rows))
    assert ledger.unproved() == set()
    assert ledger.brand.replay(full=True)["progress"] == {"done": 9, "total": 9}


def test_a_replay_joins_customers_that_were_merged(ledger):
    ledger.put(classify([row("A", customer_identity_sha="old"), row("B", hour=1, customer_identity_sha="young")]))
    ledger.store.merges(ledger.address).add([("old", "young")])
    ledger.brand.replay(full=True)
    assert ledger.brand.rows("transaction_class") == ["initial_sale", "upsell"]


def test_a_replay_lets_a_vendor_restate_every_row(ledger, monkeypatch):
    ledger.put(classify([row()]))
    restating = dataclasses.replace(VENDORS["generic"], postprocess=lambda _, rows: [replace(rows[0], is_rebill=True)])
    monkeypatch.setitem(VENDORS, "generic", restating)
    ledger.brand.replay(full=True)
    assert ledger.brand.rows("transaction_class") == ["rebill"]


def test_a_replay_removes_what_a_stalled_writer_left_beside_its_replacement(ledger):
    total = row("A", "total", is_legacy=True, customer_identity_sha="another")
    ledger.put(classify([row("A"), total, row("B", record_id=WHOLE_ORDER, removed=True), row("B", "2", hour=99)]))
    ledger.brand.replay(full=True)
    assert ledger.brand.rows("order_id", "txn_id") == [("A", "1")]
