"""Sets of stored records that a vendor no longer lists: those that a pull has found, and those that are held.

A set is written once, under an id that starts with its job's. It counts only after the job or the pull state names
it, so the set of a step that crashed is never used.
"""

import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from app.ledger.accounts import ConnectorAddress
from app.ledger.models import WHOLE_ORDER, Status, TransactionClass
from app.store.clickhouse.client import OF_CONNECTOR, TIME, Database

_PAGE = 5_000
_COLUMNS = ("order_id", "record_id", "rows", "is_legacy")
_LIVE = f"FROM v_sales WHERE {OF_CONNECTOR}"
_IN_RANGE = f"listed_at >= {{start:{TIME}}} AND listed_at < {{end:{TIME}}}"
_IN_HOLD = "(order_id, record_id) IN (SELECT order_id, record_id FROM absences WHERE job_id = {hold:String})"
# A read could not have listed what arrived after it began, so that is not missing.
_IS_MISSING = f"""(
    (order_id, record_id) IN (SELECT order_id, record_id FROM absences WHERE job_id IN {{sets:Array(String)}})
    AND received_at < {{began_at:{TIME}}}
)"""
# An order's refunds and disputes go with it, though they may be records of their own.
_GOES_WITH_HOLD = f"""(
    {_IN_HOLD}
    OR order_id IN (SELECT order_id FROM absences WHERE job_id = {{hold:String}} AND record_id = '{WHOLE_ORDER}')
)"""


class StoredRecord(Struct, frozen=True, array_like=True, gc=False):
    """A stored record, and how many rows it has."""

    order_id: str
    record_id: str
    rows: int
    is_legacy: bool


class StoredRecordDetails(StoredRecord, frozen=True, array_like=True, gc=False):
    """A stored record, with the facts that show whether a whole day or campaign is missing."""

    listed_at: datetime
    campaign: str
    is_reportable: bool


class MissingSets(NamedTuple):
    """What one pull did not find."""

    sets: Sequence[str]
    began_at: datetime


class HeldTotal(NamedTuple):
    """The held rows of one currency."""

    currency: str
    rows: int
    amount: Decimal
    first_listed_at: datetime | None
    last_listed_at: datetime | None


class HeldRow(Struct, frozen=True, array_like=True):
    order_id: str
    order_name: str | None
    txn_id: str
    transaction_at: datetime | None
    transaction_class: TransactionClass
    excluded_as: Status | None
    net_value: Decimal
    currency: str


class MissingRecords:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def describe_listed(self, start: datetime, end: datetime, campaign_key: str) -> list[StoredRecordDetails]:
        """Describe the stored records that the vendor should list from `start` up to `end`."""
        sql = f"""
            SELECT order_id, record_id, count(), max(is_legacy), min(listed_at),
                max(JSON_VALUE(source_payload, {{path:String}})), max(excluded_as IS NULL)
            {_LIVE} AND {_IN_RANGE} GROUP BY order_id, record_id
        """
        path = f"$.{campaign_key or 'no_campaign'}"
        return self._db.select(StoredRecordDetails, sql, start=start, end=end, path=path, **self._bound)

    def save_set(self, job_id: str, records: Sequence[StoredRecord]) -> str:
        """Save records as a new set, and return its id."""
        set_id = _make_set_id(job_id)
        values = [(record.order_id, record.record_id, record.rows, record.is_legacy) for record in records]
        self._db.insert("absences", _COLUMNS, values, job_id=set_id)
        return set_id

    def count_real_rows(self, missing: MissingSets) -> int:
        """Count the missing rows that are not legacy totals."""
        sql = f"SELECT count() {_LIVE} AND {_IS_MISSING} AND NOT is_legacy"
        return self._db.select_value(int, sql, **self._bind(missing))

    def is_within_hold(self, missing: MissingSets, hold_id: str) -> bool:
        """Tell whether every missing record is one of a hold's."""
        sql = f"SELECT 1 {_LIVE} AND {_IS_MISSING} AND NOT {_IN_HOLD} LIMIT 1"
        return not self._db.select_column(int, sql, hold=hold_id, **self._bind(missing))

    def read_pages(self, missing: MissingSets) -> Iterator[list[StoredRecord]]:
        """Read the records of the sets a page at a time, whether or not they are still stored."""
        sql = f"""
            SELECT {", ".join(_COLUMNS)} FROM absences FINAL
            WHERE job_id IN {{sets:Array(String)}} AND (order_id, record_id) > ({{order:String}}, {{record:String}})
            ORDER BY order_id, record_id LIMIT {_PAGE}
        """
        order_id = record_id = ""
        while missing.sets:
            page = self._db.select(StoredRecord, sql, sets=list(missing.sets), order=order_id, record=record_id)
            if not page:
                return
            yield page
            order_id = page[-1].order_id
            record_id = page[-1].record_id

    def save_hold(self, job_id: str, missing: MissingSets, earlier_hold_id: str, start: datetime, end: datetime) -> str:
        """Save the missing records, with an earlier hold's outside the range just read. Return the new set's id."""
        set_id = _make_set_id(job_id)
        sql = f"""
            INSERT INTO absences (job_id, {", ".join(_COLUMNS)})
            SELECT {{set_id:String}}, order_id, record_id, count(), max(is_legacy)
            {_LIVE} AND ({_IS_MISSING} OR ({_IN_HOLD} AND NOT ({_IN_RANGE}))) GROUP BY order_id, record_id
        """
        self._db.execute(sql, set_id=set_id, hold=earlier_hold_id, start=start, end=end, **self._bind(missing))
        return set_id

    def sum_hold(self, hold_id: str) -> list[HeldTotal]:
        """Add up a hold's rows by currency. An excluded row counts as a row, and as no money."""
        sql = f"""
            SELECT currency, count(), sumIf(net_value, excluded_as IS NULL), min(listed_at), max(listed_at)
            {_LIVE} AND {_GOES_WITH_HOLD} GROUP BY currency ORDER BY currency
        """
        return self._db.select(HeldTotal, sql, hold=hold_id, **self._bound)

    def list_held_rows(self, hold_id: str, offset: int, limit: int) -> list[HeldRow]:
        """List a page of the rows that confirming a hold would remove, oldest first."""
        sql = f"""
            SELECT {", ".join(HeldRow.__struct_fields__)} {_LIVE} AND {_GOES_WITH_HOLD}
            ORDER BY transaction_at, order_id, txn_id LIMIT {limit:d} OFFSET {offset:d}
        """
        return self._db.select(HeldRow, sql, hold=hold_id, **self._bound)

    def _bind(self, missing: MissingSets) -> dict[str, Any]:
        return {"sets": list(missing.sets), "began_at": missing.began_at, **self._bound}


def _make_set_id(job_id: str) -> str:
    return f"{job_id}:{uuid.uuid4().hex[:12]}"
