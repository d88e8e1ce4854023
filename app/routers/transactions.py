"""Ledger rows."""

from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.reports.common.scope import Scope, scope_of
from app.reports.transactions import export, report
from app.reports.transactions.report import FigureFilters, Position, Selection, Transaction, filtered
from app.routers.common.dependencies import TheClient, TheService
from app.routers.common.schemas import Page, Paging, from_cursor, to_cursor
from app.store.clickhouse.client import Database

router = APIRouter(prefix="/v1/clients/{client}/transactions", tags=["Reports"])

_EXPORTS = {"csv": (export.as_csv, "text/csv"), "ndjson": (export.as_ndjson, "application/x-ndjson")}


class TransactionQuery(FigureFilters, Paging):
    format: Literal["json", "csv", "ndjson"] = Field("json", description="csv and ndjson stream every row.")


@router.get(
    "",
    response_model=Page[Transaction],
    responses={200: {"content": {media_type: {"schema": {"type": "string"}} for _, media_type in _EXPORTS.values()}}},
)
def list_transactions(service: TheService, owner: TheClient, query: Annotated[TransactionQuery, Query()]) -> Any:
    """Rows by connector, order and transaction, excluded ones included."""
    db = service.store.db
    scope = scope_of(service.store, owner, query)
    if query.format in _EXPORTS:
        encode, media_type = _EXPORTS[query.format]
        pages = report.pages(db, scope, filtered(scope, query))
        # The first page is read now, while an error can still be a status.
        body = encode(chain([next(pages)], pages))
        name = f'attachment; filename="{owner.name}-transactions.{query.format}"'
        return StreamingResponse(body, media_type=media_type, headers={"Content-Disposition": name})
    return page_of(db, scope, filtered(scope, query), query)


def page_of(db: Database, scope: Scope, wanted: Selection, paging: Paging) -> dict[str, Any]:
    after = from_cursor(paging.cursor, Position) if paging.cursor else None
    rows = report.page(db, scope, wanted, after, paging.limit + 1)
    cursor = to_cursor(report.position(rows[paging.limit - 1])) if len(rows) > paging.limit else None
    return {"items": [report.shown(row) for row in rows[: paging.limit]], "next_cursor": cursor}
