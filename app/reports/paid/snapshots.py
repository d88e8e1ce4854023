"""Reading ad facts and direct attribution."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from app.ledger.ad_metrics import LEVELS_BELOW_ACCOUNT, AdMetrics, AdPath
from app.reports.common.scope import Scope
from app.reports.paid.snapshot_selection import Head, chosen_for, once_each
from app.store.clickhouse.client import IDS, Database, encode_ids, split_for_binding

PLACE = f"tuple({', '.join(AdPath.__struct_fields__)})"
AD_FACTS = "v_ad_facts_latest WHERE client = {client:String}"
_CREDIT = """
    v_attribution_latest WHERE client = {client:String} AND connector = {connector:String}
    AND model = {model:String} AND mode = {mode:String}
"""
_IN_RANGE = "day BETWEEN {first:Date} AND {last:Date}"
_SPENDERS = ", ".join(f"'{level}', uniqExactIf({level}_id, {level}_name, spend != 0)" for level in LEVELS_BELOW_ACCOUNT)


class Reading(NamedTuple):
    """What one source has for some days, added up over them."""

    facts: list[AdMetrics]
    missing: str | None = None
    """Why it has nothing."""
    warnings: tuple[str, ...] = ()


class Daily:
    """One source's snapshots in a report's range."""

    def __init__(self, db: Database, scope: Scope, name: str, view: str, **bound: str) -> None:
        self._db = db
        self._name = name
        self._is_of_ads = view == AD_FACTS
        self._from = f"FROM {view} AND {_IN_RANGE}"
        self._bound = scope.parameters | bound
        self._read: dict[frozenset[str], list[AdMetrics]] = {}
        self._warnings: tuple[str, ...] = ()
        sql = f"""
            SELECT connector, account, level, day, any(digest), any(levels), any(taken_at),
                toBool(min(spend = 0 AND ifNull(revenue, 0) = 0)), sum(spend), toBool(min(revenue IS NOT NULL)),
                map({_SPENDERS})
            {self._from} GROUP BY connector, account, level, day ORDER BY connector, day
        """
        self.heads = db.select(Head, sql, **self._bound)

    @classmethod
    def of_credit(cls, db: Database, scope: Scope, connector: str, model: str, mode: str) -> "Daily":
        return cls(db, scope, connector, _CREDIT, connector=connector, model=model, mode=mode)

    @classmethod
    def of_ads(cls, db: Database, scope: Scope, platforms: Mapping[str, str]) -> "Daily":
        """`platforms` is that of each ad connector."""
        daily = cls(db, scope, "the ad platforms", AD_FACTS)
        daily.heads, aside = once_each(daily.heads, platforms, daily._owners())
        daily._warnings = tuple(
            f"A file in {name} names no account, so {len(days):,} of its days, on which a named account has figures, "
            "are not counted. If it is another account's, export it with the account's id, and import it again."
            for name, days in aside.items()
        )
        return daily

    def read(self, needs: Collection[str]) -> Reading:
        if not self.heads:
            return Reading([], f"There are no figures from {self._name} for these days.")
        chosen, lacking = chosen_for(self.heads, needs, of_ads=self._is_of_ads)
        wanted = " and ".join(sorted(needs))
        if not chosen:
            return Reading([], f"There are no figures by {wanted} from {self._name}.", self._warnings)
        gaps = (
            f"{name} has no figures by {wanted} for {len(days):,} of these days, so they are left out."
            for name, days in lacking.items()
        )
        digests = frozenset(f"{head.digest}{head.connector}" for head in chosen)
        if digests not in self._read:
            self._read[digests] = list(self._facts(digests))
        return Reading(self._read[digests], None, (*self._warnings, *gaps))

    def _owners(self) -> dict[str, str]:
        """Connectors whose files name no account, and share an id, hold one account. Gives the first of each set."""
        if len({head.connector for head in self.heads if not head.account}) < 2:
            return {}
        sql = f"""
            SELECT DISTINCT arraySort(groupUniqArray(toString(connector))) AS holders FROM (
                SELECT connector, platform, arrayJoin([campaign_id, adset_id, ad_id]) AS id
                {self._from} AND account = '' AND id != ''
            ) GROUP BY platform, id HAVING length(holders) > 1
        """
        sets: list[set[str]] = []
        for holders in map(set, self._db.select_column(list[str], sql, **self._bound)):
            apart = [one for one in sets if not one & holders]
            joined = [one for one in sets if one & holders]
            sets = [*apart, holders.union(*joined)]
        return {name: min(names) for names in sets for name in names}

    def _facts(self, digests: Iterable[str]) -> Iterator[AdMetrics]:
        # Oldest first, so that the last name given to an id is its newest.
        sql = f"""
            SELECT if(model = '' AND account = '', connector, '') AS stand_in,
                tuple({PLACE}, currency, is_paid, sum(spend), sum(revenue), sum(purchases))
            {self._from} AND concat(digest, connector) IN {IDS}
            GROUP BY stand_in, {", ".join(AdPath.__struct_fields__)}, currency, is_paid,
                revenue IS NULL, purchases IS NULL
            ORDER BY max(day)
        """
        for batch in split_for_binding(digests):
            for name, fact in self._db.select(tuple[str, AdMetrics], sql, ids=encode_ids(batch), **self._bound):
                is_unnamed = name and not fact.ad_path.account_name
                yield replace(fact, ad_path=replace(fact.ad_path, account_name=name)) if is_unnamed else fact
