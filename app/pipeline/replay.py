"""The steps of a replay.

It classifies a copy of the ledger on disk, some customers at a time. Webhooks go on meanwhile, so the copy only shows
which orders differ. The writer then reads those afresh.
"""

from collections.abc import Collection, Generator
from datetime import datetime, timedelta
from tempfile import TemporaryFile

import polars as pl
from msgspec.structs import replace

from app.batching import prefetch, split_by_weight
from app.connectors import VENDORS
from app.files.partitions import Partitions
from app.ledger.aliases import CustomerAliases
from app.ledger.classifier import INPUTS, OUTPUTS, classify, hash_outputs
from app.ledger.models import DIMENSIONS
from app.ledger.reversal_links import MAY_NAME_ANOTHER_ORDER
from app.pipeline.writer.plans import list_real_identities
from app.pipeline.writer.writer import Writer
from app.store.tables.jobs import Job, JobStatus, ReplayTask

HORIZON = timedelta(days=400)
"""A routine replay visits the customers with a row this recent. Each of them is read whole, however old."""
PAGE_ROWS = 200_000
_CHUNK_ORDERS = 20_000
_COLUMNS = tuple(dict.fromkeys((*INPUTS, *OUTPUTS)))
# These are only ever compared, which takes far less time and disk as a number.
_HASHED = ("customer_identity_sha", "product_id", "product_name", "sale_product", "order_name", *DIMENSIONS)
_CUSTOMER = pl.col("customer_identity_sha")


def run_replay(writer: Writer, job: Job, task: ReplayTask) -> Generator[Job, None, None]:
    job = replace(job, done=0)
    if task.customer:
        # A reply shows a customer's alias, and ClickHouse the stored hash.
        stored = CustomerAliases(writer.store.keyring.identity_key, writer.address.client).reveal(task.customer)
        orders = writer.sales.find_customer_orders([stored, task.customer])
        job = yield from _write(writer, job, orders, merges=True)
        yield replace(job, done=len(orders), total=len(orders))
        return

    pages = writer.sales.split_into_pages(PAGE_ROWS)
    if _must_restate(writer):
        for page in pages:
            job = yield from _write(writer, job, writer.sales.read_page(page, ["order_id"])["order_id"], merges=True)
    else:
        unsettled = writer.sales.find_unsettled_orders() | writer.sales.find_customer_orders(writer.merges.list_old())
        job = yield from _write(writer, job, unsettled, merges=True)

    since = None if task.full else job.created_at - HORIZON
    # The copy holds hashes, so it cannot tell which identities the options name.
    real_identities = list_real_identities(writer.store, writer.connector)
    job = yield from _write(writer, job, writer.sales.find_customer_orders(real_identities), merges=False)
    with TemporaryFile() as file:
        partitions = Partitions(file, len(pages))
        total = 0
        for _, rows in prefetch(lambda page: writer.sales.read_page(page, _COLUMNS, _HASHED), pages):
            slim = rows[INPUTS].with_columns(stored_outputs=hash_outputs(rows))
            partitions.add(_add_owners(slim), "owner")
            total += rows["order_id"].n_unique()
            yield job
        job = replace(job, total=total)
        for rows, doubtful in prefetch(lambda rows: _find_doubtful_orders(rows, since), partitions):
            job = yield from _write(writer, job, doubtful, merges=False)
            job = replace(job, done=job.done + rows["order_id"].n_unique())
            yield job
    yield job


def _must_restate(writer: Writer) -> bool:
    """Tell whether a change of options has yet to reach the stored rows."""
    if not VENDORS[writer.connector.vendor].postprocess:
        return False
    jobs = writer.store.jobs.list_of_kind(writer.address, "replay")
    restating = [job for job in jobs if isinstance(job.task, ReplayTask) and job.task.restates]
    return bool(restating) and restating[-1].status is not JobStatus.SUCCEEDED


def _add_owners(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each order an owner, which keeps it with its customer's others, and mark those that reach beyond that."""
    rows = rows.with_columns(lowest=_CUSTOMER.min().over("order_id"), highest=_CUSTOMER.max().over("order_id"))
    return rows.with_columns(
        owner=pl.coalesce("highest", pl.col("order_id").hash()),
        has_two_customers=pl.col("lowest").ne_missing(pl.col("highest")),
    ).drop("lowest", "highest")


def _find_doubtful_orders(rows: pl.DataFrame, since: datetime | None) -> pl.Series:
    """Find the orders whose stored classes differ from the classifier's, or depend on rows of another owner."""
    classified = classify(rows)
    is_in_own_order = pl.col("sale_order_id").eq_missing(pl.col("order_id"))
    names_own_line = is_in_own_order & pl.col("sale_txn_id").is_not_null()
    is_doubtful = (pl.col("stored_outputs") != hash_outputs(classified)) | pl.col("has_two_customers")
    is_doubtful |= MAY_NAME_ANOTHER_ORDER & ~names_own_line
    if since:
        at = pl.col("transaction_at")
        is_doubtful &= (at.is_null() | (at >= since)).any().over("owner")
    return classified["order_id"].filter(classified.select(is_doubtful).to_series())


def _write(writer: Writer, job: Job, orders: Collection[str] | pl.Series, *, merges: bool) -> Generator[Job, None, Job]:
    """Reclassify orders a chunk at a time. With `merges`, their records are merged and post-processed again first."""
    for chunk in split_by_weight(dict.fromkeys(orders), _CHUNK_ORDERS):
        written = writer.restate(chunk) if merges else writer.reclassify(chunk)
        job = replace(job, rows_written=job.rows_written + written)
        yield job
    return job
