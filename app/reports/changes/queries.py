"""The rows that differ between two moments, and their sums. The queries bind the moments `since` and `until`."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar

from msgspec import Struct

from app.ledger.models import TransactionClass
from app.reports.changes.causes import CAUSE, Cause
from app.reports.changes.past_ledger import IN_SCOPE, cleared_at, ledger_at, versions_at, written_after
from app.reports.common.measures import SELECT_MEASURES, Measures, measures_of
from app.reports.common.scope import REPORTABLE, Scope
from app.reports.lifecycle import MOMENTS, RefundBasis
from app.reports.transactions.report import RowFilters
from app.store.clickhouse.client import Database
from app.store.tables.audit_log import LoggedRow

T = TypeVar("T")

_NAMED = " UNION ALL ".join(
    f"SELECT connector, order_id FROM {table} WHERE {IN_SCOPE} AND order_name = {{order:String}}"
    for table in ("v_sales", "sales_log")
)
_AMOUNT = "if(new.counts, new.net_value, 0) - if(old.counts, old.net_value, 0)"


class Side(Struct, frozen=True, array_like=True):
    """One row at one moment. Unless it `is_logged` there was none, and `version` means nothing."""

    is_logged: bool
    counts: bool
    version: LoggedRow

    @property
    def live(self) -> LoggedRow | None:
        return self.version if self.is_logged and not self.version.removed else None


class Pair(Struct, frozen=True, array_like=True):
    """One row at both moments."""

    cause: Cause
    difference: Decimal
    changed_at: datetime
    old: Side
    new: Side


class Sum(Struct, frozen=True, array_like=True):
    """The rows that went from one class to another for one cause. A side that is out of the filter has no class."""

    cause: Cause
    old_class: TransactionClass | None
    new_class: TransactionClass | None
    rows: int
    old_amount: Decimal
    new_amount: Decimal


@dataclass(frozen=True)
class Comparison:
    db: Database
    scope: Scope
    filters: RowFilters
    basis: RefundBasis
    since: datetime
    until: datetime

    def totals(self, moment: Literal["since", "until"]) -> Measures:
        [values] = self._select(list[Any], f"SELECT {SELECT_MEASURES} FROM {ledger_at(moment)} WHERE {self._counts}")
        return Measures(**measures_of(values, self.scope.currency))

    def sums(self) -> list[Sum]:
        sql = f"""
            SELECT {CAUSE} AS cause, if(old.counts, old.transaction_class, NULL) AS old_class,
                if(new.counts, new.transaction_class, NULL) AS new_class,
                count(), sumIf(old.net_value, old.counts), sumIf(new.net_value, new.counts)
            {self._differing} GROUP BY cause, old_class, new_class
        """
        return self._select(Sum, sql)

    def pairs(self, offset: int, limit: int) -> list[Pair]:
        """Those that move the total most come first."""
        sql = f"""
            SELECT {CAUSE} AS cause, {_AMOUNT} AS amount, if(new.is_logged, new.logged_at, old.cleared_at),
                {_side("old")}, {_side("new")}
            {self._differing}
            ORDER BY abs(amount) DESC, if(new.is_logged, new.identity, old.identity) LIMIT {limit:d} OFFSET {offset:d}
        """
        return self._select(Pair, sql)

    @property
    def _in_range(self) -> str:
        return f"ifNull({self.scope.in_range(MOMENTS[self.basis])}, false)"

    @property
    def _counts(self) -> str:
        conditions = [REPORTABLE, self._in_range, "currency = {currency:String}"]
        if self.filters.order_id:
            conditions.append(f"(order_id = {{order:String}} OR (connector, order_id) IN ({_NAMED}))")
        if self.filters.transaction_class:
            conditions.append("transaction_class = {class:String}")
        return " AND ".join(conditions)

    @property
    def _differing(self) -> str:
        old, new = (
            f"""(
                SELECT *, (connector, order_id, txn_id) AS identity, true AS is_logged, NOT removed AS is_live,
                    {self._in_range} AS in_range, toBool(is_live AND {self._counts}) AS counts,
                    {cleared_at("until")} AS cleared_at
                FROM {versions_at(moment, written_after("since"))}
            )"""
            for moment in ("since", "until")
        )
        # The side that is missing has its types' defaults, so it is neither logged nor live, and does not count.
        return f"""
            FROM {new} AS new FULL JOIN {old} AS old ON new.identity = old.identity
            WHERE (old.counts OR new.counts) AND cause IS NOT NULL
        """

    def _select(self, shape: type[T], sql: str) -> list[T]:
        wanted = {"order": self.filters.order_id, "class": str(self.filters.transaction_class)}
        return self.db.select(shape, sql, since=self.since, until=self.until, **wanted, **self.scope.parameters)


def _side(name: str) -> str:
    version = ", ".join(f"{name}.{column}" for column in LoggedRow.__struct_fields__)
    return f"tuple({name}.is_logged, {name}.counts, tuple({version}))"
