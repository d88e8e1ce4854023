"""The orders whose buyer has been erased, each with the pseudonym that stands in for them."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import IDS, OF_CONNECTOR, Database

_TABLE = f"FROM erased_orders FINAL WHERE {OF_CONNECTOR}"


class ErasedOrders:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def add(self, pseudonyms: Mapping[str, str]) -> None:
        self._db.insert("erased_orders", ["order_id", "pseudonym"], list(pseudonyms.items()), **self._bound)

    def is_empty(self) -> bool:
        return not self._db.cached_select("erased_orders", tuple[int], f"SELECT 1 {_TABLE} LIMIT 1", **self._bound)

    def find(self, order_ids: Iterable[str]) -> dict[str, str]:
        """Find the pseudonym of each of these orders that has one."""

        sql = f"SELECT order_id, pseudonym {_TABLE} AND order_id IN {IDS}"
        return dict(self._db.select_by_ids(tuple[str, str], sql, order_ids, **self._bound))

    def list_orders(self, pseudonyms: Collection[str]) -> set[str]:
        sql = f"SELECT order_id {_TABLE} AND pseudonym IN {{pseudonyms:Array(String)}}"
        return set(self._db.select_column(str, sql, pseudonyms=list(pseudonyms), **self._bound))
