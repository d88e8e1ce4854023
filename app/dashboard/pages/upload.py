"""Uploading a file. It stays in the browser between its preview and its import, so a preview stores nothing."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, Any
from zoneinfo import available_timezones

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.connectors import VENDORS
from app.connectors.generic.profiles import load_profiles
from app.dashboard import formatting
from app.dashboard.links import Links
from app.dashboard.page_context import asked
from app.dashboard.rendering import render
from app.dashboard.routes import go_to, pages
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, OWN_UPLOAD, ShownClient, TheVisitor
from app.dashboard.widgets import tables
from app.dashboard.widgets.choices import Choice, list_column_choices, list_word_choices
from app.dashboard.widgets.tables import Table
from app.errors import Problem, UnknownWords
from app.ledger.accounts import Connector, Role
from app.ledger.identity import redact_emails
from app.pipeline.imports.destinations import RequestedDestination
from app.pipeline.imports.detect_layout import GENERIC, describe_kind, open_upload
from app.pipeline.imports.effects import NOT_COUNTED
from app.pipeline.imports.options import Upload, write_options
from app.pipeline.imports.previews import MAX_SHOWN, Preview
from app.pipeline.imports.requests import accept_file, preview_file
from app.pipeline.imports.undo import start_undo
from app.pipeline.queue import make_job_call
from app.reports.common.types import Currency
from app.routers.common.schemas import NAME, Zone
from app.routers.imports import ImportQuery, ImportReply, describe_import, received
from app.store.store import Store

router = pages("")

_ZONES = sorted(available_timezones())
_SENDING: dict[str, Any] = {"dependencies": [ADMIN_ONLY, OWN_UPLOAD]}
_IMPORTS_SHOWN = 50


class UploadQuery(ImportQuery):
    client: str = Field(pattern=NAME)
    client_timezone: Zone | None = None
    client_currency: Currency | None = None
    into: str | None = None
    """A connector, or the vendor of a new one. Without it, the file's columns choose."""
    role: Role | None = None


@router.get("/upload", dependencies=[ADMIN_ONLY])
def show_new_client_form(request: Request) -> Response:
    return _render_form(request, [], [])


