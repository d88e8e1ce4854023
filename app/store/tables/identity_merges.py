"""Customers that a vendor knew under several identities."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from app.ledger.accounts import Address
from app.ledger.identity import one_name_each
from app.store.clickhouse.client import IDS, OF_CONNECTOR, Database, as_ids, in_batches


class Merges:
    def __init__(self, db: Database, address: Address) -> None:
        self._db = db
        self._bound = asdict(address)

    def add(self, pairs: Sequence[tuple[str, str]]) -> None:
        both_ways = [*pairs, *((new, old) for old, new in pairs)]
        self._db.insert("identity_merges", ["one", "other"], both_ways, **self._bound)

    def names_of(self, identities: Iterable[str]) -> dict[str, str]:
        """For these identities and every one that a chain of merges ties to them, the one that stands for it."""
        table = f"FROM identity_merges WHERE {OF_CONNECTOR}"
        if not self._db.recall("identity_merges", tuple[int], f"SELECT 1 {table} LIMIT 1", **self._bound):
            return {}
        sql = f"SELECT one, other {table} AND one IN {IDS}"
        pairs: list[tuple[str, str]] = []
        seen = set[str]()
        new = set(identities)
        while new:
            seen |= new
            batches = (self._db.select(tuple[str, str], sql, ids=as_ids(ids), **self._bound) for ids in in_batches(new))
            pairs += (found := [pair for batch in batches for pair in batch])
            new = {other for _, other in found} - seen
        return one_name_each(pairs)
