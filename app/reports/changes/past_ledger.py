"""The ledger as it stood at an earlier moment, as SQL.

Most rows have one version, which the ledger itself shows. Only rewritten orders are put together from the audit log.
A `moment` is the name of the query parameter that holds it.
"""

from datetime import datetime
from typing import NamedTuple

from app.reports.common.scope import IN_SCOPE, Scope
from app.store.clickhouse.client import IDS, TIME, Database, encode_ids, split_for_binding
from app.store.tables.audit_log import LOGGED

_CLEARS = f"FROM sales_log_marks WHERE {IN_SCOPE} AND mark = 'cleared'"
_MAX_LISTED_ORDERS = 5_000


class RewrittenOrders(NamedTuple):
    """Conditions that between them hold for every order in which a row has had a second version since some moment."""

    sql: str
    bound: dict[str, object]
    unlogged_sql: str = "0"
    """Holds for writes that the log lacked when it was searched.

    A query of the log alone can leave it out, as long as that query stops at a moment before the search.
    """


def find_log_start(db: Database, scope: Scope) -> datetime | None:
    """Find the earliest moment that the audit log covers, or None if it covers all of these connectors' rows."""
    sql = f"SELECT maxOrNull(marked_at) FROM sales_log_marks WHERE {IN_SCOPE} AND mark = 'began'"
    return db.select(tuple[datetime | None], sql, **scope.parameters)[0][0]


def find_rewritten_orders(db: Database, scope: Scope, since: datetime) -> RewrittenOrders:
    """Find the rewritten orders. If there are too many to list, the condition takes all that were written since."""
    listed_at = db.read_clock()
    sql = f"""
        SELECT DISTINCT order_id FROM sales_log WHERE {IN_SCOPE} AND cityHash64(order_id, txn_id) IN (
            SELECT cityHash64(order_id, txn_id) AS row FROM sales_log WHERE {IN_SCOPE} GROUP BY row
            HAVING count() > 1 AND max(logged_at) > {{since:{TIME}}}
        )
        LIMIT {_MAX_LISTED_ORDERS}
    """
    written = f"SELECT count() FROM sales_log WHERE {IN_SCOPE} AND logged_at > {{since:{TIME}}}"
    is_worth_listing = db.select_column(int, written, since=since, **scope.parameters)[0] >= _MAX_LISTED_ORDERS
    orders = db.select_column(str, sql, since=since, **scope.parameters) if is_worth_listing else []
    if not is_worth_listing or len(orders) == _MAX_LISTED_ORDERS or len(list(split_for_binding(orders))) > 1:
        return select_written_after("since")

    # A write that the list has missed is one that the log did not hold by then.
    logged = f"SELECT DISTINCT synced_at FROM sales_log WHERE {IN_SCOPE} AND logged_at <= {{listed_at:{TIME}}}"
    missed = f"""
        SELECT order_id FROM marketing_sales
        WHERE {IN_SCOPE} AND synced_at > {{since:{TIME}}} AND synced_at NOT IN ({logged})
        UNION ALL SELECT order_id FROM sales_log WHERE {IN_SCOPE} AND logged_at > {{listed_at:{TIME}}}
    """
    condition = f"(order_id IN {IDS} OR {_build_cleared_after_sql('since')})"
    return RewrittenOrders(condition, {"ids": encode_ids(orders), "listed_at": listed_at}, f"order_id IN ({missed})")


def select_written_after(moment: str) -> RewrittenOrders:
    """Select every order that was written or cleared after a moment."""
    return RewrittenOrders(f"({_build_written_after_sql(moment)} OR {_build_cleared_after_sql(moment)})", {})


def _build_cleared_after_sql(moment: str) -> str:
    return f"connector IN (SELECT connector {_CLEARS} AND marked_at > {{{moment}:{TIME}}})"


def build_cleared_at_sql(moment: str) -> str:
    """Build the SQL for when a row's connector was last cleared, which is 1970 if it never was."""
    return f"(SELECT maxMap(map(connector, marked_at)) {_CLEARS} AND marked_at <= {{{moment}:{TIME}}})[connector]"


def build_versions_at_sql(moment: str, orders: RewrittenOrders) -> str:
    """Build a subquery of each row's version that the ledger showed at the moment. It may be a removal.

    Sorting by the row's identity first lets LIMIT BY stream, where it would otherwise hold every key in memory.
    """
    return f"""(
        SELECT {LOGGED}, logged_at FROM sales_log
        WHERE {IN_SCOPE} AND {orders.sql} AND logged_at <= {{{moment}:{TIME}}}
            AND logged_at > {build_cleared_at_sql(moment)}
        ORDER BY connector, order_id, txn_id, synced_at DESC, logged_at DESC LIMIT 1 BY connector, order_id, txn_id
    )"""


def build_additions_sql(orders: RewrittenOrders) -> str:
    """Build a subquery of the rows that came between `since` and `until`, in orders that were not rewritten."""
    return f"""(
        SELECT {LOGGED}, logged_at FROM sales_log
        WHERE {IN_SCOPE} AND logged_at > {{since:{TIME}}} AND logged_at <= {{until:{TIME}}} AND NOT {orders.sql}
    )"""


def build_ledger_at_sql(moment: str, orders: RewrittenOrders) -> str:
    """Build a subquery of the rows that were live at the moment, with the columns that the log keeps."""
    orders = orders._replace(sql=f"({orders.sql} OR {orders.unlogged_sql})")
    # Each write has a synced_at of its own, which it takes before it lands.
    landed_later = f"SELECT DISTINCT synced_at FROM sales_log WHERE {IN_SCOPE} AND logged_at > {{{moment}:{TIME}}}"
    return f"""(
        SELECT {LOGGED} FROM v_sales WHERE {IN_SCOPE} AND NOT {orders.sql}
            AND synced_at <= {{{moment}:{TIME}}} AND synced_at NOT IN ({landed_later})
        UNION ALL
        SELECT {LOGGED} FROM {build_versions_at_sql(moment, orders)} WHERE NOT removed
    )"""


def _build_written_after_sql(moment: str) -> str:
    """Build the condition that a row's order was written since the moment.

    It looks at the ledger too, because a write reaches the ledger a little before it reaches the log.
    """
    return f"""(connector, order_id) IN (
        SELECT connector, order_id FROM sales_log WHERE {IN_SCOPE} AND logged_at > {{{moment}:{TIME}}}
        UNION ALL
        SELECT connector, order_id FROM marketing_sales WHERE {IN_SCOPE} AND synced_at > {{{moment}:{TIME}}}
    )"""
