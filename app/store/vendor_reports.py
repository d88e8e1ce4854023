"""Vendors' own reports, a day at a time. They are shown beside the ledger, and never added to it."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import TypeVar

import msgspec
from msgspec.structs import asdict

from app.ledger.accounts import Address
from app.store.database import OF_CONNECTOR, Database

T = TypeVar("T")


class VendorReports:
    def __init__(self, db: Database, address: Address) -> None:
        self._db = db
        self._bound = asdict(address)

    def save(self, reports: Sequence[tuple[str, date, object]], taken_at: datetime) -> None:
        """Each report's name, day and contents. It replaces any earlier one of that name and day."""
        records = {(name, day): (name, day, msgspec.json.encode(body).decode()) for name, day, body in reports}
        columns = ["name", "day", "document"]
        self._db.insert("vendor_reports", columns, list(records.values()), taken_at=taken_at, **self._bound)

    def of_days(self, name: str, shape: type[T], first: date | None, last: date | None) -> dict[date, T]:
        sql = f"""
            SELECT day, document FROM vendor_reports FINAL WHERE {OF_CONNECTOR} AND name = {{name:String}}
                AND toString(day) BETWEEN {{first:String}} AND {{last:String}} ORDER BY day
        """
        span = {"first": str(first or date.min), "last": str(last or date.max)}
        found = self._db.select(tuple[date, str], sql, name=name, **span, **self._bound)
        return {day: msgspec.json.decode(document, type=shape) for day, document in found}
