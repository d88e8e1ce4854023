"""What vendors have asked the operator to do, such as to give a buyer their data."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from app.errors import NotFound
from app.store.clickhouse.client import Database


class StoredRequest(Struct, frozen=True, array_like=True):
    client: str
    connector: str
    id: str
    received_at: datetime
    text: str
    is_done: int = 0


_COLUMNS = StoredRequest.__struct_fields__


class OperatorRequests:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, requests: Sequence[StoredRequest]) -> None:
        self._db.insert("operator_requests", _COLUMNS, requests)

    def list_open(self) -> Sequence[StoredRequest]:
        sql = f"SELECT {', '.join(_COLUMNS)} FROM operator_requests FINAL WHERE NOT is_done ORDER BY received_at"
        return self._db.cached_select("operator_requests", StoredRequest, sql)

    def close(self, client: str, request_id: str) -> None:
        found = [request for request in self.list_open() if (request.client, request.id) == (client, request_id)]
        if not found:
            raise NotFound("There is no such request. It may be done already: Sync Health lists the open ones.")
        self.save([replace(request, is_done=1) for request in found])
