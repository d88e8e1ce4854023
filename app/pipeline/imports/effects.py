"""What a file would do to the ledger: its totals by class, and the rows and money added, changed and removed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

import polars as pl

from app.ledger.ad_metrics import AdMetrics, Snapshot
from app.ledger.frames import KEY, to_classified_frame
from app.ledger.models import TransactionClass
from app.ledger.money import ZERO
from app.pipeline.writer.plans import WritePlan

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

    def add(self, amount: Decimal, rows: int = 1) -> None:
        self.rows += rows
        self.amount += amount


@dataclass
class Effects:
    totals: dict[tuple[str, str], RowTotal] = field(default_factory=dict)
    """The file's own rows, by class and currency."""
    changes: dict[tuple[Effect, str], RowTotal] = field(default_factory=dict)
    """By kind of change and currency. The amount is what net revenue, or ad spend, would move by."""

    def add_rows(self, plan: WritePlan, own: pl.DataFrame) -> None:
        """Add a plan's effects. `own` has the keys of the file's own rows."""
        after = pl.concat([_select_money(plan.new, is_new=True), _select_money(plan.reclassified, is_new=False)])
        classes = after.join(own, on=KEY, how="semi").group_by("class", "currency").agg(pl.len(), pl.sum("net_value"))
        for name, currency, rows, amount in classes.iter_rows():
            self._get_total(name, currency).add(amount, rows)

        before = pl.concat(
            _select_money(rows, is_new=False) for rows in (to_classified_frame(plan.replaced), plan.kept)
        )
        pairs = after.join(before, on=[*KEY, "currency"], how="full", suffix="_before", coalesce=True)
        moved = pl.col("revenue").fill_null(0) - pl.col("revenue_before").fill_null(0)
        effect = (
            pl.when(pl.col("revenue_before").is_null())
            .then(pl.lit(Effect.ADDED.value))
            .when(pl.col("revenue").is_null())
            .then(pl.lit(Effect.REMOVED.value))
            # A row whose class alone moves is the same money.
            .when(pl.col("is_new") | (moved != 0))
            .then(pl.lit(Effect.CHANGED.value))
        )
        changes = pairs.group_by(effect.alias("effect"), "currency").agg(pl.len(), moved.sum()).drop_nulls("effect")
        for name, currency, rows, amount in changes.iter_rows():
            self._get_change(Effect(name), currency).add(amount, rows)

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

    def _get_total(self, name: str, currency: str) -> RowTotal:
        return self.totals.setdefault((name, currency), RowTotal())

    def _get_change(self, change: Effect, currency: str) -> RowTotal:
        return self.changes.setdefault((change, currency), RowTotal())


def _select_money(rows: pl.DataFrame, *, is_new: bool) -> pl.DataFrame:
    """Select each live row's class, its amount, and what it adds to net revenue."""
    is_counted = pl.col("excluded_as").is_null()
    return rows.filter(~pl.col("removed")).select(
        *KEY,
        "currency",
        "net_value",
        pl.when(is_counted)
        .then(pl.col("transaction_class").cast(pl.String))
        .otherwise(pl.lit(NOT_COUNTED))
        .alias("class"),
        revenue=pl.when(is_counted).then("net_value").otherwise(pl.lit(ZERO, rows.schema["net_value"])),
        is_new=pl.lit(is_new),
    )
