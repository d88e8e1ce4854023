"""Makes a large classified ledger quickly, in SQL. A replay of it must write nothing."""

import argparse
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from app.accounts.changes import put_client, put_connector
from app.ledger.accounts import ConnectorAddress
from app.ledger.classification.classifier import VERSION
from app.runtime import open_runtime
from app.settings import Settings
from app.store.clickhouse.client import TIME
from tests.support.brand import eventually
from tests.vendors.generic import SECRET

ADDRESS = ConnectorAddress("bench", "sales")
END = datetime(2026, 6, 1, tzinfo=UTC)
START = END - timedelta(days=730)
_SECONDS = int((END - START).total_seconds())

# The ledger repeats these visits, with other customers, times, products and prices. Each is a list of orders.
_VISITS = [
    [["initial_sale"]],
    [["initial_sale", "initial_component"], ["upsell"]],
    [["rebill"]],
    [["initial_sale", "initial_component", "initial_component"]],
    [["initial_sale", "refund"]],
    [["initial_sale"], ["offer"], ["upsell"]],
    [["rebill"]],
    [["initial_sale", "initial_component"]],
    [["declined"]],
    [["initial_sale"], ["upsell", "upsell"]],
]
_ORDERS = [(visit, step, kinds) for visit, orders in enumerate(_VISITS) for step, kinds in enumerate(orders)]
_BLOCK_ROWS = 250_000


def _pattern():
    """For each row: its visit, its order, that order's step in the visit, its line, its kind and its upsell number."""
    upsells = [0] * len(_VISITS)
    for order, (visit, step, kinds) in enumerate(_ORDERS):
        for line, kind in enumerate(kinds):
            upsells[visit] += step > 0
            yield visit, order, step, line, kind, upsells[visit], len(_VISITS[visit]) > 1


_PATTERN = list(_pattern())
_COLUMNS = {
    "client": "{client:String}",
    "connector": "{connector:String}",
    "order_id": "toString(order_number)",
    "txn_id": "toString(order_number * 10 + line)",
    "record_id": "txn_id",
    "feed": "'import'",
    "delivery_id": "'generated'",
    "received_at": "transaction_at",
    "detail": "'plain'",
    "transaction_at": "ordered_at + toIntervalDay(if(is_refund, 1 + chance % 14, 0))",
    "transaction_timestamp_source": "'transaction_at'",
    "transaction_timestamp_trust": "'exact'",
    "customer_identity_sha": "lower(hex(HMAC('sha256', concat('customer_id:', customer), unhex({key:String}))))",
    "customer_identity_source": "'customer_id'",
    "status": "if(kind = 'declined', 'declined', 'paid')",
    "is_refund": "kind = 'refund'",
    "is_rebill": "kind = 'rebill'",
    "explicit_class": "if(kind = 'offer', 'upsell', NULL)",
    "parent_order_id": "if(is_refund, order_id, NULL)",
    "parent_txn_id": "if(is_refund, toString(order_number * 10), NULL)",
    "line_position": "line",
    "net_value": "toDecimal64(if(is_refund, -1, 1) * (999 + product * 50), 4) / 100",
    "currency": "'USD'",
    "product_id": "concat('SKU-', product)",
    "product_name": "concat('Product ', product)",
    "quantity": "1",
    "utm_source": "if(is_tagged, ['facebook', 'google', 'tiktok', 'newsletter'][1 + chance % 4], NULL)",
    "utm_medium": "if(is_tagged, if(chance % 4 = 3, 'email', 'cpc'), NULL)",
    "utm_campaign": "if(is_tagged, concat('campaign-', chance % 40), NULL)",
    "utm_content": "if(is_tagged, concat('ad-', chance % 400), NULL)",
    "attribution_eligible": "true",
    "source_payload": "'{}'",
    "transaction_class": "transform(kind, ['offer', 'declined'], ['upsell', 'unknown'], kind)",
    "classification_method": """multiIf(
        kind = 'declined', 'not_reportable', kind = 'offer', 'vendor_explicit', in_window, 'fixed_24h',
        'vendor_lifecycle'
    )""",
    "classification_confidence": "multiIf(kind = 'declined', '0', in_window AND kind != 'offer', '0.9', '1')",
    "classification_version": str(VERSION),
    "excluded_as": "if(kind = 'declined', 'declined', NULL)",
    "initial_transaction_id": "if(in_window, toString((order_number - step) * 10), NULL)",
    "initial_order_id": "if(in_window, toString(order_number - step), NULL)",
    "window_started_at": "if(in_window, visited_at, NULL)",
    "window_has_upsell": "kind = 'initial_sale' AND has_upsell",
    "upsell_sequence": "nullIf(upsell, 0)",
    "sale_order_id": "parent_order_id",
    "sale_txn_id": "parent_txn_id",
    "sale_at": "if(is_refund, ordered_at, NULL)",
    "sale_class": "if(is_refund, 'initial_sale', NULL)",
    "sale_product": "if(is_refund, product_id, NULL)",
    "checkout_order_id": "parent_order_id",
    "checkout_txn_id": "parent_txn_id",
    "checkout_at": "sale_at",
    "synced_at": "now64(6)",
}
_INSERT = f"""
    INSERT INTO marketing_sales ({", ".join(_COLUMNS)})
    WITH
        intDiv(number, {len(_PATTERN)}) AS cycle,
        {_PATTERN}[1 + number % {len(_PATTERN)}] AS one,
        cycle * {len(_VISITS)} + one.1 AS visit,
        1000 + cycle * {len(_ORDERS)} + one.2 AS order_number,
        one.3 AS step, one.4 AS line, one.5 AS kind, one.6 AS upsell, one.7 AS has_upsell,
        1 + visit % {{customers:UInt64}} AS customer,
        {{start:{TIME}}} + toIntervalSecond(intDiv(visit * {_SECONDS}, {{visits:UInt64}})) AS visited_at,
        visited_at + toIntervalMinute(step * 7) AS ordered_at,
        intHash32(visit) AS chance,
        intHash32(order_number * 10 + if(kind = 'refund', 0, line)) % 200 + if(kind = 'rebill', 200, 0) AS product,
        kind NOT IN ('rebill', 'refund', 'declined') AS in_window,
        in_window AND step = 0 AND chance % 7 > 0 AS is_tagged
    SELECT {", ".join(f"{value} AS {name}" for name, value in _COLUMNS.items())}
    FROM numbers({{first:UInt64}}, {{count:UInt64}})
"""


