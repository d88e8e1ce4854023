"""Uploading a file. It stays in the browser between its preview and its import, so a preview stores nothing."""

import asyncio
from typing import Annotated, Any
from zoneinfo import available_timezones

from fastapi import Depends, Request, Response

from app.dashboard import tables, words
from app.dashboard.links import Links
from app.dashboard.rendering import render
from app.dashboard.routes import go_to, pages
from app.dashboard.sessions import ADMIN_ONLY, OWN_UPLOAD, ShownClient, TheVisitor
from app.dashboard.tables import Table
from app.dashboard.views import asked
from app.errors import Problem
from app.ledger.accounts import Address, Client, Connector
from app.ledger.identity import without_emails
from app.pipeline.layouts import GENERIC_TITLE
from app.pipeline.previews import SHOWN, Preview, preview
from app.pipeline.uploads import Wishes, accept_upload
from app.routers.imports import ImportQuery, received

router = pages()

_SENDING: dict[str, Any] = {"dependencies": [ADMIN_ONLY, OWN_UPLOAD]}


@router.get("/upload", dependencies=[ADMIN_ONLY])
def upload_form(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    connectors = visitor.service.store.accounts.connectors(owner.name)
    generic_first = sorted(connectors, key=lambda one: one.vendor != "generic")
    return render(request, "upload", connectors=generic_first, zones=sorted(available_timezones()))


def _connector(visitor: TheVisitor, owner: ShownClient, connector: str) -> Connector:
    return visitor.service.store.accounts.connector(Address(owner.name, connector))


Target = Annotated[Connector, Depends(_connector)]


@router.post("/connectors/{connector}/preview", **_SENDING)
async def preview_file(request: Request, visitor: TheVisitor, owner: ShownClient, target: Target) -> Response:
    limit = visitor.service.settings.max_file_bytes
    async with received(request, limit) as file:
        try:
            seen = await asyncio.to_thread(preview, file, limit, owner, target, _wishes(request))
        except Problem as problem:
            # That the file needs an option is a preview's answer, not its failure.
            return render(request, "preview", seen=None, message=str(problem))
    kind = seen.task.file_kind or GENERIC_TITLE
    return render(request, "preview", seen=seen, kind=kind, target=target, tables=_tables(owner, seen))


@router.post("/connectors/{connector}/import", **_SENDING)
async def import_file(request: Request, visitor: TheVisitor, target: Target) -> Response:
    service, wishes = visitor.service, _wishes(request)
    limit = service.settings.max_file_bytes
    async with received(request, limit) as file:
        job = await asyncio.to_thread(accept_upload, service.store, target, file, limit, wishes)
    service.wake(job.address)
    return go_to(Links(target.client).to(f"jobs/{job.id}"))


def _wishes(request: Request) -> Wishes:
    return Wishes(**asked(request, ImportQuery).model_dump())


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
