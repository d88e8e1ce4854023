"""Uploading a file. It stays in the browser between its preview and its import, so a preview stores nothing."""

from typing import Any
from zoneinfo import available_timezones

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from app.dashboard import tables, words
from app.dashboard.destinations import UploadQuery, destination_of, made, new_vendors
from app.dashboard.links import Links
from app.dashboard.rendering import render
from app.dashboard.routes import go_to, pages
from app.dashboard.sessions import ADMIN_ONLY, OWN_UPLOAD, ShownClient, TheVisitor
from app.dashboard.tables import Table
from app.dashboard.views import asked
from app.errors import Problem
from app.ledger.accounts import Client, Connector
from app.ledger.identity import without_emails
from app.pipeline.layouts import GENERIC_TITLE
from app.pipeline.previews import SHOWN, Preview, preview
from app.pipeline.uploads import accept_upload
from app.routers.imports import received

router = pages("")

_ZONES = sorted(available_timezones())
_SENDING: dict[str, Any] = {"dependencies": [ADMIN_ONLY, OWN_UPLOAD]}


@router.get("/upload", dependencies=[ADMIN_ONLY])
def new_client_form(request: Request) -> Response:
    return _form(request, [])


@router.get("/clients/{client}/upload", dependencies=[ADMIN_ONLY])
def upload_form(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    return _form(request, visitor.service.store.accounts.connectors(owner.name))


@router.post("/upload/preview", **_SENDING)
async def preview_file(request: Request, visitor: TheVisitor) -> Response:
    store, limit = visitor.service.store, visitor.service.settings.max_file_bytes
    async with received(request, limit) as file:
        try:
            query = asked(request, UploadQuery)
            where = await run_in_threadpool(destination_of, store, query, file, limit)
            seen = await run_in_threadpool(
                preview, file, limit, where.client, where.stored or where.vendor, query.wishes
            )
        except Problem as problem:
            # That the file needs an option is a preview's answer, not its failure.
            return render(request, "preview", seen=None, message=str(problem))
    kind = seen.task.file_kind or GENERIC_TITLE
    return render(request, "preview", seen=seen, kind=kind, where=where, tables=_tables(where.client, seen))


@router.post("/upload/import", **_SENDING)
async def import_file(request: Request, visitor: TheVisitor) -> Response:
    service, query = visitor.service, asked(request, UploadQuery)
    store, limit = service.store, service.settings.max_file_bytes
    async with received(request, limit) as file:
        where = await run_in_threadpool(destination_of, store, query, file, limit)
        connector = await run_in_threadpool(made, store, where, query.role)
        job = await run_in_threadpool(accept_upload, store, connector, file, limit, query.wishes)
    service.wake(job.address)
    return go_to(Links(connector.client).to(f"jobs/{job.id}"))


def _form(request: Request, connectors: list[Connector]) -> Response:
    return render(request, "upload", connectors=connectors, vendors=new_vendors(connectors), zones=_ZONES)


def _tables(client: Client, seen: Preview) -> dict[str, Table]:
    task = seen.task
    columns = [
        [tables.text(field), tables.text(header), tables.text(task.formats.get(field))]
        for field, header in task.mapping.items()
    ]
    rows = [
        [
            tables.text(without_emails(row.order_id), note=f"Line {record.line}"),
            tables.moment(row.transaction_at, client.zone),
            tables.text(without_emails(row.product_name or row.product_id or "")),
            tables.text("Known" if row.customer_identity_sha else "None"),
            tables.text(words.label(row.status)),
            tables.money(row.net_value, row.currency),
        ]
        for record in seen.first_records
        for row in record.state
    ]
    rejected = [[tables.text(f"Line {one.line}"), tables.text(one.cause)] for one in seen.first_rejected]
    return {
        "columns": Table("columns", ("Field", "Column in the file", "Read as"), columns),
        "rows": Table("first-rows", ("Order", "Time", "Product", "Customer", "Status", "Amount"), rows[:SHOWN]),
        "rejected": Table("rejected", ("Line", "Why it cannot be read"), rejected),
    }
