"""The steps of a replay: the same classifier, over the stored rows that SQL cannot prove right."""

from collections.abc import Generator, Iterator
from datetime import timedelta

from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.aliases import CustomerAliases
from app.pipeline.writer.writer import Writer
from app.store.tables.jobs import Job, ReplayTask

HORIZON = timedelta(days=400)
"""Which customers a routine replay visits. Each of them is read whole, however old."""

_CHUNK_ROWS = 50_000


def replay_steps(writer: Writer, job: Job, task: ReplayTask) -> Generator[Job, None, None]:
    if task.customer:
        # A reply shows a customer's alias, and ClickHouse the stored hash.
        stored = CustomerAliases(writer.store.keyring.identity_key, writer.address.client).reveal(task.customer)
        orders = [(order_id, 1) for order_id in writer.sales.find_customer_orders([stored, task.customer])]
        total = len(orders)
    else:
        since = None if task.full else job.created_at - HORIZON
        # A vendor's own restating has no spelling in SQL, so nothing can be proved of its rows.
        orders = writer.sales.list_orders_by_customer(since, only_unproved=not VENDORS[writer.connector.vendor].restate)
        total = writer.sales.count_orders(since)
    job = replace(job, done=total - len(orders), total=total)
    for chunk in _chunks(orders):
        job = replace(job, done=job.done + len(chunk), rows_written=job.rows_written + writer.reclassify(chunk))
        yield job
    yield job


def _chunks(orders: list[tuple[str, int]]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for order_id, rows in orders:
        chunk.append(order_id)
        size = size + rows
        if size >= _CHUNK_ROWS:
            yield chunk
            chunk = []
            size = 0
    if chunk:
        yield chunk
