"""The ledger as it stood at an earlier moment, as SQL. Only the orders written since are read from the log.

Each function takes the name of the query parameter that holds the moment.
"""

from datetime import datetime

from app.reports.common.scope import IN_SCOPE, Scope
from app.store.clickhouse.client import TIME, Database
from app.store.tables.audit_log import LOGGED

_CLEARS = f"FROM sales_log_marks WHERE {IN_SCOPE} AND mark = 'cleared'"


def find_log_start(db: Database, scope: Scope) -> datetime | None:
    """Find the earliest moment that the audit log covers, or None if it covers all of these connectors' rows."""
    sql = f"SELECT maxOrNull(marked_at) FROM sales_log_marks WHERE {IN_SCOPE} AND mark = 'began'"
    return db.select(tuple[datetime | None], sql, **scope.parameters)[0][0]


def build_cleared_at_sql(moment: str) -> str:
    """Build the SQL for when a row's connector was last cleared, which is 1970 if it never was."""
    return f"(SELECT maxMap(map(connector, marked_at)) {_CLEARS} AND marked_at <= {{{moment}:{TIME}}})[connector]"


def build_written_after_sql(moment: str) -> str:
    """Build the condition that a row's order may have changed since the moment.

    It looks at the ledger too, because a write reaches the ledger a little before it reaches the log.
    """
    return f"""(
        (connector, order_id) IN (
            SELECT connector, order_id FROM sales_log WHERE {IN_SCOPE} AND logged_at > {{{moment}:{TIME}}}
            UNION ALL
            SELECT connector, order_id FROM marketing_sales WHERE {IN_SCOPE} AND synced_at > {{{moment}:{TIME}}}
        )
        OR connector IN (SELECT connector {_CLEARS} AND marked_at > {{{moment}:{TIME}}})
    )"""


def build_versions_at_sql(moment: str, orders: str) -> str:
    """Build a subquery of each row's version that the ledger showed at the moment. It may be a removal.

    Sorting by the row's identity first lets LIMIT BY stream, where it would otherwise hold every key in memory.
    """
    return f"""(
        SELECT {LOGGED}, logged_at FROM sales_log
        WHERE {IN_SCOPE} AND {orders} AND logged_at <= {{{moment}:{TIME}}}
            AND logged_at > {build_cleared_at_sql(moment)}
        ORDER BY connector, order_id, txn_id, synced_at DESC, logged_at DESC LIMIT 1 BY connector, order_id, txn_id
    )"""


def build_ledger_at_sql(moment: str) -> str:
    """Build a subquery of the rows that were live at the moment, with the columns that the log keeps."""
    return f"""(
        SELECT {LOGGED} FROM v_sales WHERE {IN_SCOPE} AND NOT {build_written_after_sql(moment)}
        UNION ALL
        SELECT {LOGGED} FROM {build_versions_at_sql(moment, build_written_after_sql(moment))} WHERE NOT removed
    )"""
