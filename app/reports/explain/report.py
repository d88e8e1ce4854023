"""Explain: an order's rows on their customer's timeline."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from app.errors import NotFound
from app.ledger.accounts import Client, ConnectorAddress, Role
from app.ledger.aliases import CustomerAliases
from app.ledger.classification.windows import WINDOW
from app.ledger.models import Classification, ClassifiedRow, LedgerRow
from app.messages import format_count
from app.reports.common.formatting import format_money
from app.reports.common.scope import HAS_ORDER_NAME, IN_SCOPE
from app.reports.explain.row_evidence import ExplainedRow, explain_row
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database
from app.store.store import Store
from app.store.tables.sales import CLASSIFIED_ROW

MAX_ORDERS = 20
MAX_OWN_ROWS = 2_000
MAX_OTHER_ROWS = 200

_UNDATED = datetime.max.replace(tzinfo=UTC)
_OF_ORDER = f"{OF_CONNECTOR} AND length(order_id) = length({{order:String}}) AND order_id = {{order:String}}"
_FROM_OWN_ROWS = f"FROM marketing_sales FINAL WHERE {_OF_ORDER}"
# A row's class is explained by its customer's rows, its reversals, and the sale that it reverses.
_FROM_RELATED_ROWS = f"""
    FROM v_sales WHERE {OF_CONNECTOR} AND order_id != {{order:String}} AND (
        customer_identity_sha IN (SELECT customer_identity_sha FROM v_sales WHERE {_OF_ORDER})
        OR sale_order_id = {{order:String}} OR order_id IN (SELECT sale_order_id FROM v_sales WHERE {_OF_ORDER})
    )
"""
# The rows that the order's evidence names, or that name it, are shown however far off they are.
_LINKED = f"""(
    ifNull(sale_order_id = {{order:String}}, false) OR (order_id, txn_id) IN (
        SELECT coalesce(sale_order_id, initial_order_id, ''), coalesce(sale_txn_id, initial_transaction_id, '')
        FROM v_sales WHERE {_OF_ORDER}
    )
)"""


class Window(BaseModel):
    started_at: datetime
    ends_at: datetime = Field(description="The last instant that it covers.")
    initial_order_id: str | None
    initial_transaction_id: str | None


class Timeline(BaseModel):
    customer_identity_sha: str | None = Field(description="Null for the rows that have no customer.")
    windows: list[Window]
    rows: list[ExplainedRow] = Field(description="In time order, undated ones last.")


class ExplainedOrder(BaseModel):
    connector: str
    order_id: str
    order_name: str | None
    summary: str
    timelines: list[Timeline] = Field(description="One for each customer that its rows have.")
    rows_left_out: int
    notes: list[str]


class Explanation(BaseModel):
    client: str
    timezone: str
    orders: list[ExplainedOrder] = Field(description="Each order that has this id or name.")
    notes: list[str]


def build_explanation(store: Store, client: Client, order: str, connector: str | None = None) -> Explanation:
    """Explain each order that has this id, or a name such as #1042. By default every connector is searched."""
    if connector is None:
        connectors = store.accounts.list_connectors(client.name)
    else:
        connectors = [store.accounts.get_connector(ConnectorAddress(client.name, connector))]
    roles = {searched.name: searched.role for searched in connectors}
    sql = f"""
        SELECT DISTINCT connector, order_id FROM marketing_sales FINAL
        WHERE {IN_SCOPE} AND (order_id = {{order:String}} OR {HAS_ORDER_NAME})
        ORDER BY order_id != {{order:String}}, connector, order_id LIMIT {MAX_ORDERS + 1}
    """
    found = store.db.select(tuple[str, str], sql, client=client.name, connectors=list(roles), order=order)
    if not found:
        raise NotFound(
            f"There is no order {order!r} in {connector or client.name}. Give its id, or its name such as "
            "'#1042'. If it is recent, Sync Health shows whether it is pending or could not be read."
        )
    too_many = f"More than {MAX_ORDERS} orders match, and only those are shown. Give an id and a connector."
    return Explanation(
        client=client.name,
        timezone=client.timezone,
        orders=[_explain_order(store, client, name, roles[name], order_id) for name, order_id in found[:MAX_ORDERS]],
        notes=[too_many] if len(found) > MAX_ORDERS else [],
    )