def customers_in(rows):
    """Their ids run from 1. Each comes two or three times, ten months apart."""
    return rows // 5 + 1


def visits_in(rows):
    return rows // len(_PATTERN) * len(_VISITS)


def visit(rows, number):
    """The `customer_id` and the time of one visit, in a ledger of this many rows."""
    return 1 + number % customers_in(rows), START + timedelta(seconds=number * _SECONDS // visits_in(rows))


def fill(store, rows, address=ADDRESS):
    """Makes a USD, UTC client and a generic connector, with this many rows from START to END."""
    if rows < 100 or rows % len(_PATTERN):
        sys.exit(f"The count of rows must be a multiple of {len(_PATTERN)}, and at least 100.")
    put_client(store, address.client, {})
    put_connector(store, address, {"vendor": "generic", "webhook_secret": SECRET})
    bound = {
        "client": address.client,
        "connector": address.connector,
        "key": store.keyring.identity_key.hex(),
        "start": START,
        "visits": visits_in(rows),
        "customers": customers_in(rows),
    }
    for first in range(0, rows, _BLOCK_ROWS):
        store.db.execute(_INSERT, first=first, count=min(_BLOCK_ROWS, rows - first), **bound)
    if rows > _BLOCK_ROWS:
        # As a large import ends. A merge that was still running would be on the next measurement's account.
        store.sales(address).compact()
        eventually(lambda: not store.db.select_column(int, "SELECT 1 FROM system.merges"), seconds=1_200)


@contextmanager
def store_in(data_dir):
    """A process can open only one data folder, and no service can have it meanwhile."""
    with open_runtime(Settings.model_construct(data_dir=data_dir)) as runtime:
        yield runtime.store


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="a new folder, to give to SALESLEDGER_DATA_DIR")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with store_in(options.data_dir.resolve()) as store:
        fill(store, options.rows)


if __name__ == "__main__":
    main()
