from app.ledger.accounts import ConnectorAddress
from app.ledger.classifier import classify
from app.ledger.models import get_rows
from benchmarks.ledger import fill


def test_the_benchmarks_ledger_is_classified_as_the_classifier_would(runtime):
    address = ConnectorAddress("generated", "sales")
    fill(runtime.store, 1_000, address)
    sales = runtime.store.sales(address)
    stored = sales.read_orders(order for order, _ in sales.list_orders_by_customer(None, only_unproved=False))
    assert len(stored) == 1_000
    assert set(classify(get_rows(stored))) == set(stored)
