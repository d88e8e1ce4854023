"""The two things that can be asked of an uploaded file, from the API and from the dashboard alike."""

from datetime import UTC, datetime
from typing import IO

from msgspec.structs import replace

from app.files.archives import measure_file
from app.pipeline.imports.contents import read_contents, refuse_unreadable
from app.pipeline.imports.destinations import RequestedDestination, create_destination
from app.pipeline.imports.options import Upload
from app.pipeline.imports.previews import Preview, build_preview_source, preview_upload
from app.pipeline.imports.uploads import build_task, digest_file, inspect_upload, refuse_second_layout
from app.store.store import Store
from app.store.tables.jobs import Job

# A file up to this size is read through before a client or connector is made for it.
_QUICK_BYTES = 2 << 20


def preview_file(store: Store, target: RequestedDestination, upload: Upload, file: IO[bytes], limit: int) -> Preview:
    digest = digest_file(store, file)
    with inspect_upload(store, target, upload, file, limit) as inspection:
        return preview_upload(store, inspection, digest, limit)


def accept_file(store: Store, target: RequestedDestination, upload: Upload, file: IO[bytes], limit: int) -> Job:
    """Store a file and the job that imports it, with its client and connector if they are new."""
    digest = digest_file(store, file)
    is_small = measure_file(file) <= _QUICK_BYTES
    with inspect_upload(store, target, upload, file, limit) as inspection:
        destination = inspection.destination
        task = replace(build_task(inspection, limit), digest=digest)
        if destination.is_new_connector and is_small:
            source = build_preview_source(destination, task, store.keyring.identity_key)
            with read_contents(inspection.table, source, task, limit) as contents:
                refuse_unreadable(contents)
    refuse_second_layout(store, destination.connector, task)
    warnings = create_destination(store, destination)
    address = destination.connector.address
    received_at = store.clock.stamp(address, datetime.now(UTC))
    job = Job(address=address, task=task, warnings=[*warnings], created_at=received_at)
    store.files.save(job.id, file)
    return store.jobs.save(job)
