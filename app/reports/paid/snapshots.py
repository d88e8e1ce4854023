"""Reading ad facts and direct attribution."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from operator import itemgetter
from typing import NamedTuple, Self

from msgspec.structs import replace

from app.grouping import find_connected
from app.ledger.ad_metrics import LEVELS_BELOW_ACCOUNT, AdMetrics, AdPath
from app.reports.common.scope import Scope
from app.reports.paid.snapshot_selection import SnapshotSummary, choose_snapshots, deduplicate_snapshots
from app.store.clickhouse.client import IDS, Database, encode_ids, split_for_binding

AD_PATH_SQL = f"tuple({', '.join(AdPath.__struct_fields__)})"
AD_FACTS = "v_ad_facts_latest WHERE client = {client:String}"
_CREDIT = """
    v_attribution_latest WHERE client = {client:String} AND connector = {connector:String}
    AND model = {model:String} AND mode = {mode:String}
"""
_IN_RANGE = "day BETWEEN {first:Date} AND {last:Date}"
_SPENDERS = ", ".join(f"'{level}', uniqExactIf({level}_id, {level}_name, spend != 0)" for level in LEVELS_BELOW_ACCOUNT)


class SourceFacts(NamedTuple):
    """What one source has for some days, added up over them."""

    facts: list[AdMetrics]
    missing: str | None = None
    """Why it has nothing."""
    warnings: tuple[str, ...] = ()


class DailySpend(NamedTuple):
    day: date
    currency: str
    spend: Decimal


def list_ad_paths(db: Database, client: str) -> Sequence[AdPath]:
    """List the ad paths of all time, oldest first, since a rebill can come long after its ad has stopped."""
    sql = f"SELECT {AD_PATH_SQL} FROM {AD_FACTS} GROUP BY {', '.join(AdPath.__struct_fields__)} ORDER BY max(day)"
    return [path for (path,) in db.cached_select("marketing_snapshots", tuple[AdPath], sql, client=client)]


class SnapshotReader:
    """Reads one source's snapshots in a report's range."""

    def __init__(self, db: Database, scope: Scope, name: str, view: str, **bound: str) -> None:
        self._db = db
        self._name = name
        self._is_of_ads = view == AD_FACTS
        self._from = f"FROM {view} AND {_IN_RANGE}"
        self._bound = scope.parameters | bound
        self._facts_by_keys: dict[frozenset[str], list[AdMetrics]] = {}
        self._warnings: tuple[str, ...] = ()
        sql = f"""
            SELECT connector, account, level, day, any(digest), any(levels), any(taken_at),
                toBool(min(spend = 0 AND ifNull(revenue, 0) = 0)), sum(spend), toBool(min(revenue IS NOT NULL)),
                map({_SPENDERS})
            {self._from} GROUP BY connector, account, level, day ORDER BY connector, day
        """
        self.summaries = db.select(SnapshotSummary, sql, **self._bound)

    @classmethod
    def for_attribution(cls, db: Database, scope: Scope, connector: str, model: str, mode: str) -> Self:
        return cls(db, scope, connector, _CREDIT, connector=connector, model=model, mode=mode)

    @classmethod
    def for_ads(cls, db: Database, scope: Scope, platforms: Mapping[str, str]) -> Self:
        """Create a reader of all ad connectors. `platforms` gives each connector's platform."""
        reader = cls(db, scope, "the ad platforms", AD_FACTS)
        reader.summaries, aside = deduplicate_snapshots(reader.summaries, platforms, reader._find_owners())
        reader._warnings = tuple(
            f"A file in {name} names no account, so {len(days):,} of its days, on which a named account has figures, "
            "are not counted. If it is another account's, export it with the account's id, and import it again."
            for name, days in aside.items()
        )
        return reader

    def read(self, dimensions: Collection[str]) -> SourceFacts:
        if not self.summaries:
            return SourceFacts([], f"There are no figures from {self._name} for these days.")
        chosen, lacking = choose_snapshots(self.summaries, dimensions, of_ads=self._is_of_ads)
        wanted = " and ".join(sorted(dimensions))
        if not chosen:
            return SourceFacts([], f"There are no figures by {wanted} from {self._name}.", self._warnings)
        gaps = (
            f"{name} has no figures by {wanted} for {len(days):,} of these days, so they are left out."
            for name, days in lacking.items()
        )
        keys = frozenset(summary.key for summary in chosen)
        if keys not in self._facts_by_keys:
            self._facts_by_keys[keys] = list(self._read_facts(keys))
        return SourceFacts(self._facts_by_keys[keys], None, (*self._warnings, *gaps))

    def read_daily_spend(self) -> Iterator[DailySpend]:
        chosen, _ = choose_snapshots(self.summaries, (), of_ads=self._is_of_ads)
        sql = f"SELECT day, currency, sum(spend) {self._from} AND concat(digest, connector) IN {IDS} GROUP BY ALL"
        for batch in split_for_binding(summary.key for summary in chosen):
            yield from self._db.select(DailySpend, sql, ids=encode_ids(batch), **self._bound)

    def _find_owners(self) -> dict[str, str]:
        """Group the connectors whose files name no account but share an id, and map each to the first of its group."""
        if len({summary.connector for summary in self.summaries if not summary.account}) < 2:
            return {}
        sql = f"""
            SELECT DISTINCT arraySort(groupUniqArray(toString(connector))) AS holders FROM (
                SELECT connector, platform, arrayJoin([campaign_id, adset_id, ad_id]) AS id
                {self._from} AND account = '' AND id != ''
            ) GROUP BY platform, id HAVING length(holders) > 1
        """
        groups = self._db.select_column(list[str], sql, **self._bound)
        return find_connected((holders[0], name) for holders in groups for name in holders)

    def _read_facts(self, keys: Iterable[str]) -> Iterator[AdMetrics]:
        """Read the snapshots' facts, oldest first, so that the last name given to an id is its newest."""
        sql = f"""
            SELECT max(day), if(model = '' AND account = '', connector, '') AS stand_in,
                tuple({AD_PATH_SQL}, currency, is_paid, sum(spend), sum(revenue), sum(purchases))
            {self._from} AND concat(digest, connector) IN {IDS}
            GROUP BY stand_in, {", ".join(AdPath.__struct_fields__)}, currency, is_paid,
                revenue IS NULL, purchases IS NULL
        """
        found = []
        for batch in split_for_binding(keys):
            found += self._db.select(tuple[date, str, AdMetrics], sql, ids=encode_ids(batch), **self._bound)
        # A batch holds any days, so the query cannot do the sorting.
        for _, stand_in, fact in sorted(found, key=itemgetter(0)):
            if stand_in and not fact.ad_path.account_name:
                # A file that names no account is shown under its connector's name.
                yield replace(fact, ad_path=replace(fact.ad_path, account_name=stand_in))
            else:
                yield fact
