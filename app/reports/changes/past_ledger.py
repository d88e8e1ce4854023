"""The ledger as it stood at an earlier moment, as SQL. Only the orders written since are read from the log.

Each function takes the name of the query parameter that holds the moment.
"""

from datetime import datetime

from app.reports.common.scope import Scope
from app.store.clickhouse.client import TIME, Database
from app.store.tables.audit_log import LOGGED

IN_SCOPE = "client = {client:String} AND connector IN {connectors:Array(String)}"
_CLEARS = f"FROM sales_log_marks WHERE {IN_SCOPE} AND mark = 'cleared'"


def log_began(db: Database, scope: Scope) -> datetime | None:
    """The first moment that the log can answer for, or None if it is as old as these connectors' rows."""
    sql = f"SELECT maxOrNull(marked_at) FROM sales_log_marks WHERE {IN_SCOPE} AND mark = 'began'"
    return db.select(tuple[datetime | None], sql, **scope.parameters)[0][0]


def cleared_at(moment: str) -> str:
    """When the row's connector had last been cleared, or else 1970."""
    return f"(SELECT maxMap(map(connector, marked_at)) {_CLEARS} AND marked_at <= {{{moment}:{TIME}}})[connector]"


def written_after(moment: str) -> str:
    """The condition that a row's order may have changed. A write is in the ledger a moment before it is logged."""
    return f"""(
        (connector, order_id) IN (
            SELECT connector, order_id FROM sales_log WHERE {IN_SCOPE} AND logged_at > {{{moment}:{TIME}}}
            UNION ALL
            SELECT connector, order_id FROM marketing_sales WHERE {IN_SCOPE} AND synced_at > {{{moment}:{TIME}}}
        )
        OR connector IN (SELECT connector {_CLEARS} AND marked_at > {{{moment}:{TIME}}})
    )"""


def versions_at(moment: str, orders: str) -> str:
    """Of the versions of each row that had landed, the one that the ledger showed. It may be a removal.

    Sorting by the row's identity first lets LIMIT BY stream, where it would otherwise hold every key in memory.
    """
    return f"""(
        SELECT {LOGGED}, logged_at FROM sales_log
        WHERE {IN_SCOPE} AND {orders} AND logged_at <= {{{moment}:{TIME}}} AND logged_at > {cleared_at(moment)}
        ORDER BY connector, order_id, txn_id, synced_at DESC, logged_at DESC LIMIT 1 BY connector, order_id, txn_id
    )"""


def ledger_at(moment: str) -> str:
    """The live rows, in the columns that are logged."""
    return f"""(
        SELECT {LOGGED} FROM v_sales WHERE {IN_SCOPE} AND NOT {written_after(moment)}
        UNION ALL
        SELECT {LOGGED} FROM {versions_at(moment, written_after(moment))} WHERE NOT removed
    )"""
