"""Events as GA4 exports them to BigQuery, and the two kinds of file that BigQuery writes them to."""

import io
import json
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

START = datetime(2026, 1, 5, 12, tzinfo=UTC)
USER = "71706603.2631255790"
_SLOTS = {str: "string_value", int: "int_value", float: "double_value"}


def parameters(values):
    empty = dict.fromkeys([*_SLOTS.values(), "float_value"])
    return [{"key": key, "value": empty | {_SLOTS[type(v)]: v}} for key, v in values.items() if v is not None]


def item(name, price, quantity=1):
    return {"item_id": name, "item_name": name.title(), "price": price, "quantity": quantity, "coupon": "(not set)"}


def event(name, transaction_id, amount, second=0, items=(), params=None, **columns):
    """A row of a daily table, in the schema of 2020."""
    total, line = ("refund_value", "item_refund") if name == "refund" else ("purchase_revenue", "item_revenue")
    at = START + timedelta(seconds=second)
    return {
        "event_date": f"{at:%Y%m%d}",
        "event_timestamp": round(at.timestamp() * 1_000_000),
        "event_name": name,
        "event_params": parameters({"currency": "USD", "ga_session_id": 17, "value": amount} | (params or {})),
        "user_id": None,
        "user_pseudo_id": USER,
        "traffic_source": {"name": "first-visit", "medium": "cpc", "source": "long-ago"},
        "stream_id": "2100450278",
        "platform": "WEB",
        "ecommerce": {
            "transaction_id": transaction_id,
            total: amount,
            "total_item_quantity": sum(item["quantity"] for item in items) or None,
        },
        "items": [item | {line: item["price"] * item["quantity"]} for item in items],
    } | columns


def purchase(transaction_id, amount, second=0, items=None, **fields):
    return event(
        "purchase", transaction_id, amount, second, [item("tea", amount)] if items is None else items, **fields
    )


def refund(transaction_id, amount, second=0, **fields):
    return event("refund", transaction_id, amount, second, **fields)


def modern(row, index=0, **columns):
    """The row with the columns that the export has gained since."""
    added = {"batch_page_id": 1767614400123, "batch_ordering_id": 2, "batch_event_index": index, "is_active_user": True}
    return row | added | columns


def intraday(row):
    return row | dict.fromkeys(("traffic_source", "user_ltv", "is_active_user"))


def as_json(value):
    """Integers become text, nulls are left out, and a whole float loses its point."""
    if isinstance(value, dict):
        return {key: as_json(member) for key, member in value.items() if member is not None}
    if isinstance(value, list):
        return [as_json(member) for member in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return str(value) if type(value) is int else value


def ndjson(rows):
    return "".join(f"{json.dumps(as_json(row))}\n" for row in rows).encode()


def parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_struct_array(pa.array(rows)), file)
    return file.getvalue()
