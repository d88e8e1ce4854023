"""Customers that a vendor knew under several identities."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.ledger.identity import resolve_merges
from app.store.clickhouse.client import IDS, OF_CONNECTOR, Database


class IdentityMerges:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def add(self, pairs: Sequence[tuple[str, str]]) -> None:
        both_ways = [*pairs, *((new, old) for old, new in pairs)]
        self._db.insert("identity_merges", ["one", "other"], both_ways, **self._bound)

    def resolve(self, identities: Iterable[str]) -> dict[str, str]:
        """Map these identities, and all that merges tie them to, each to the one identity that represents it."""
        table = f"FROM identity_merges WHERE {OF_CONNECTOR}"
        if not self._db.cached_select("identity_merges", tuple[int], f"SELECT 1 {table} LIMIT 1", **self._bound):
            return {}
        sql = f"SELECT one, other {table} AND one IN {IDS}"
        pairs: list[tuple[str, str]] = []
        seen = set[str]()
        new = set(identities)
        while new:
            seen |= new
            found = self._db.select_by_ids(tuple[str, str], sql, new, **self._bound)
            pairs += found
            new = {other for _, other in found} - seen
        return resolve_merges(pairs)

    def list_old(self) -> list[str]:
        """List the identities that another now represents."""
        sql = f"SELECT one, other FROM identity_merges WHERE {OF_CONNECTOR}"
        merged_into = resolve_merges(self._db.select(tuple[str, str], sql, **self._bound))
        return [identity for identity, root in merged_into.items() if identity != root]
