"""The payments export of Stripe's dashboard. Its rows stand in for a charge until an event or a pull brings it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, get_args

import polars as pl
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, FileKind, IngestSource, Outcome, Rejected
from app.connectors.base.templates import (
    FAULT,
    LINE,
    Templates,
    hash_distinct,
    name_basket,
    read_frames,
)
from app.connectors.base.time_columns import parse_times
from app.connectors.stripe.normalize.charges import build_mapped_fields, mark_as_awaiting
from app.connectors.stripe.normalize.fields import UTC_ZONE
from app.connectors.stripe.normalize.postprocess import EXPORTED_DISPUTE
from app.connectors.stripe.options import MappedField, StripeOptions
from app.errors import Invalid
from app.files import CellType, Column, ParsedTable
from app.ledger.identity import hash_email, identify_by_email_first
from app.ledger.merging.exported_refunds import STATED_REFUND
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import WHOLE_ORDER, Completeness, LedgerRow, Status, TimestampTrust
from app.ledger.money import ZERO, parse_amount, parse_currency
from app.ledger.times import parse_time

_MAPPED = get_args(MappedField)
COLUMNS = (
    Column("id", ("id",), required=True),
    Column("created", ("Created (UTC)", "Created date (UTC)"), CellType.TIME, required=True),
    # Converted Amount is in the currency of the payout, and not of the sale.
    Column("amount", ("Amount",), CellType.NUMBER, required=True),
    Column("refunded", ("Amount Refunded",), CellType.NUMBER, required=True),
    Column("status", ("Status",), required=True),
    Column("currency", ("Currency",)),
    Column("captured", ("Captured",)),
    Column("mode", ("Mode",)),
    Column("customer_id", ("Customer ID",)),
    Column("email", ("Customer Email",)),
    Column("invoice", ("Invoice ID",)),
    Column("refunded_at", ("Refunded date (UTC)",), CellType.TIME),
    Column("disputed", ("Disputed Amount",), CellType.NUMBER),
    Column("disputed_at", ("Dispute Date (UTC)",), CellType.TIME),
    Column("dispute_status", ("Dispute Status",)),
    Column("card_brand", ("Card Brand",)),
    Column("country", ("Card Address Country",)),
    *(Column(field, (f"{field} (metadata)",)) for field in _MAPPED),
)
_STATUSES = {
    **dict.fromkeys(("paid", "succeeded", "refunded", "partially_refunded", "disputed"), Status.PAID),
    **dict.fromkeys(("failed", "blocked"), Status.DECLINED),
    **dict.fromkeys(("canceled", "cancelled"), Status.VOIDED),
    **dict.fromkeys(("pending", "uncaptured", "incomplete", "processing"), Status.PENDING),
    **dict.fromkeys(("requires_payment_method", "requires_action", "requires_capture"), Status.PENDING),
}
_DEFAULT_OPTIONS = StripeOptions()
_FIELDS = [column.field for column in COLUMNS]
_CHARGE_ID = r"^(?:ch|py)_[A-Za-z0-9]{1,200}$"

Line = dict[str, Any]


def _read_export(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    templates = Templates()
    for frame in read_frames(sheet, _FIELDS):
        yield from _read_lines(source, sheet, templates, frame.with_columns(pl.col(_FIELDS).replace("--", "")))


def _read_lines(
    source: IngestSource, sheet: ParsedTable, templates: Templates, lines: pl.DataFrame
) -> Iterator[Outcome]:
    """Read some lines. Of those that differ only in their id, time and buyer, just one is parsed."""
    times = parse_times(lines["created"], UTC_ZONE, source.client.zone)
    email_sha = hash_distinct(lines["email"], lambda email: hash_email(source.identity_key, email))
    shared = [field for field in _FIELDS if field not in ("id", "created", "email", "customer_id", "invoice")]
    orders = lines.select(
        LINE,
        name_basket([*shared, pl.col("customer_id") != "", pl.col("invoice") != ""]),
        order_id="id",
        txn_id="id",
        transaction_at=times["at"],
        customer_identity_sha=email_sha,
        email_sha=email_sha,
    )
    is_usual = pl.all_horizontal(
        pl.col("id").str.contains(_CHARGE_ID) & pl.col("id").is_unique(),
        pl.col(FAULT) == "",
        times["trust"] == TimestampTrust.EXACT,
        email_sha.is_not_null(),
    )

    def read(chosen: pl.Series) -> Iterator[list[Outcome]]:
        return (_read_line(source, sheet, line) for line in lines[chosen].iter_rows(named=True))

    return templates.fill(orders, lines.select(is_usual.fill_null(False)).to_series(), read)


def _read_line(source: IngestSource, sheet: ParsedTable, line: Line) -> list[Outcome]:
    charge_id = line["id"] if re.fullmatch(_CHARGE_ID, line["id"]) else ""
    try:
        if line[FAULT]:
            raise Invalid(line[FAULT])
        status = _parse_status(line)
        if status is Status.PAID and not charge_id:
            raise Invalid("id is not a charge's, so the payment would count again when Stripe sent it.")
        if not charge_id:
            return []
        versions = _build_versions(source, sheet, line, status)
        return [Accepted(version, line[LINE]) for version in versions]
    except Invalid as error:
        return [Rejected(str(error), line[LINE], charge_id, charge_id and WHOLE_ORDER)]


def _parse_status(line: Line) -> Status:
    status = _STATUSES.get("_".join(line["status"].lower().split()))
    if status is None:
        raise Invalid("Status is not one that Stripe is known to export. Pull this payment instead.")
    if line["mode"].lower() == "test":
        return Status.TEST
    return Status.PENDING if status is Status.PAID and line["captured"].lower() == "false" else status


def _build_versions(source: IngestSource, sheet: ParsedTable, line: Line, status: Status) -> list[RecordVersion]:
    amount = _parse_cell(line, "amount")
    if not line["amount"] or amount < 0:
        raise Invalid("Amount is blank or below zero, which no payment is. Export the payments again.")
    buyer = identify_by_email_first(source.identity_key, line["email"], line["customer_id"])
    # The file does not say why an invoice was made.
    may_renew = line["invoice"] or (line["customer_id"] and "invoice" not in sheet.mapping)
    metadata = {field: line[field] for field in _MAPPED}
    sale = replace(
        rows.build_base_row(source, line["id"], WHOLE_ORDER),
        txn_id=line["id"],
        detail=Completeness.THIN,
        **_parse_time(source, line, "created"),
        **rows.build_identity_fields(buyer),
        **build_mapped_fields(_DEFAULT_OPTIONS, metadata, line["card_brand"], line["country"]),
        transaction_type="charge",
        status=status,
        net_value=amount,
        currency=parse_currency(line["currency"] or sheet.currency),
    )
    refunds = _build_refunds(source, line, sale)
    disputes = _build_disputes(source, line, sale)
    if may_renew and sale.transaction_at:
        sale = mark_as_awaiting(sale)
    return [(sale, *refunds), *disputes]


def _build_refunds(source: IngestSource, line: Line, sale: LedgerRow) -> list[LedgerRow]:
    amount = abs(_parse_cell(line, "refunded"))
    if not amount:
        return []
    when = _parse_time(source, line, "refunded_at")
    return [rows.build_reversal(sale, "refund", amount, txn_id=STATED_REFUND + sale.txn_id, order_total=amount, **when)]


def _build_disputes(source: IngestSource, line: Line, sale: LedgerRow) -> list[RecordVersion]:
    amount = abs(_parse_cell(line, "disputed"))
    state = line["dispute_status"].lower()
    if not amount or state.startswith(("warning", "prevented")):
        return []
    when = _parse_time(source, line, "disputed_at")
    row = rows.build_reversal(sale, "chargeback", amount, txn_id=EXPORTED_DISPUTE, record_id=EXPORTED_DISPUTE, **when)
    return [(replace(row, status=Status.WITHDRAWN) if state == "won" else row,)]


def _parse_cell(line: Line, field: str) -> Decimal:
    return parse_amount(line[field], field) if line[field] else ZERO


def _parse_time(source: IngestSource, line: Line, field: str) -> dict[str, Any]:
    if not line[field]:
        return {}
    at, trust = parse_time(line[field], field, UTC_ZONE, source.client.zone)
    return rows.build_time_fields(at, field, trust)


PAYMENTS_EXPORT = FileKind(
    "a Stripe payments export", COLUMNS, _read_export, ("Seller Message", "Converted Amount Refunded", "Taxes On Fee")
)
