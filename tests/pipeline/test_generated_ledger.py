from app.ledger.accounts import ConnectorAddress
from app.ledger.models import get_rows
from benchmarks.ledger import fill
from tests.support.rows import classify


def test_the_benchmarks_ledger_is_classified_as_the_classifier_would(runtime):
    address = ConnectorAddress("generated", "sales")
    fill(runtime.store, 1_000, address)
    sales = runtime.store.sales(address)
    stored = sales.read_orders(set(sales.read_page(("", None), ["order_id"])["order_id"]))
    assert len(stored) == 1_000
    assert set(classify(get_rows(stored))) == set(stored)
