"""The payments export of Stripe's dashboard. Its rows stand in for a charge until an event or a pull brings it."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, get_args

from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, FileKind, IngestSource, Outcome, Rejected
from app.connectors.base.fields import is_plain_id
from app.connectors.stripe.normalize.charges import AWAITING, build_mapped_fields
from app.connectors.stripe.normalize.fields import UTC_ZONE
from app.connectors.stripe.options import MappedField, StripeOptions
from app.errors import Invalid
from app.files import CellType, Column, Line, ParsedTable
from app.ledger.exported_refunds import STATED_CHARGEBACK, STATED_REFUND
from app.ledger.identity import identify
from app.ledger.models import WHOLE_ORDER, Completeness, LedgerRow, Status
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
_BY_OWN_NAMES = StripeOptions()


def _read_export(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    for line in sheet.read_lines():
        charge_id = line["id"] if line["id"].startswith(("ch_", "py_")) and is_plain_id(line["id"][3:]) else ""
        try:
            status = _parse_status(line)
            if charge_id:
                yield Accepted(tuple(_build_rows(source, sheet, line, status)), line.number)
            elif status is Status.PAID:
                raise Invalid("id is not a charge's, so the payment would count again when Stripe sent it.")
        except Invalid as error:
            yield Rejected(str(error), line.number, charge_id, charge_id and WHOLE_ORDER)


def _parse_status(line: Line) -> Status:
    status = _STATUSES.get("_".join(line["status"].lower().split()))
    if status is None:
        raise Invalid("Status is not one that Stripe is known to export. Pull this payment instead.")
    if line["mode"].lower() == "test":
        return Status.TEST
    return Status.PENDING if status is Status.PAID and line["captured"].lower() == "false" else status


def _build_rows(source: IngestSource, sheet: ParsedTable, line: Line, status: Status) -> list[LedgerRow]:
    amount = _parse_cell(line, "amount")
    if not line["amount"] or amount < 0:
        raise Invalid("Amount is blank or below zero, which no payment is. Export the payments again.")
    by_email = identify(source.identity_key, email=line["email"])
    # The file does not say why an invoice was made.
    may_renew = line["invoice"] or (line["customer_id"] and "invoice" not in sheet.mapping)
    metadata = {field: line[field] for field in _MAPPED}
    sale = replace(
        rows.build_base_row(source, line["id"], WHOLE_ORDER),
        txn_id=line["id"],
        detail=Completeness.THIN,
        **_parse_time(source, line, "created") | (AWAITING if may_renew and line["created"] else {}),
        **rows.build_identity_fields(by_email if by_email.sha else identify(source.identity_key, line["customer_id"])),
        **build_mapped_fields(_BY_OWN_NAMES, metadata, line["card_brand"], line["country"]),
        transaction_type="charge",
        status=status,
        net_value=amount,
        currency=parse_currency(line["currency"] or sheet.currency),
    )
    dispute_status = line["dispute_status"].lower()
    is_charged_back = not dispute_status.startswith(("warning", "prevented"))
    stated = [
        ("refund", STATED_REFUND, abs(_parse_cell(line, "refunded")), "refunded_at"),
        (
            "chargeback",
            STATED_CHARGEBACK,
            abs(_parse_cell(line, "disputed")) if is_charged_back else ZERO,
            "disputed_at",
        ),
    ]
    reversals = [
        rows.build_reversal(
            sale,
            kind,
            taken,
            txn_id=prefix + sale.txn_id,
            order_total=taken,
            status=Status.WITHDRAWN if kind == "chargeback" and dispute_status == "won" else status,
            **_parse_time(source, line, time_field),
        )
        for kind, prefix, taken, time_field in stated
        if taken
    ]
    return [sale, *reversals]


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
