"""Vendors' own reports, a day at a time. They are shown beside the ledger, and never added to it."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import TypeVar

import msgspec
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.store.clickhouse.client import OF_CONNECTOR, Database

T = TypeVar("T")


class VendorReports:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def save(self, reports: Sequence[tuple[str, date, object]], taken_at: datetime) -> int:
        """Save reports, each a name, a day and contents, over any earlier ones. Return how many changed."""
        if not reports:
            return 0
        documents = {(name, day): msgspec.json.encode(body).decode() for name, day, body in reports}
        sql = (
            f"SELECT name, day, document FROM vendor_reports FINAL WHERE {OF_CONNECTOR} AND day IN {{days:Array(Date)}}"
        )
        stored = self._db.select(tuple[str, date, str], sql, days=sorted({day for _, day in documents}), **self._bound)
        changed = {(*key, document) for key, document in documents.items()}.difference(stored)
        self._db.insert("vendor_reports", ["name", "day", "document"], list(changed), taken_at=taken_at, **self._bound)
        return len(changed)

    def read_days(self, name: str, shape: type[T], first: date | None, last: date | None) -> dict[date, T]:
        sql = f"""
            SELECT day, document FROM vendor_reports FINAL WHERE {OF_CONNECTOR} AND name = {{name:String}}
                AND toString(day) BETWEEN {{first:String}} AND {{last:String}} ORDER BY day
        """
        span = {"first": str(first or date.min), "last": str(last or date.max)}
        found = self._db.select(tuple[date, str], sql, name=name, **span, **self._bound)
        return {day: msgspec.json.decode(document, type=shape) for day, document in found}
