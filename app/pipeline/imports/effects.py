"""What a file would do to the ledger: its totals by class, and the rows and money added, changed and removed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from app.ledger.ad_metrics import AdMetrics, Snapshot
from app.ledger.models import ClassifiedRow, RowKey, TransactionClass
from app.ledger.money import ZERO
from app.ledger.record_versions import is_change
from app.pipeline.writer.writer import WritePlan

NOT_COUNTED = "not_counted"
"""In place of a class, for rows that are pending, declined, voided or tests."""
SPEND = "spend"


class Effect(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass
class RowTotal:
    rows: int = 0
    amount: Decimal = ZERO

    def add(self, amount: Decimal) -> None:
        self.rows += 1
        self.amount += amount


@dataclass
class Effects:
    totals: dict[tuple[str, str], RowTotal] = field(default_factory=dict)
    """The file's own rows, by class and currency."""
    changes: dict[tuple[Effect, str], RowTotal] = field(default_factory=dict)
    """By kind of change and currency. The amount is what net revenue, or ad spend, would move by."""

    def add_rows(self, plan: WritePlan, own: Iterable[RowKey]) -> None:
        after = {(row.order_id, row.txn_id): (row, classification) for row, classification in plan.after}
        for row, classification in filter(None, map(after.get, own)):
            if not row.removed:
                name = NOT_COUNTED if classification.excluded_as else classification.transaction_class
                self._get_total(name, row.currency).add(row.net_value)
        for row, classification in plan.changed:
            old = plan.before.get((row.order_id, row.txn_id))
            self._add_change(None if not old or old[0].removed else old, None if row.removed else (row, classification))

    def add_ads(
        self, own: Sequence[Snapshot], merged: Sequence[Snapshot], stored: Mapping[object, list[AdMetrics]]
    ) -> None:
        for fact in (fact for snapshot in own for fact in snapshot.facts):
            self._get_total(SPEND, fact.currency).add(fact.spend)
        for snapshot in (snapshot for snapshot in merged if snapshot.facts):
            old = {(fact.ad_path, fact.currency): fact for fact in stored.get(snapshot.key, [])}
            for fact in snapshot.facts:
                earlier = old.pop((fact.ad_path, fact.currency), None)
                if earlier is None:
                    self._get_change(Effect.ADDED, fact.currency).add(fact.spend)
                elif earlier != fact:
                    self._get_change(Effect.CHANGED, fact.currency).add(fact.spend - earlier.spend)
            for fact in old.values():
                self._get_change(Effect.REMOVED, fact.currency).add(-fact.spend)

    def list_totals(self) -> list[tuple[str, str, RowTotal]]:
        order = [*TransactionClass, SPEND, NOT_COUNTED]
        keys = sorted(self.totals, key=lambda key: (key[1], order.index(key[0])))
        return [(*key, self.totals[key]) for key in keys]

    def list_changes(self) -> list[tuple[Effect, str, RowTotal]]:
        return [(*key, self.changes[key]) for key in sorted(self.changes, key=lambda key: (key[1], key[0]))]

    def _add_change(self, old: ClassifiedRow | None, new: ClassifiedRow | None) -> None:
        if old and new and old[0].currency == new[0].currency:
            moved = _get_revenue(new) - _get_revenue(old)
            # A row whose class alone moves is the same money.
            if moved or is_change(new[0], old[0]):
                self._get_change(Effect.CHANGED, new[0].currency).add(moved)
            return
        if old:
            self._get_change(Effect.REMOVED, old[0].currency).add(-_get_revenue(old))
        if new:
            self._get_change(Effect.ADDED, new[0].currency).add(_get_revenue(new))

    def _get_total(self, name: str, currency: str) -> RowTotal:
        return self.totals.setdefault((name, currency), RowTotal())

    def _get_change(self, change: Effect, currency: str) -> RowTotal:
        return self.changes.setdefault((change, currency), RowTotal())


def _get_revenue(entry: ClassifiedRow) -> Decimal:
    row, classification = entry
    return ZERO if classification.excluded_as else row.net_value