@router.get("/clients/{client}/upload", dependencies=[ADMIN_ONLY])
def show_upload_form(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    store = visitor.service.store
    imports = list(map(describe_import, store.imports.list_page(owner.name, 0, _IMPORTS_SHOWN)))
    return _render_form(request, store.accounts.list_connectors(owner.name), imports)


@router.post("/upload/preview", **_SENDING)
async def show_preview(request: Request, visitor: TheVisitor) -> Response:
    store = visitor.service.store
    limit = visitor.service.settings.max_file_bytes
    async with received(request, limit) as file:
        return await run_in_threadpool(_render_preview, request, store, file, limit)


@router.post("/upload/import", **_SENDING)
async def import_file(request: Request, visitor: TheVisitor) -> Response:
    service = visitor.service
    query = asked(request, UploadQuery)
    store = service.store
    limit = service.settings.max_file_bytes
    async with received(request, limit) as file:
        target = await run_in_threadpool(_build_target, store, query)
        job = await run_in_threadpool(accept_file, store, target, query.build_upload(), file, limit)
    service.enqueue(make_job_call(job))
    return go_to(Links(job.address.client).to(f"jobs/{job.id}"))


@router.post("/clients/{client}/imports/{import_id}/undo", dependencies=[ADMIN_ONLY, OWN_FORM])
def undo_import(visitor: TheVisitor, owner: ShownClient, import_id: str) -> Response:
    job = start_undo(visitor.service.store, owner.name, import_id, datetime.now(UTC))
    visitor.service.enqueue(make_job_call(job))
    return go_to(Links(owner.name).to(f"jobs/{job.id}"))


def _render_form(request: Request, connectors: list[Connector], imports: list[ImportReply]) -> Response:
    # A new connector is named after its vendor, so that name must be free.
    taken = {connector.name for connector in connectors}
    vendors = [name for name, vendor in VENDORS.items() if (vendor.files or name == GENERIC) and name not in taken]
    profiles = [(key, profile.name) for key, profile in load_profiles().items()]
    return render(
        request, "upload", connectors=connectors, vendors=vendors, zones=_ZONES, profiles=profiles, imports=imports
    )


def _render_preview(request: Request, store: Store, file: IO[bytes], limit: int) -> Response:
    try:
        query = asked(request, UploadQuery)
    except Problem as problem:
        return render(request, "preview", seen=None, message=str(problem), columns=[], meanings=[])
    upload = query.build_upload()
    target = _build_target(store, query)
    try:
        seen = preview_file(store, target, upload, file, limit)
    except Problem as problem:
        # That the file needs an answer is a preview's result, not its failure.
        unknown = problem.words if isinstance(problem, UnknownWords) else []
        message = "Some of its words do not say whether money moved. Choose what each means." if unknown else problem
        columns = _list_columns(file, target.vendor, upload, None, limit)
        meanings = list_word_choices(query.rule, unknown)
        return render(request, "preview", seen=None, message=str(message), columns=columns, meanings=meanings)
    return render(
        request,
        "preview",
        seen=seen,
        kind=describe_kind(seen.task),
        where=seen.destination,
        role=query.role,
        remembered=write_options(seen.task.remembered),
        tables=_build_tables(seen),
        columns=_list_columns(file, seen.destination.connector.vendor, upload, seen, limit),
        meanings=list_word_choices(query.rule, []),
    )


def _build_target(store: Store, query: UploadQuery) -> RequestedDestination:
    vendors = {connector.name: connector.vendor for connector in store.accounts.list_connectors(query.client)}
    vendor = query.into and vendors.get(query.into, query.into)
    return RequestedDestination(
        query.client, query.into, vendor, query.role, query.client_currency, query.client_timezone
    )


def _list_columns(
    file: IO[bytes], vendor: str | None, upload: Upload, seen: Preview | None, limit: int
) -> list[Choice]:
    digests = {seen.task.headers_digest} if seen else set()
    # A file that cannot be opened has no columns, and the preview has said why.
    with suppress(Problem), open_upload(file, upload.options, digests, limit) as table:
        return list_column_choices(table, vendor, upload, seen.task.mapping if seen else None)
    return []


def _build_tables(seen: Preview) -> dict[str, Table]:
    totals = [
        [
            tables.text(formatting.label(name), tone=None if name == NOT_COUNTED else name),
            tables.number(total.rows),
            tables.money(total.amount, currency),
        ]
        for name, currency, total in seen.effects.list_totals()
    ]
    changes = [
        [
            tables.text(formatting.label(change)),
            tables.number(total.rows),
            tables.money(total.amount, currency, signed=True),
        ]
        for change, currency, total in seen.effects.list_changes()
    ]
    rows = [
        [
            tables.text(redact_emails(row.order_id), note=f"Line {record.line}"),
            tables.moment(row.transaction_at, seen.destination.client.zone),
            tables.text(redact_emails(row.product_name or row.product_id or "")),
            tables.text("Known" if row.customer_identity_sha else "None"),
            tables.text(formatting.label(row.status)),
            tables.money(row.net_value, row.currency),
        ]
        for record in seen.first_records
        for row in record.state
    ]
    rejected = [[tables.text(f"Line {failed.line}"), tables.text(failed.cause)] for failed in seen.first_rejected]
    return {
        "totals": Table("totals", ("In this file", "Rows", "Amount"), totals),
        "changes": Table("changes", ("In the ledger", "Rows", "Amount"), changes),
        "rows": Table("first-rows", ("Order", "Time", "Product", "Customer", "Status", "Amount"), rows[:MAX_SHOWN]),
        "rejected": Table("rejected", ("Line", "Why it cannot be read"), rejected),
    }
