"""What the API says of a file that it has read and not imported."""

from datetime import datetime
from itertools import islice

from pydantic import BaseModel, Field

from app.ledger.identity import redact_emails
from app.ledger.models import LedgerRow, Status
from app.ledger.money import quantize_for_display
from app.messages import spell
from app.pipeline.imports.detect_layout import describe_kind
from app.pipeline.imports.effects import Effect
from app.pipeline.imports.options import list_options
from app.pipeline.imports.previews import MAX_SHOWN, Preview
from app.reports.common.types import Money


class PreviewRow(BaseModel):
    line: int
    order_id: str
    transaction_at: datetime | None
    transaction_type: str | None
    status: Status
    has_customer: bool
    product: str | None
    net_value: Money
    currency: str


class PreviewRejection(BaseModel):
    line: int
    cause: str


class PreviewTotal(BaseModel):
    name: str = Field(description="A class, `spend`, or `not_counted` for rows such as declined charges.")
    currency: str
    rows: int
    amount: Money


class PreviewChange(BaseModel):
    change: Effect
    currency: str
    rows: int
    amount: Money = Field(description="What net revenue, or ad spend, would move by.")


class PreviewReply(BaseModel):
    connector: str
    vendor: str
    file_kind: str
    mapping: dict[str, str]
    formats: dict[str, str]
    unused_columns: list[str]
    remembered: list[str] = Field(description="Options that come from the last file with these headers.")
    lines: int
    lines_skipped: int
    records: int
    rejected: int
    totals: list[PreviewTotal] = Field(description="Of the file's own rows.")
    changes: list[PreviewChange] = Field(description="To what is stored.")
    conflict: str | None = Field(description="Why the import would stop, and which `absent` lets it go on.")
    warnings: list[str]
    first_rows: list[PreviewRow]
    first_rejected: list[PreviewRejection]


def build_preview_reply(preview: Preview) -> PreviewReply:
    task = preview.task
    connector = preview.destination.connector
    rows = (_build_row(record.line, row) for record in preview.first_records for row in record.version)
    return PreviewReply(
        connector=connector.name,
        vendor=connector.vendor,
        file_kind=describe_kind(task),
        mapping=task.mapping,
        formats=task.formats,
        unused_columns=task.unused_columns,
        remembered=list(map(str, list_options(task.remembered))),
        lines=task.lines,
        lines_skipped=task.skipped,
        records=preview.records,
        rejected=preview.rejected,
        totals=[
            PreviewTotal(
                name=name, currency=currency, rows=total.rows, amount=quantize_for_display(total.amount, currency)
            )
            for name, currency, total in preview.effects.list_totals()
        ],
        changes=[
            PreviewChange(
                change=change, currency=currency, rows=total.rows, amount=quantize_for_display(total.amount, currency)
            )
            for change, currency, total in preview.effects.list_changes()
        ],
        conflict=spell(preview.conflict) if preview.conflict else None,
        warnings=list(map(spell, preview.warnings)),
        first_rows=list(islice(rows, MAX_SHOWN)),
        first_rejected=[PreviewRejection(line=failed.line, cause=failed.cause) for failed in preview.first_rejected],
    )


def _build_row(line: int, row: LedgerRow) -> PreviewRow:
    product = row.product_name or row.product_id
    return PreviewRow(
        line=line,
        order_id=redact_emails(row.order_id),
        transaction_at=row.transaction_at,
        transaction_type=row.transaction_type,
        status=row.status,
        has_customer=row.customer_identity_sha is not None,
        product=product and redact_emails(product),
        net_value=quantize_for_display(row.net_value, row.currency),
        currency=row.currency,
    )
