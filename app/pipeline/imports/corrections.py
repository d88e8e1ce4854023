"""Closing the failures of an earlier file when a corrected copy of it is imported.

A line that names no order, or was deleted, cannot be matched with its correction. But a file with the same headers that
holds every order of the earlier one takes its place, and whatever is still wrong in it fails afresh.
"""

from collections.abc import Sequence

from app.connectors.base.contract import Outcome, list_order_ids
from app.errors import NotFound
from app.ledger.models import Feed
from app.pipeline.writer.writer import Writer
from app.store.tables.jobs import ImportTask, Job

_MAX_FILES = 20
_ORDERS_COMPARED = 10_000


class CorrectedFiles:
    def __init__(self, writer: Writer, job: Job, task: ImportTask) -> None:
        self._writer = writer
        self._failures = [
            failure
            for failure in writer.failures.list_orderless()
            if failure.feed is Feed.IMPORT and failure.received_at < job.created_at
        ]
        self._unseen: dict[str, set[str]] = {}
        """For each earlier file that this may be, the orders that this has not yet shown."""
        for import_id in list(dict.fromkeys(failure.delivery_id for failure in self._failures))[:_MAX_FILES]:
            earlier = self._get_job(import_id)
            if earlier and isinstance(earlier.task, ImportTask) and earlier.task.headers_digest == task.headers_digest:
                orders = writer.store.journal(writer.address, import_id).list_orders("", _ORDERS_COMPARED)
                # A file that wrote no order can be known only by its name and length.
                is_as_long = 0 <= earlier.task.lines - task.lines <= earlier.rows_rejected
                if orders or (is_as_long and earlier.task.name == task.name):
                    self._unseen[import_id] = set(orders)

    def add(self, outcomes: Sequence[Outcome]) -> None:
        if self._unseen:
            orders = list_order_ids(outcomes)
            for unseen in self._unseen.values():
                unseen -= orders

    def close_failures(self) -> None:
        covered = {import_id for import_id, unseen in self._unseen.items() if not unseen}
        if covered:
            self._writer.failures.close_orderless(covered)

    def _get_job(self, job_id: str) -> Job | None:
        try:
            return self._writer.store.jobs.get(job_id)
        except NotFound:
            return None
