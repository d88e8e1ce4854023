"""Taking in a file: check that it can be understood, store it, and make a job of it."""

import hashlib
from collections.abc import Sequence
from typing import IO

from app.connectors import VENDORS
from app.connectors.generic.columns import parse_map
from app.connectors.generic.files import layout
from app.connectors.tables import unpacked
from app.errors import Invalid
from app.ledger.accounts import Connector
from app.ledger.identity import without_emails
from app.store.jobs import Absent, Import, Job
from app.store.store import Store


def accept_upload(
    store: Store,
    connector: Connector,
    file: IO[bytes],
    limit: int,
    *,
    pairs: Sequence[str],
    absent: Absent | None,
    legacy: bool,
    currency: str | None,
    timezone: str | None,
) -> Job:
    if connector.vendor != "generic" and not legacy:
        raise Invalid(
            f"A {connector.vendor} connector takes a file only of order totals from an earlier system, "
            "with --legacy. Import other files into a generic connector."
        )
    with unpacked(file, limit) as plain:
        found = layout(plain, parse_map(pairs), limit)
    file.seek(0)
    content = hashlib.sha256()
    while block := file.read(1 << 20):
        content.update(block)
    mapping, client = found.mapping, store.accounts.client(connector.client)
    task = Import(
        digest=store.vault.digest(content.digest()),
        mapping=mapping,
        unused_columns=[without_emails(name) for name in found.table.columns if name not in mapping.values()],
        absent=absent,
        legacy=legacy,
        currency=currency or client.currency,
        timezone=timezone or connector.timezone or VENDORS[connector.vendor].usual_zone or client.timezone,
    )
    job = Job(address=connector.address, task=task)
    store.files.save(job.id, file)
    return store.jobs.save(job)
