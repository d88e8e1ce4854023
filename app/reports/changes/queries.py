"""The rows that differ between two moments, and their sums. The queries bind the moments `since` and `until`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar

from msgspec import Struct

from app.ledger.models import TransactionClass
from app.reports.changes.causes import CAUSE_SQL, Cause
from app.reports.changes.past_ledger import (
    RewrittenOrders,
    build_additions_sql,
    build_cleared_at_sql,
    build_ledger_at_sql,
    build_versions_at_sql,
    find_rewritten_orders,
    select_written_after,
)
from app.reports.common.measures import SELECT_MEASURES, Measures, parse_measures
from app.reports.common.scope import HAS_ORDER_NAME, IN_SCOPE, MEASURED, REPORTABLE, Scope
from app.reports.lifecycle import TIME_BY_BASIS, RefundBasis
from app.reports.transactions.filters import RowFilters
from app.store.clickhouse.client import Database
from app.store.tables.audit_log import LOGGED, LoggedRow

T = TypeVar("T")
Moment = Literal["since", "until"]

_ORDERS_WITH_NAME = " UNION ALL ".join(
    f"SELECT connector, order_id FROM {table} WHERE {IN_SCOPE} AND {HAS_ORDER_NAME}"
    for table in ("v_sales", "sales_log")
)
_AMOUNT = "if(new.counts, new.net_value, 0) - if(old.counts, old.net_value, 0)"


class RowVersion(Struct, frozen=True, array_like=True):
    """One row at one moment. If it is not `is_logged`, the row did not exist, and `version` is meaningless."""

    is_logged: bool
    counts: bool
    version: LoggedRow

    @property
    def live(self) -> LoggedRow | None:
        return self.version if self.is_logged and not self.version.removed else None


class RowDiff(Struct, frozen=True, array_like=True):
    """One row as it was and as it is."""

    cause: Cause
    difference: Decimal
    changed_at: datetime
    old: RowVersion
    new: RowVersion


class DiffTotal(Struct, frozen=True, array_like=True):
    """The total of the rows that went from one class to another for one cause. The class is None outside the filter."""

    cause: Cause
    old_class: TransactionClass | None
    new_class: TransactionClass | None
    rows: int
    old_amount: Decimal
    new_amount: Decimal


@dataclass
class LedgerDiff:
    """The difference between the ledger at two moments, under a report's filters."""

    db: Database
    scope: Scope
    filters: RowFilters
    basis: RefundBasis
    since: datetime
    until: datetime

    def __post_init__(self) -> None:
        self._scopes: dict[Moment, Scope] = {
            "since": self.scope.rewind(self.since),
            "until": self.scope.rewind(self.until),
        }
        counted = {name for scope in self._scopes.values() for name in scope.connectors}
        self.both_scopes = self.scope.with_connectors(sorted(counted))
        self._rewritten = self._find_compared_orders()

    def _find_compared_orders(self) -> RewrittenOrders:
        """Find the orders to compare row by row: those rewritten, and those that a change of settings has moved."""
        orders = find_rewritten_orders(self.db, self.both_scopes, self.since)
        then, now = self._scopes.values()
        if (then.connectors, then.client.timezone) == (now.connectors, now.client.timezone):
            return orders
        was_in, is_in = (f"({self._has_role(moment)} AND {self._in_range(moment)})" for moment in self._scopes)
        moved = f"SELECT connector, order_id FROM sales_log WHERE {IN_SCOPE} AND {was_in} != {is_in}"
        return orders._replace(sql=f"({orders.sql} OR (connector, order_id) IN ({moved}))")

    def read_totals(self, moment: Moment) -> Measures:
        # The later totals come from the ledger itself, so that a write which the log has missed is noticed.
        ledger = build_ledger_at_sql(moment, self._rewritten if moment == "since" else select_written_after(moment))
        sql = f"SELECT {SELECT_MEASURES} FROM {ledger} WHERE {self._filter(MEASURED, moment)}"
        [values] = self._select(list[Any], sql)
        return Measures(**parse_measures(values, self.scope.currency))

    def sum_diffs(self) -> list[DiffTotal]:
        sql = f"""
            SELECT {CAUSE_SQL} AS cause, if(old.counts, old.transaction_class, NULL) AS old_class,
                if(new.counts, new.transaction_class, NULL) AS new_class,
                count(), sumIf(old.net_value, old.counts), sumIf(new.net_value, new.counts)
            {self._from_changed_rows} GROUP BY cause, old_class, new_class
            UNION ALL
            SELECT '{Cause.ADDED}', NULL, transaction_class, count(), toDecimal64(0, 4), sum(net_value)
            {self._from_added_rows} GROUP BY transaction_class
        """
        return self._select(DiffTotal, sql)

    def list_diffs(self, offset: int, limit: int) -> list[RowDiff]:
        """List the changed rows, with those that move the total most first."""
        return self._select(
            RowDiff, f"{self._build_diffs_sql(f'LIMIT {offset + limit:d}')} LIMIT {limit:d} OFFSET {offset:d}"
        )

    def stream_diffs(self) -> Iterator[list[RowDiff]]:
        """List them all in the same order, some at a time."""
        return self.db.select_in_blocks(RowDiff, self._build_diffs_sql(""), **self._parameters)

    def _build_diffs_sql(self, limit: str) -> str:
        version = f"tuple({LOGGED})"
        by_size = "ORDER BY abs(net_value) DESC, connector, order_id, txn_id"
        largest_added = f"SELECT * {self._from_added_rows} {by_size} {limit}"
        return f"""
            SELECT cause, amount, changed_at, was, now FROM (
                SELECT {CAUSE_SQL} AS cause, {_AMOUNT} AS amount,
                    if(new.is_logged, new.logged_at, old.cleared_at) AS changed_at,
                    {_build_version_sql("old")} AS was, {_build_version_sql("new")} AS now,
                    if(new.is_logged, new.identity, old.identity) AS identity
                {self._from_changed_rows}
                UNION ALL
                SELECT '{Cause.ADDED}', net_value, logged_at, (false, false, {version}), (true, true, {version}),
                    (connector, order_id, txn_id)
                FROM ({largest_added})
            )
            ORDER BY abs(amount) DESC, identity
        """

    @property
    def _from_added_rows(self) -> str:
        return f"FROM {build_additions_sql(self._rewritten)} WHERE NOT removed AND {self._filter(REPORTABLE, 'until')}"

    def _in_range(self, moment: Moment) -> str:
        return f"ifNull({self.scope.build_range_sql(TIME_BY_BASIS[self.basis], f'{moment}_')}, false)"

    def _has_role(self, moment: Moment) -> str:
        return f"has({{{moment}_connectors:Array(String)}}, toString(connector))"

    def _filter(self, statuses: str, moment: Moment) -> str:
        conditions = [statuses, self._has_role(moment), self._in_range(moment), "currency = {currency:String}"]
        if self.filters.order_id:
            conditions.append(f"(order_id = {{order:String}} OR (connector, order_id) IN ({_ORDERS_WITH_NAME}))")
        if self.filters.transaction_class:
            conditions.append("transaction_class = {class:String}")
        return " AND ".join(conditions)

    @property
    def _from_changed_rows(self) -> str:
        old, new = (
            f"""(
                SELECT *, (connector, order_id, txn_id) AS identity, true AS is_logged, NOT removed AS is_live,
                    {self._in_range(moment)} AS in_range, {self._has_role(moment)} AS has_role,
                    toBool(is_live AND {self._filter(REPORTABLE, moment)}) AS counts,
                    {build_cleared_at_sql("until")} AS cleared_at
                FROM {build_versions_at_sql(moment, self._rewritten)}
            )"""
            for moment in self._scopes
        )
        # The side that is missing has its types' defaults, so it is neither logged nor live, and does not count.
        return f"""
            FROM {new} AS new FULL JOIN {old} AS old ON new.identity = old.identity
            WHERE (old.counts OR new.counts) AND cause IS NOT NULL
        """

    @property
    def _parameters(self) -> dict[str, Any]:
        wanted = {"order": self.filters.order_id, "class": str(self.filters.transaction_class)}
        own = {
            f"{moment}_{name}": scope.parameters[name]
            for moment, scope in self._scopes.items()
            for name in ("start", "end", "connectors")
        }
        moments = {"since": self.since, "until": self.until}
        return moments | wanted | own | self._rewritten.bound | self.both_scopes.parameters

    def _select(self, shape: type[T], sql: str) -> list[T]:
        return self.db.select(shape, sql, **self._parameters)


def _build_version_sql(name: str) -> str:
    version = ", ".join(f"{name}.{column}" for column in LoggedRow.__struct_fields__)
    return f"tuple({name}.is_logged, {name}.counts, tuple({version}))"
