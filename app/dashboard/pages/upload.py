"""Uploading a file. It stays in the browser between its preview and its import, so a preview stores nothing."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import IO, Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.connectors import VENDORS
from app.connectors.generic.profiles import load_profiles
from app.dashboard import formatting
from app.dashboard.page_context import parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect_to_job
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, OWN_UPLOAD, PageClientDep, UserDep
from app.dashboard.widgets import tables
from app.dashboard.widgets.choices import Choice, list_column_choices, list_word_choices
from app.dashboard.widgets.tables import Table
from app.errors import Problem, UnknownWords
from app.ledger.accounts import Connector, Role
from app.ledger.identity import redact_emails
from app.messages import Message, Option, join_parts, list_parts
from app.pipeline.imports.destinations import RequestedDestination
from app.pipeline.imports.detect_layout import GENERIC, describe_kind, open_upload
from app.pipeline.imports.effects import NOT_COUNTED
from app.pipeline.imports.options import Upload, list_options
from app.pipeline.imports.previews import MAX_SHOWN, Preview
from app.pipeline.imports.requests import accept_file, preview_file
from app.pipeline.imports.undo import start_undo
from app.reports.common.types import Currency
from app.routers.common.schemas import NAME, ZONES, Zone
from app.routers.imports import ImportQuery, ImportReply, describe_import, receive_file
from app.routers.jobs import enqueue_job
from app.store.store import Store

router = create_page_router("")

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
def show_upload_form(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    store = user.service.store
    imports = list(map(describe_import, store.imports.list_page(client_account.name, 0, _IMPORTS_SHOWN)))
    return _render_form(request, store.accounts.list_connectors(client_account.name), imports)


@router.post("/upload/preview", **_SENDING)
async def show_preview(request: Request, user: UserDep) -> Response:
    store = user.service.store
    limit = user.service.settings.max_file_bytes
    async with receive_file(request, limit) as file:
        return await run_in_threadpool(_render_preview, request, store, file, limit)


@router.post("/upload/import", **_SENDING)
async def import_file(request: Request, user: UserDep) -> Response:
    service = user.service
    query = parse_query(request, UploadQuery)
    store = service.store
    limit = service.settings.max_file_bytes
    async with receive_file(request, limit) as file:
        target = await run_in_threadpool(_build_target, store, query)
        job = await run_in_threadpool(accept_file, store, target, query.build_upload(), file, limit)
    enqueue_job(service, job)
    return redirect_to_job(job.address.client, job.id)


@router.post("/clients/{client}/imports/{import_id}/undo", dependencies=[ADMIN_ONLY, OWN_FORM])
def undo_import(user: UserDep, client_account: PageClientDep, import_id: str) -> Response:
    job = start_undo(user.service.store, client_account.name, import_id, datetime.now(UTC))
    enqueue_job(user.service, job)
    return redirect_to_job(client_account.name, job.id)


def _render_form(request: Request, connectors: list[Connector], imports: list[ImportReply]) -> Response:
    # A new connector is named after its vendor, so that name must be free.
    taken = {connector.name for connector in connectors}
    vendors = [name for name, vendor in VENDORS.items() if (vendor.files or name == GENERIC) and name not in taken]
    profiles = [(key, profile.name) for key, profile in load_profiles().items()]
    return render(
        request,
        "upload",
        connectors=connectors,
        vendors=vendors,
        zones=sorted(ZONES),
        profiles=profiles,
        imports=imports,
    )


def _render_preview(request: Request, store: Store, file: IO[bytes], limit: int) -> Response:
    try:
        query = parse_query(request, UploadQuery)
    except Problem as problem:
        return render(request, "preview", preview=None, message=problem.message, fields=[], columns=[], meanings=[])
    upload = query.build_upload()
    target = _build_target(store, query)
    try:
        preview = preview_file(store, target, upload, file, limit)
    except Problem as problem:
        # A file that needs an option is a normal result of a preview, so it gets drop-downs and no error page.
        unknown = problem.words if isinstance(problem, UnknownWords) else []
        message = (
            "Some of its words do not say whether money moved. Choose what each means." if unknown else problem.message
        )
        columns = _list_columns(file, target.vendor, upload, None, limit)
        meanings = list_word_choices(query.rule, unknown)
        return render(
            request,
            "preview",
            preview=None,
            message=message,
            fields=_list_fields_named(message),
            columns=columns,
            meanings=meanings,
        )
    return render(
        request,
        "preview",
        preview=preview,
        kind=describe_kind(preview.task),
        where=preview.destination,
        role=query.role,
        remembered=join_parts(", ", list_options(preview.task.remembered)),
        tables=_build_tables(preview),
        columns=_list_columns(file, preview.destination.connector.vendor, upload, preview, limit),
        meanings=list_word_choices(query.rule, []),
    )


def _list_fields_named(message: Message) -> list[str]:
    """List the labels of the fields that a message asks the user to map."""
    pairs = [part.value or "" for part in list_parts(message) if isinstance(part, Option) and part.name == "map"]
    return [formatting.name_field(pair.partition("=")[0]) for pair in pairs]


def _build_target(store: Store, query: UploadQuery) -> RequestedDestination:
    vendors = {connector.name: connector.vendor for connector in store.accounts.list_connectors(query.client)}
    vendor = query.into and vendors.get(query.into, query.into)
    return RequestedDestination(
        query.client, query.into, vendor, query.role, query.client_currency, query.client_timezone
    )


def _list_columns(
    file: IO[bytes], vendor: str | None, upload: Upload, preview: Preview | None, limit: int
) -> list[Choice]:
    digests = {preview.task.headers_digest} if preview else set()
    # A file that cannot be opened has no columns, and the preview has said why.
    with suppress(Problem), open_upload(file, upload.options, digests, limit) as table:
        return list_column_choices(table, vendor, upload, preview.task.mapping if preview else None)
    return []


def _build_tables(preview: Preview) -> dict[str, Table]:
    totals = [
        [
            tables.build_text_cell(formatting.get_label(name), tone=None if name == NOT_COUNTED else name),
            tables.build_number_cell(total.rows),
            tables.build_money_cell(total.amount, currency),
        ]
        for name, currency, total in preview.effects.list_totals()
    ]
    changes = [
        [
            tables.build_text_cell(formatting.get_label(change)),
            tables.build_number_cell(total.rows),
            tables.build_money_cell(total.amount, currency, signed=True),
        ]
        for change, currency, total in preview.effects.list_changes()
    ]
    rows = [
        [
            tables.build_text_cell(redact_emails(row.order_id), note=f"Line {record.line}"),
            tables.build_time_cell(row.transaction_at, preview.destination.client.zone),
            tables.build_text_cell(redact_emails(row.product_name or row.product_id or "")),
            tables.build_text_cell("Known" if row.customer_identity_sha else "None"),
            tables.build_text_cell(formatting.get_label(row.status)),
            tables.build_money_cell(row.net_value, row.currency),
        ]
        for record in preview.first_records
        for row in record.version
    ]
    rejected = [
        [tables.build_text_cell(f"Line {failed.line}"), tables.build_text_cell(failed.cause)]
        for failed in preview.first_rejected
    ]
    return {
        "totals": Table("totals", ("In this file", "Rows", "Amount"), totals),
        "changes": Table("changes", ("In the ledger", "Rows", "Amount"), changes),
        "rows": Table("first-rows", ("Order", "Time", "Product", "Customer", "Status", "Amount"), rows[:MAX_SHOWN]),
        "rejected": Table("rejected", ("Line", "Why it cannot be read"), rejected),
    }
