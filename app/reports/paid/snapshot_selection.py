"""Which snapshot speaks for each account's day. Only one does, so nothing doubles."""

from collections.abc import Collection, Mapping
from datetime import date, datetime
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel

Days = dict[str, set[date]]
"""By connector."""

_RANK = {level: -depth for depth, level in enumerate(AdLevel)}
_ROUNDING = Decimal("0.005")


class Head(Struct, frozen=True, array_like=True, gc=False):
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

    def is_outdone_by(self, other: "Head") -> bool:
        """A platform's levels are the same money, so a part that exceeds the whole shows a stale or filtered whole."""
        excess = other.spend - self.spend
        slack = _ROUNDING * max(1, *self.spenders.values(), *other.spenders.values())
        if excess > slack:
            return other.taken_at > self.taken_at or other.spenders.get(self.level, 1) > self.spenders.get(
                self.level, 1
            )
        return excess >= -slack and other.has_revenue and not self.has_revenue


def once_each(heads: list[Head], platforms: Mapping[str, str], owners: Mapping[str, str]) -> tuple[list[Head], Days]:
    """Ad snapshots by platform and account, and the days that may be a named account's over again.

    A file that names no account is taken for its connector's own, or for that of the connector in `owners`.
    """
    named = {(platforms[head.connector], head.day) for head in heads if head.account}
    kept: dict[str, Head] = {}
    aside: Days = {}
    for head in heads:
        platform = platforms[head.connector]
        if head.account or (platform, head.day) not in named:
            account = f"{platform} {head.account}" if head.account else owners.get(head.connector, head.connector)
            one = replace(head, account=account, levels=[*head.levels, AdLevel.ACCOUNT])
            # The same file may have gone into two connectors.
            kept.setdefault(f"{head.digest}{head.connector if head.account else ''}", one)
        else:
            aside.setdefault(head.connector, set()).add(head.day)
    return list(kept.values()), aside


def chosen_for(heads: list[Head], needs: Collection[str], *, of_ads: bool) -> tuple[list[Head], Days]:
    """For each account and day, the highest level that tells those things apart; and the days without one."""
    chosen: list[Head] = []
    lacking: Days = {}
    for (_, day), found in group_by_key(((head.account, head.day), head) for head in heads).items():
        able = [head for head in found if all(need in head.levels for need in needs)]
        if able:
            best, *others = sorted(able, key=lambda head: (_RANK[head.level], head.taken_at), reverse=True)
            for other in others:
                best = other if of_ads and best.is_outdone_by(other) else best
            chosen.append(best)
        elif not all(head.is_idle for head in found):
            lacking.setdefault(found[0].connector, set()).add(day)
    return chosen, lacking
