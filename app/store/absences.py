"""The stored records that a replacing read has not met, kept until it has read its whole range."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from app.store.database import Database

_OF_JOB = "FROM absences FINAL WHERE job_id = {job:String}"
_PAGE = 5_000


class Listed(Struct, frozen=True, array_like=True, gc=False):
    """A stored record, and how many rows it has."""

    order_id: str
    record_id: str
    rows: int
    is_legacy: bool


_COLUMNS = Listed.__struct_fields__


class Absences:
    def __init__(self, db: Database, job_id: str) -> None:
        self._db = db
        self._job = job_id

    def add(self, records: Sequence[Listed]) -> None:
        self._db.insert("absences", _COLUMNS, records, job_id=self._job)

    def real_rows(self) -> int:
        return self._db.column(int, f"SELECT sum(rows) {_OF_JOB} AND NOT is_legacy", job=self._job)[0]

    def pages(self) -> Iterator[list[Listed]]:
        sql = f"""
            SELECT {", ".join(_COLUMNS)} {_OF_JOB} AND (order_id, record_id) > ({{order:String}}, {{record:String}})
            ORDER BY order_id, record_id LIMIT {_PAGE}
        """
        after = {"order": "", "record": ""}
        while page := self._db.select(Listed, sql, job=self._job, **after):
            yield page
            after = {"order": page[-1].order_id, "record": page[-1].record_id}
