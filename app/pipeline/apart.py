"""Finding the delivery whose rows cannot be written, so that it fails alone."""

from collections.abc import Sequence

from app.connectors.contract import Rejected
from app.logs import log, log_fault
from app.pipeline.failures import Batch
from app.pipeline.jobs import INTERRUPTIONS
from app.pipeline.writer import Tally, Writer
from app.store.refusals import StorageRefused
from app.store.sales_log import SalesLog


def apply_apart(writer: Writer, batches: Sequence[Batch], *, is_last_try: bool = False) -> Tally:
    """`Writer.apply`, in halves where it fails. A batch that fails twice by itself is kept as a failure."""
    try:
        return writer.apply(batches)
    except StorageRefused as refusal:
        log.warning("rows refused", client=writer.address.client, deliveries=len(batches), cause=refusal.name)
        cause = f"ClickHouse refused this delivery's rows ({refusal.name}). Its log says why. Mend that, then retry."
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        cause = log_fault(fault, client=writer.address.client, deliveries=len(batches))
    # The ledger may have taken what its log refused, and the next try would then find nothing to write.
    SalesLog(writer.store.db, writer.address).catch_up()
    if half := len(batches) // 2:
        first, second = apply_apart(writer, batches[:half]), apply_apart(writer, batches[half:])
        return Tally(first.written + second.written, first.rejected + second.rejected)
    if not is_last_try:
        return apply_apart(writer, batches, is_last_try=True)
    return writer.apply([batch._replace(outcomes=[Rejected(cause)]) for batch in batches])
