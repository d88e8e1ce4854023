"""Reading generic records by column gives what reading them line by line does."""

import json
import random
from datetime import UTC, datetime

import polars as pl
import pytest
from msgspec.structs import replace

from app.connectors.base.contract import Accepted
from app.connectors.generic.normalize.columns import ColumnReader
from app.connectors.generic.normalize.record import RecordReader
from app.ledger.frames import to_rows
from app.ledger.models import Feed
from tests.support.sources import source_of

# The first value of each field is the usual one.
CELLS = {
    "txn_id": ["", "t1", "t2", "refund:1", "a@example.com", "1.2E+17", 'q"uote', "x" * 256],
    "customer_id": ["c1", "", "17850.0", "0", "1.2E+17", "Zoë", "c\x1f"],
    "email": ["Ann@Example.com", "", "n/a"],
    "transaction_at": [
        *("2026-03-02 10:00", "2026-03-02T10:00:07", "2026-03-02T10:00:07Z", "2026-03-02 10:00:07-05:30", ""),
        *("2026-03-02 10:00:07 -0500", "2026-03-02 10:00 +05:30", "2026-03-02T10:00+0530"),
        *("2026-03-08 02:30", "2026-11-01 01:30:00", "2026-03-02", "2026-03-02T10:00:07.25", "2026-02-30 10:00"),
        *("1970-01-01 00:00", "2026-03-02 24:00", "2026-03-02 10:00:00 UTC", "2026-03-02T23:59+14:00", "?"),
    ],
    "updated_at": ["", "2026-03-03 10:00", "soon"],
    "amount": ["10.50", "0", "-4", "", "1.23456", "1e2", "?", "9" * 14],
    "unit_price": ["", "2.5"],
    "quantity": ["", "3", "-1"],
    "type": ["", "sale", "upsell", "rebill", "refund", "chargeback", "odd"],
    "status": ["", "declined", "refunded", "odd"],
    "currency": ["", "eur", "XYZ"],
    "legacy": ["", "true"],
    "parent_txn_id": ["", "t1", "a%40example.com"],
    "product_id": ["P1", "", 'P"2'],
    "product_name": ["", "Tea for bo@example.com"],
    "utm_source": ["", "sms +15555550100"],
    "refunded": ["", "0.00", "2"],
    "country": ["", "DE"],
}
ODD_ORDERS = ["", "Total", "Tea totals", "bo@example.com", "1.2E+17", "back\\slash", "é" * 200]


def make_lines(chance, fields):
    orders = [*ODD_ORDERS, *(str(number) for number in range(1_500) for _ in range(chance.choice([1, 1, 3])))]
    chance.shuffle(orders)
    usual = {field: cells[0] for field, cells in CELLS.items()}
    changes = ({field: chance.choice(CELLS[field]) for field in chance.sample(list(CELLS), 3)} for _ in orders)
    return pl.DataFrame([{"order_id": order} | usual | change for order, change in zip(orders, changes, strict=True)])[
        fields
    ]


def sort_payload(row):
    return replace(row, source_payload=json.dumps(json.loads(row.source_payload), sort_keys=True))


@pytest.mark.parametrize("fields", [["order_id", *CELLS], ["order_id", "amount"], ["order_id", "amount", "txn_id"]])
def test_each_row_that_is_used_is_the_one_that_its_line_gives(fields):
    source = source_of("generic", datetime(2026, 6, 1, tzinfo=UTC), Feed.IMPORT, timezone="America/New_York")
    reader = RecordReader(source, fields)
    lines = make_lines(random.Random(3), fields)
    rows, is_usable = ColumnReader(source, fields, reader).read(lines)

    expected = {}
    for (_,), order in lines.with_row_index().filter(is_usable).partition_by("order_id", as_dict=True).items():
        for outcome in reader.read_order((line[0], line[1:]) for line in order.iter_rows()):
            assert isinstance(outcome, Accepted)
            [expected[outcome.line]] = outcome.version
    assert [sort_payload(row) for row in to_rows(rows.filter(is_usable))] == [
        sort_payload(expected[line]) for line in sorted(expected)
    ]
    assert len(lines) / 4 < len(expected) < len(lines)