def _explain_order(store: Store, client: Client, connector: str, role: Role | None, order_id: str) -> ExplainedOrder:
    db = store.db
    bound: dict[str, Any] = {"client": client.name, "connector": connector, "order": order_id}
    own = _read_own_rows(db, bound)
    ordered_at = next((row.transaction_at for row, _ in own), None)
    related = _read_related_rows(db, bound, nearest_to=ordered_at or db.read_clock())
    own_left_out = _count_left_out(db, bound, _FROM_OWN_ROWS, own, MAX_OWN_ROWS)
    related_left_out = _count_left_out(db, bound, _FROM_RELATED_ROWS, related, MAX_OTHER_ROWS)

    notes = []
    if role is Role.EVIDENCE:
        notes.append(f"{connector} is an evidence connector, so these rows are not in the client's totals.")
    if own_left_out:
        notes.append(f"Only the order's first {len(own):,} rows are shown, of {len(own) + own_left_out:,}.")
    if related_left_out:
        notes.append(
            f"Of the customer's {len(related) + related_left_out:,} other rows, only the nearest {len(related):,} "
            "are shown. All of them were classified together."
        )

    # The placeholder row that records a removal holds no money. It is shown only if the order has no other row.
    own = [(row, classification) for row, classification in own if not _is_removal_placeholder(row)] or own
    name = next((row.order_name for row, _ in own if row.order_name), None)
    aliases = CustomerAliases(store.keyring.identity_key, client.name)
    shown = [(aliases.hide_in_row(row), classification) for row, classification in own + related]
    return ExplainedOrder(
        connector=connector,
        order_id=order_id,
        order_name=name,
        summary=f"Order {name or order_id} of {connector} {_describe_worth(db, bound)}.",
        timelines=_build_timelines(shown, order_id, client),
        rows_left_out=own_left_out + related_left_out,
        notes=notes,
    )


def _read_own_rows(db: Database, bound: dict[str, Any]) -> list[ClassifiedRow]:
    sql = f"""
        SELECT {CLASSIFIED_ROW} {_FROM_OWN_ROWS}
        ORDER BY removed, transaction_at, line_position, txn_id LIMIT {MAX_OWN_ROWS}
    """
    return db.select(tuple[LedgerRow, Classification], sql, **bound)


def _read_related_rows(db: Database, bound: dict[str, Any], nearest_to: datetime) -> list[ClassifiedRow]:
    sql = f"""
        SELECT {CLASSIFIED_ROW} {_FROM_RELATED_ROWS}
        ORDER BY {_LINKED} DESC, abs(dateDiff('second', transaction_at, {{at:{TIME}}})), order_id, line_position, txn_id
        LIMIT {MAX_OTHER_ROWS}
    """
    return db.select(tuple[LedgerRow, Classification], sql, at=nearest_to, **bound)


def _count_left_out(db: Database, bound: dict[str, Any], source: str, shown: list[ClassifiedRow], limit: int) -> int:
    if len(shown) < limit:
        return 0
    return db.select_value(int, f"SELECT count() {source}", **bound) - limit


def _is_removal_placeholder(row: LedgerRow) -> bool:
    return row.removed and row.txn_id.startswith("removed:")


def _describe_worth(db: Database, bound: dict[str, Any]) -> str:
    sql = f"""
        SELECT excluded_as, currency, count(), sum(net_value) FROM v_sales WHERE {_OF_ORDER}
        GROUP BY excluded_as, currency ORDER BY excluded_as NULLS FIRST, currency
    """
    parts = []
    for status, currency, rows, amount in db.select(tuple[str | None, str, int, Decimal], sql, **bound):
        worth = f"{format_count(rows, 'row')} worth {format_money(amount, currency)}"
        parts.append(f"{worth} excluded as {status}" if status else worth)
    return f"has {', and '.join(parts)}" if parts else "was removed, and is in no total"


def _build_timelines(entries: list[ClassifiedRow], order_id: str, client: Client) -> list[Timeline]:
    customers: dict[str | None, list[ClassifiedRow]] = {row.customer_identity_sha: [] for row, _ in entries}
    for row, classification in sorted(entries, key=_get_sort_key):
        customers[row.customer_identity_sha].append((row, classification))
    return [
        Timeline(
            customer_identity_sha=customer,
            windows=_list_windows(found),
            rows=[explain_row(row, classification, order_id, client.zone) for row, classification in found],
        )
        for customer, found in customers.items()
    ]


def _get_sort_key(entry: ClassifiedRow) -> tuple[object, ...]:
    """Sort as the classifier does, but put the row that opens a window before others at the same instant."""
    row, classification = entry
    opens = (row.order_id, row.txn_id) == (classification.initial_order_id, classification.initial_transaction_id)
    return row.transaction_at or _UNDATED, not opens, not row.net_value, row.order_id, row.line_position, row.txn_id


def _list_windows(entries: list[ClassifiedRow]) -> list[Window]:
    windows = {}
    for _, classification in entries:
        start = classification.window_started_at
        if start:
            windows[start] = Window(
                started_at=start,
                ends_at=start + WINDOW,
                initial_order_id=classification.initial_order_id,
                initial_transaction_id=classification.initial_transaction_id,
            )
    return list(windows.values())
