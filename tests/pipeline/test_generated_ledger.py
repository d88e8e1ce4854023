from app.ledger.accounts import Address
from app.ledger.classifier import classify
from app.ledger.models import rows_of
from benchmarks.ledger import fill


def test_the_benchmarks_ledger_is_classified_as_the_classifier_would(runtime):
    address = Address("generated", "sales")
    fill(runtime.store, 1_000, address)
    sales = runtime.store.sales(address)
    stored = sales.of_orders(order for order, _ in sales.orders_by_customer(None, only_unproved=False))
    assert len(stored) == 1_000
    assert set(classify(rows_of(stored))) == set(stored)
