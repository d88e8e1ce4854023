"""Turning stored deliveries into ledger rows. A delivery that cannot be read or written fails alone."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import compress

from app.connectors import VENDORS
from app.connectors.base.contract import IngestSource, Outcome, Rejected
from app.errors import Problem
from app.ledger.models import Feed
from app.logs import log, log_fault
from app.pipeline.jobs import INTERRUPTIONS
from app.pipeline.writer.failures import Batch
from app.pipeline.writer.writer import WriteCounts, Writer, build_source
from app.store.clickhouse.errors import StorageRefused
from app.store.tables.audit_log import AuditLog
from app.store.tables.inbox import BURST, Delivery

MAX_ENTRIES = 2_000
MAX_BYTES = 32 << 20
_MAX_RESENT = 50
_MIN_PREFIX_BYTES = 24
_MAX_PAUSE_FOR_INTAKE = timedelta(seconds=10)


def normalize_pending(writer: Writer) -> bool:
    """Process the oldest pending deliveries, up to a limit. Return whether there were any."""
    inbox = writer.store.inbox
    address = writer.address
    pending = inbox.list_pending(address, MAX_ENTRIES)
    if len(pending) >= BURST and inbox.is_busy:
        # A vendor that is kept waiting gives up, and a stored delivery cannot be lost. So intake goes first.
        oldest, _ = pending[0]
        waited = max(datetime.now(UTC) - oldest, timedelta())
        ends = time.monotonic() + (_MAX_PAUSE_FOR_INTAKE - waited).total_seconds()
        while inbox.is_busy and time.monotonic() < ends:
            time.sleep(0.05)
        pending = inbox.list_pending(address, MAX_ENTRIES)
    if not pending:
        return False
    if not writer.store.accounts.has_connector(address):
        # These were on their way while the connector was deleted.
        inbox.delete(address, [delivery_id for _, delivery_id in pending])
        return False
    deliveries = inbox.read_deliveries(address, [delivery_id for _, delivery_id in pending], MAX_BYTES)
    apply_deliveries(writer, deliveries)
    writer.lease.check()
    done = {delivery.id for delivery in deliveries}
    inbox.mark_done(address, [entry for entry in pending if entry[1] in done])
    return True


def apply_deliveries(writer: Writer, deliveries: Sequence[Delivery]) -> WriteCounts:
    base_source = build_source(writer.store, writer.address, Feed.WEBHOOK, deliveries[0].id, deliveries[0].received_at)
    batches = []
    for delivery in deliveries:
        source = replace(base_source, delivery_id=delivery.id, received_at=delivery.received_at)
        batches.append(Batch(source, delivery.id, read_delivery(source, delivery)))
    counts = apply_isolating_failures(writer, batches)
    is_read = [not any(type(outcome) is Rejected for outcome in batch.outcomes) for batch in batches]
    _close_resent(writer, list(compress(deliveries, is_read)))
    return counts


def _close_resent(writer: Writer, deliveries: Sequence[Delivery]) -> None:
    """Close the failures of earlier webhooks that named no order, and that have now come again, whole."""
    failures = (failure for failure in writer.failures.list_orderless() if failure.feed is Feed.WEBHOOK)
    failed_ids = list(dict.fromkeys(failure.delivery_id for failure in failures))[:_MAX_RESENT]
    if failed_ids and deliveries:
        failed = writer.store.inbox.read_deliveries(writer.address, failed_ids, MAX_BYTES)
        resent = [old.id for old in failed if any(_is_resent(old, new) for new in deliveries)]
        if resent:
            writer.failures.close_orderless(resent)


def _is_resent(old: Delivery, new: Delivery) -> bool:
    if new.received_at <= old.received_at:
        return False
    ids = [name for name in old.headers if name.endswith("webhook-id")]
    if ids and all(old.headers[name] == new.headers.get(name) for name in ids):
        return True
    # Every body starts alike, so a short beginning proves nothing.
    return len(old.body) >= _MIN_PREFIX_BYTES and new.body.startswith(old.body)


def read_delivery(source: IngestSource, delivery: Delivery) -> list[Outcome]:
    try:
        return list(VENDORS[source.connector.vendor].read(source, delivery.headers, delivery.body))
    except Problem as problem:
        return [Rejected(str(problem))]
    except Exception as fault:
        # Whatever one body does to a connector, the deliveries behind it must go on.
        return [Rejected(log_fault(fault, delivery=delivery.id))]


def apply_isolating_failures(writer: Writer, batches: Sequence[Batch], *, is_last_try: bool = False) -> WriteCounts:
    """Apply batches, and split them in halves where that fails. A batch that fails twice alone becomes a failure."""
    try:
        return writer.apply(batches)
    except StorageRefused as refusal:
        log.warning("rows refused", client=writer.address.client, deliveries=len(batches), cause=refusal.name)
        cause = f"ClickHouse refused this delivery's rows ({refusal.name}). Its log says why. Mend that, then retry."
    except INTERRUPTIONS:
        raise
    except Exception as fault:
        cause = log_fault(fault, client=writer.address.client, deliveries=len(batches))
    # The insert may have reached the ledger but not the audit log. A retry would then find nothing to write, so bring
    # the log up to date now.
    AuditLog(writer.store.db, writer.address).catch_up()
    half = len(batches) // 2
    if half:
        first = apply_isolating_failures(writer, batches[:half])
        second = apply_isolating_failures(writer, batches[half:])
        return WriteCounts(first.written + second.written, first.rejected + second.rejected)
    if not is_last_try:
        return apply_isolating_failures(writer, batches, is_last_try=True)
    return writer.apply([batch._replace(outcomes=[Rejected(cause)]) for batch in batches])
