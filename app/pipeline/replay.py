"""The steps of a replay: the same classifier, over the stored rows that SQL cannot prove right."""

from collections.abc import Generator
from datetime import timedelta
from operator import itemgetter

from msgspec.structs import replace

from app.batching import split_by_weight
from app.connectors import VENDORS
from app.ledger.aliases import CustomerAliases
from app.pipeline.writer.writer import Writer
from app.store.tables.jobs import Job, ReplayTask

HORIZON = timedelta(days=400)
"""A routine replay visits the customers with a row this recent. Each of them is read whole, however old."""

_CHUNK_ROWS = 50_000


def run_replay(writer: Writer, job: Job, task: ReplayTask) -> Generator[Job, None, None]:
    if task.customer:
        # A reply shows a customer's alias, and ClickHouse the stored hash.
        stored = CustomerAliases(writer.store.keyring.identity_key, writer.address.client).reveal(task.customer)
        orders = [(order_id, 1) for order_id in writer.sales.find_customer_orders([stored, task.customer])]
        total = len(orders)
    else:
        since = None if task.full else job.created_at - HORIZON
        # A vendor's own post-processing cannot be checked in SQL, so all of its rows are reclassified.
        orders = writer.sales.list_orders_by_customer(
            since, only_unproved=not VENDORS[writer.connector.vendor].postprocess
        )
        total = writer.sales.count_orders(since)
    job = replace(job, done=total - len(orders), total=total)
    for chunk in split_by_weight(orders, _CHUNK_ROWS, weigh=itemgetter(1)):
        written = writer.reclassify([order_id for order_id, _ in chunk])
        job = replace(job, done=job.done + len(chunk), rows_written=job.rows_written + written)
        yield job
    yield job
