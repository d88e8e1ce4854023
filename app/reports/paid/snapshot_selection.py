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

    @property
    def key(self) -> str:
        """What `concat(digest, connector)` gives for its facts."""
        return f"{self.digest}{self.connector}"

    def is_worse_than(self, other: Self) -> bool:
        """Tell whether another level's snapshot should be used instead.

        A platform's levels all describe the same money. If a lower level spent more, this one is stale or filtered.
        """
        excess = other.spend - self.spend
        slack = _ROUNDING * max(1, *self.spenders.values(), *other.spenders.values())
        if excess > slack:
            has_more_spenders = other.spenders.get(self.level, 1) > self.spenders.get(self.level, 1)
            return other.taken_at > self.taken_at or has_more_spenders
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
        if summary.account:
            account = f"{platform} {summary.account}"
            key = summary.key
        elif (platform, summary.day) not in named:
            account = owners.get(summary.connector, summary.connector)
            # The same file may have gone into two connectors.
            key = summary.digest
        else:
            aside.setdefault(summary.connector, set()).add(summary.day)
            continue
        kept.setdefault(key, replace(summary, account=account, levels=[*summary.levels, AdLevel.ACCOUNT]))
    return list(kept.values()), aside


def choose_snapshots(
    summaries: list[SnapshotSummary], dimensions: Collection[str], *, of_ads: bool
) -> tuple[list[SnapshotSummary], DaysByConnector]:
    """Choose, for each account and day, the highest level that has these dimensions. Also list the days with none."""
    chosen: list[SnapshotSummary] = []
    lacking: DaysByConnector = {}
    by_account_and_day = group_by_key(((summary.account, summary.day), summary) for summary in summaries)
    for (_, day), found in by_account_and_day.items():
        usable = [summary for summary in found if all(dimension in summary.levels for dimension in dimensions)]
        if usable:
            best, *others = sorted(usable, key=lambda summary: (_RANK[summary.level], summary.taken_at), reverse=True)
            for other in others:
                if of_ads and best.is_worse_than(other):
                    best = other
            chosen.append(best)
        elif not all(summary.is_idle for summary in found):
            lacking.setdefault(found[0].connector, set()).add(day)
    return chosen, lacking
