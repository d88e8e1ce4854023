"""The steps of a replay.

It classifies a copy of the ledger on disk, some customers at a time. Webhooks go on meanwhile, so the copy only shows
which orders differ. The writer then reads those afresh.
"""

from collections.abc import Collection, Generator
from datetime import datetime, timedelta
from functools import partial
from tempfile import TemporaryFile

import polars as pl
from msgspec.structs import replace

from app.batching import prefetch, split_by_weight
from app.connectors import VENDORS
from app.files.partitions import Partitions
from app.ledger.aliases import CustomerAliases
from app.ledger.classification.classifier import INPUTS, OUTPUTS, classify, hash_outputs
from app.ledger.classification.reversal_links import MAY_NAME_ANOTHER_ORDER
from app.ledger.models import DIMENSIONS
from app.pipeline.writer.plans import list_real_identities
from app.pipeline.writer.writer import Writer
from app.store.tables.jobs import Job, JobStatus, ReplayTask
from app.store.tables.sales import Page

HORIZON = timedelta(days=400)
"""A routine replay visits the customers with a row this recent. Each of them is read whole, however old."""
PAGE_ROWS = 200_000
_CHUNK_ORDERS = 20_000
# Much of the work on one page runs on a single core.
_THREADS = 2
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
        for _, rows in prefetch(partial(_copy_page, writer), pages, _THREADS):
            partitions.add(rows, "owner")
            total += rows["order_hash"].n_unique()
            yield job
        job = replace(job, total=total)
        for rows, doubtful in prefetch(partial(_find_doubtful_orders, since), partitions, _THREADS):
            job = yield from _write(writer, job, doubtful, merges=False)
            job = replace(job, done=job.done + rows["order_hash"].n_unique())
            yield job
    yield job


def _must_restate(writer: Writer) -> bool:
    """Tell whether a change of options has yet to reach the stored rows."""
    if not VENDORS[writer.connector.vendor].postprocess:
        return False
    jobs = writer.store.jobs.list_of_kind(writer.address, "replay")
    restating = [job for job in jobs if isinstance(job.task, ReplayTask) and job.task.restates]
    return bool(restating) and restating[-1].status is not JobStatus.SUCCEEDED


def _copy_page(writer: Writer, page: Page) -> pl.DataFrame:
    """Read a page's inputs, with a hash of its stored outputs. An order's owner keeps it with its customer's others."""
    rows = writer.sales.read_page(page, _COLUMNS, _HASHED)
    rows = rows[INPUTS].with_columns(stored_hash=hash_outputs(rows), order_hash=pl.col("order_id").hash())
    return rows.with_columns(owner=pl.coalesce(_CUSTOMER.max().over("order_hash"), "order_hash"))


def _find_doubtful_orders(since: datetime | None, rows: pl.DataFrame) -> pl.Series:
    """Find the orders whose stored classes differ from the classifier's, or depend on rows of another owner."""
    classified = classify(rows)
    is_in_own_order = pl.col("sale_order_id").eq_missing(pl.col("order_id"))
    names_own_line = is_in_own_order & pl.col("sale_txn_id").is_not_null()
    is_doubtful = pl.col("stored_hash") != hash_outputs(classified)
    has_second_customer = (rows["customer_identity_sha"] != rows["owner"]).fill_null(False)
    is_doubtful |= pl.lit(has_second_customer)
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
