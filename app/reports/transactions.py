"""Ledger rows, a page at a time."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, get_type_hints

import msgspec
from pydantic import BaseModel, Field, create_model

from app.ledger.money import written
from app.ledger.row import Class, Entry, Row, Verdict
from app.reports.fields import Money
from app.reports.scope import ROWS, Filters, Scope
from app.store.database import Database
from app.store.sales import COLUMNS, ENTRY

Position = tuple[str, str, str]
"""A row's connector, `order_id` and `txn_id`."""

_EXPORT_PAGE = 20_000
# Only an order's own rows hold its name, not its refunds.
_NAMED = f"SELECT connector, order_id FROM {ROWS} AND order_name = {{order:String}}"
_SPELLINGS = {Decimal: Money, Decimal | None: Money | None}
FIELDS = [name for name in COLUMNS if name != "removed"]
_TYPES = {name: _SPELLINGS.get(kind, kind) for name, kind in (get_type_hints(Row) | get_type_hints(Verdict)).items()}
_SHOWN: dict[str, Any] = {name: (_TYPES[name], ...) for name in FIELDS} | {"source_payload": (dict[str, Any], ...)}

Transaction: type[BaseModel] = create_model("Transaction", __doc__="A ledger row.", **_SHOWN)


class RowFilters(Filters):
    order_id: str | None = Field(None, max_length=255, description="An order's id, or its name such as #1042.")
    transaction_class: Class | None = None


class Selection(NamedTuple):
    """A condition on rows, and the values that it binds."""

    sql: str
    bound: dict[str, Any]


def filtered(filters: RowFilters) -> Selection:
    conditions = [
        "currency = {currency:String}" if filters.currency else "1",
        f"(order_id = {{order:String}} OR (connector, order_id) IN ({_NAMED}))" if filters.order_id else "1",
        "transaction_class = {class:String}" if filters.transaction_class else "1",
    ]
    return Selection(" AND ".join(conditions), {"order": filters.order_id, "class": str(filters.transaction_class)})


def following_ad(ad_id: str, touch: str) -> Selection:
    sql = "JSONExtractString(source_payload, {source:String}, 'ad_id') = {ad:String}"
    return Selection(sql, {"source": f"{touch}_source", "ad": ad_id})


def page(db: Database, scope: Scope, wanted: Selection, after: Position | None, limit: int) -> list[Entry]:
    """Rows in the order of the ledger's key, so that each page costs the same."""
    conditions = [
        scope.in_range(),
        wanted.sql,
        # Spelt out, since ClickHouse does not use its index for a comparison of tuples.
        """(connector > {c:String} OR connector = {c:String} AND (length(order_id) > length({o:String})
            OR length(order_id) = length({o:String}) AND (order_id > {o:String}
            OR order_id = {o:String} AND txn_id > {t:String})))"""
        if after
        else "1",
    ]
    sql = f"""
        SELECT {ENTRY} FROM {ROWS} AND {" AND ".join(conditions)}
        ORDER BY client, connector, length(order_id), order_id, txn_id LIMIT {limit:d}
    """
    return db.select(
        tuple[Row, Verdict], sql, **scope.parameters, **wanted.bound, **dict(zip("cot", after or (), strict=False))
    )


def pages(db: Database, scope: Scope, wanted: Selection) -> Iterator[list[Entry]]:
    rows = page(db, scope, wanted, None, _EXPORT_PAGE)
    yield rows
    while len(rows) == _EXPORT_PAGE:
        rows = page(db, scope, wanted, position(rows[-1]), _EXPORT_PAGE)
        yield rows


def position(entry: Entry) -> Position:
    row, _ = entry
    return row.connector, row.order_id, row.txn_id


def shown(entry: Entry) -> dict[str, Any]:
    """The row's fields as replies spell them."""
    row, verdict = entry
    fields = msgspec.structs.asdict(row) | msgspec.structs.asdict(verdict)
    del fields["removed"]
    return fields | {
        "net_value": written(row.net_value, row.currency),
        "order_total": None if row.order_total is None else written(row.order_total, row.currency),
        "source_payload": msgspec.json.decode(row.source_payload, type=dict[str, Any]),
    }
