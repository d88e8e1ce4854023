"""Reading ad facts and direct attribution. Each account's day is taken from one snapshot, so nothing doubles."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from app.ledger.ads import Fact, Level, Place
from app.reports.paid.places import grouped
from app.reports.scope import Scope
from app.store.database import IDS, Database, as_ids, in_batches

PLACE = f"tuple({', '.join(Place.__struct_fields__)})"
AD_FACTS = "v_ad_facts_latest WHERE client = {client:String}"
_CREDIT = """
    v_attribution_latest WHERE client = {client:String} AND connector = {connector:String}
    AND model = {model:String} AND mode = {mode:String}
"""
_IN_RANGE = "day BETWEEN {first:Date} AND {last:Date}"


class Head(Struct, frozen=True, array_like=True, gc=False):
    """A snapshot without its facts."""

    connector: str
    account: str
    level: Level
    day: date
    digest: str
    levels: list[Level]
    taken_at: datetime
    is_idle: bool


class Reading(NamedTuple):
    """What one source has for some days, added up over them."""

    facts: list[Fact]
    missing: str | None = None
    """Why it has nothing."""
    warnings: tuple[str, ...] = ()


class Daily:
    """One source's snapshots in a report's range."""

    def __init__(self, db: Database, scope: Scope, name: str, view: str, **bound: str) -> None:
        self._db = db
        self._name = name
        self._from = f"FROM {view} AND {_IN_RANGE}"
        self._bound = scope.parameters | bound
        self._read: dict[frozenset[str], list[Fact]] = {}
        self._warnings: tuple[str, ...] = ()
        sql = f"""
            SELECT connector, account, level, day, any(digest), any(levels), any(taken_at),
                toBool(min(spend = 0 AND ifNull(revenue, 0) = 0))
            {self._from} GROUP BY connector, account, level, day ORDER BY connector, day
        """
        self._heads = db.select(Head, sql, **self._bound)

    @classmethod
    def of_credit(cls, db: Database, scope: Scope, connector: str, model: str, mode: str) -> "Daily":
        return cls(db, scope, connector, _CREDIT, connector=connector, model=model, mode=mode)

    @classmethod
    def of_ads(cls, db: Database, scope: Scope, platforms: Mapping[str, str]) -> "Daily":
        """`platforms` is that of each ad connector."""
        daily = cls(db, scope, "the ad platforms", AD_FACTS)
        daily._heads, aside = _once_each(daily._heads, platforms)
        daily._warnings = tuple(
            f"A file in {name} names no account, so {len(days):,} of its days, on which a named account has figures, "
            "are not counted. If it is another account's, export it with the account's id, and import it again."
            for name, days in aside.items()
        )
        return daily

    def read(self, needs: Collection[str]) -> Reading:
        if not self._heads:
            return Reading([], f"There are no figures from {self._name} for these days.")
        chosen, lacking = _chosen(self._heads, needs)
        wanted = " and ".join(sorted(needs))
        if not chosen:
            return Reading([], f"There are no figures by {wanted} from {self._name}.", self._warnings)
        gaps = (
            f"{name} has no figures by {wanted} for {len(days):,} of these days, so they are left out."
            for name, days in lacking.items()
        )
        if (digests := frozenset(f"{head.digest}{head.connector}" for head in chosen)) not in self._read:
            self._read[digests] = list(self._facts(digests))
        return Reading(self._read[digests], None, (*self._warnings, *gaps))

    def _facts(self, digests: Iterable[str]) -> Iterator[Fact]:
        # Oldest first, so that the last name given to an id is its newest.
        sql = f"""
            SELECT if(model = '' AND account = '', connector, '') AS stand_in,
                tuple({PLACE}, currency, is_paid, sum(spend), sum(revenue), sum(purchases))
            {self._from} AND concat(digest, connector) IN {IDS}
            GROUP BY stand_in, {", ".join(Place.__struct_fields__)}, currency, is_paid,
                revenue IS NULL, purchases IS NULL
            ORDER BY max(day)
        """
        for batch in in_batches(digests):
            for name, fact in self._db.select(tuple[str, Fact], sql, ids=as_ids(batch), **self._bound):
                is_unnamed = name and not fact.place.account_name
                yield replace(fact, place=replace(fact.place, account_name=name)) if is_unnamed else fact


def _once_each(heads: list[Head], platforms: Mapping[str, str]) -> tuple[list[Head], dict[str, set[date]]]:
    """Ad snapshots by platform and account, and each connector's days that may be a named account's over again.

    A file that names no account is taken for its connector's own.
    """
    named = {(platforms[head.connector], head.day) for head in heads if head.account}
    kept: dict[str, Head] = {}
    aside: dict[str, set[date]] = {}
    for head in heads:
        platform = platforms[head.connector]
        if head.account or (platform, head.day) not in named:
            account = f"{platform} {head.account}" if head.account else head.connector
            one = replace(head, account=account, levels=[*head.levels, Level.ACCOUNT])
            # The same file may have gone into two connectors.
            kept.setdefault(f"{head.digest}{head.connector if head.account else ''}", one)
        else:
            aside.setdefault(head.connector, set()).add(head.day)
    return list(kept.values()), aside


def _chosen(heads: list[Head], needs: Collection[str]) -> tuple[list[Head], dict[str, set[date]]]:
    """For each account and day, the highest level that tells those things apart; and the days without one."""
    chosen: list[Head] = []
    lacking: dict[str, set[date]] = {}
    rank = {level: -depth for depth, level in enumerate(Level)}
    for (_, day), found in grouped(((head.account, head.day), head) for head in heads).items():
        if able := [head for head in found if all(need in head.levels for need in needs)]:
            chosen.append(max(able, key=lambda head: (rank[head.level], head.taken_at)))
        elif not all(head.is_idle for head in found):
            lacking.setdefault(found[0].connector, set()).add(day)
    return chosen, lacking
