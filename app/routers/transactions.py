"""Ledger rows."""

from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.ledger.frames import to_classified_rows
from app.reports.common.scope import Scope, build_scope
from app.reports.transactions import export, report
from app.reports.transactions.filters import Selection, TransactionFilters, build_selection, find_customer_alias
from app.reports.transactions.report import RowPosition, Sort, Transaction
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ClientDep, ServiceDep
from app.routers.common.downloads import build_attachment_header, name_file
from app.routers.common.paging import Page, Paging, paginate_by_key, paginate_by_offset
from app.routers.common.schemas import NO_QUERY, Strict
from app.store.clickhouse.client import Database

router = APIRouter(prefix="/v1/clients/{client}/transactions", tags=["Reports"], route_class=JsonRoute)

_EXPORTS = {
    "csv": (export.encode_csv, "text/csv"),
    "ndjson": (export.encode_ndjson, "application/x-ndjson"),
    "parquet": (export.encode_parquet, "application/vnd.apache.parquet"),
}


class TransactionQuery(TransactionFilters, Paging):
    sort: Sort | None = Field(None, description="A minus puts the latest or the largest first.")
    format: Literal["json", "csv", "ndjson", "parquet"] = Field("json", description="All but json stream every row.")


@router.get(
    "",
    response_model=Page[Transaction],
    responses={200: {"content": {media_type: {"schema": {"type": "string"}} for _, media_type in _EXPORTS.values()}}},
)
def list_transactions(
    service: ServiceDep, client_account: ClientDep, query: Annotated[TransactionQuery, Query()]
) -> Any:
    """Rows by connector, order and transaction unless they are sorted, excluded ones included."""
    db = service.store.db
    scope = build_scope(service.store, client_account, query)
    selection = build_selection(db, scope, query)
    if query.format in _EXPORTS:
        encode, media_type = _EXPORTS[query.format]
        pages = report.read_all_pages(db, scope, selection, query.sort)
        # The first page is read before the reply begins, while an error can still set its status.
        body = encode(chain([next(pages)], pages))
        name = name_file(f"{client_account.name}-transactions", query.start, query.end)
        return StreamingResponse(body, media_type=media_type, headers=build_attachment_header(name, query.format))
    return read_rows_page(db, scope, selection, query, query.sort)


class CustomerSearch(Strict):
    email: str = Field(max_length=320)


class FoundCustomer(BaseModel):
    customer: str = Field(description="The value for the filter `customer`, whether or not any row has it.")


@router.post("/customer", dependencies=NO_QUERY)
def find_customer(service: ServiceDep, client_account: ClientDep, search: CustomerSearch) -> FoundCustomer:
    """Turn a buyer's email into a filter. It is a POST so that the email is in no address, and so in no log."""
    return FoundCustomer(customer=find_customer_alias(service.store, client_account, search.email))


def read_rows_page(
    db: Database, scope: Scope, selection: Selection, paging: Paging, sort: Sort | None = None
) -> dict[str, Any]:
    if sort:
        read_from = partial(report.read_sorted_page, db, scope, selection, sort)
        rows, cursor = paginate_by_offset(paging, lambda offset, limit: to_classified_rows(read_from(offset, limit)))
    else:
        read_after = partial(report.list_rows_page, db, scope, selection)
        rows, cursor = paginate_by_key(paging, RowPosition, read_after, report.get_row_position)
    return {"items": list(map(report.serialize_row, rows)), "next_cursor": cursor}
