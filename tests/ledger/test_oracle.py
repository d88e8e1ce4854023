"""The classifier against the same rules written a row at a time."""

import random

import pytest
from msgspec.structs import replace

from app.ledger.classification import shared_identities
from app.ledger.models import ClassificationMethod, TransactionClass
from tests.support import oracle
from tests.support.histories import make_history
from tests.support.rows import classify, row


def disturb(chance, fact):
    changes = [{"removed": True}, {"is_legacy": True}, {"txn_id": fact.txn_id[-3:]}, {"parent_txn_id": "9-0"}]
    changes += [{"txn_id": f"{fact.txn_id[:-1]}0:2"}]
    return replace(fact, **chance.choice(changes)) if chance.random() < 0.06 else fact


@pytest.mark.parametrize("seed", range(3))
def test_thousands_of_histories_get_the_same_classes(seed, monkeypatch):
    monkeypatch.setattr(shared_identities, "MAX_ORDERS", 3)
    chance = random.Random(seed)
    facts = [disturb(chance, fact) for number in range(3_000) for fact in make_history(chance, f"c{number}")]
    rows = list({(fact.order_id, fact.txn_id): fact for fact in facts}.values())
    chance.shuffle(rows)

    found = classify(rows)
    assert set(found) == set(oracle.classify(rows, most_orders=3))
    assert {verdict.classification_method for _, verdict in found} == {None, *ClassificationMethod}
    assert {verdict.transaction_class for _, verdict in found} == set(TransactionClass)


def test_runs_of_many_days_get_the_same_windows():
    chance = random.Random(1)
    rows = [row(str(n), hour=chance.randrange(600), customer_identity_sha=f"c{n % 40}") for n in range(2_000)]
    assert set(classify(rows)) == set(oracle.classify(rows))


def test_no_rows_have_no_classes():
    assert classify([]) == []
