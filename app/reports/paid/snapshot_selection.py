"""Choosing one snapshot for each account and day, so that nothing is counted twice."""

from collections.abc import Collection, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel

DaysByConnector = dict[str, set[date]]

_RANK = {level: -depth for depth, level in enumerate(AdLevel)}
_ROUNDING = Decimal("0.005")


class SnapshotSummary(Struct, frozen=True, array_like=True, gc=False):
    """A snapshot without its facts."""

    connector: str
    account: str
    level: AdLevel
    day: date
    digest: str
    levels: list[AdLevel]
    taken_at: datetime
    is_idle: bool
    spend: Decimal
    has_revenue: bool
    spenders: dict[AdLevel, int]
    """How many campaigns, ad sets and ads spent."""

    def is_worse_than(self, other: Self) -> bool:
        """Tell whether another level's snapshot should be used instead.

        A platform's levels all describe the same money. If a lower level spent more, this one is stale or filtered.
        """
        excess = other.spend - self.spend
        slack = _ROUNDING * max(1, *self.spenders.values(), *other.spenders.values())
        if excess > slack:
            return other.taken_at > self.taken_at or other.spenders.get(self.level, 1) > self.spenders.get(
                self.level, 1
            )
        return excess >= -slack and other.has_revenue and not self.has_revenue


def deduplicate_snapshots(
    summaries: list[SnapshotSummary], platforms: Mapping[str, str], owners: Mapping[str, str]
) -> tuple[list[SnapshotSummary], DaysByConnector]:
    """Drop repeated ad snapshots, and list the days set aside because they may repeat a named account's.

    A file that names no account is taken to be its connector's own, or that of the connector given in `owners`.
    """
    named = {(platforms[summary.connector], summary.day) for summary in summaries if summary.account}
    kept: dict[str, SnapshotSummary] = {}
    aside: DaysByConnector = {}
    for summary in summaries:
        platform = platforms[summary.connector]
        if summary.account or (platform, summary.day) not in named:
            account = (
                f"{platform} {summary.account}" if summary.account else owners.get(summary.connector, summary.connector)
            )
            named_summary = replace(summary, account=account, levels=[*summary.levels, AdLevel.ACCOUNT])
            # The same file may have gone into two connectors.
            kept.setdefault(f"{summary.digest}{summary.connector if summary.account else ''}", named_summary)
        else:
            aside.setdefault(summary.connector, set()).add(summary.day)
    return list(kept.values()), aside


def choose_snapshots(
    summaries: list[SnapshotSummary], dimensions: Collection[str], *, of_ads: bool
) -> tuple[list[SnapshotSummary], DaysByConnector]:
    """Choose, for each account and day, the highest level that has these dimensions. Also list the days with none."""
    chosen: list[SnapshotSummary] = []
    lacking: DaysByConnector = {}
    for (_, day), found in group_by_key(((summary.account, summary.day), summary) for summary in summaries).items():
        able = [summary for summary in found if all(need in summary.levels for need in dimensions)]
        if able:
            best, *others = sorted(able, key=lambda summary: (_RANK[summary.level], summary.taken_at), reverse=True)
            for other in others:
                best = other if of_ads and best.is_worse_than(other) else best
            chosen.append(best)
        elif not all(summary.is_idle for summary in found):
            lacking.setdefault(found[0].connector, set()).add(day)
    return chosen, lacking
