"""A refund as rows: one for each line that it names, and one for any rest."""

from decimal import Decimal

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Rejected
from app.connectors.base.fields import get_text, parse_detail_amount, parse_id
from app.connectors.base.replies import UNDECODABLE, describe_decode_error, load_object
from app.connectors.woocommerce.normalize.orders import build_product_fields, parse_gmt, weigh_line
from app.connectors.woocommerce.schemas import Line, Refund
from app.errors import Invalid
from app.ledger.models import LedgerRow, Status
from app.ledger.money import ZERO, allocate, parse_amount

PREFIX = "refund:"


def normalize_refund(source: IngestSource, sale: LedgerRow, raw: bytes) -> Accepted | Rejected:
    """Normalize a refund. It states no currency, so it takes its sale's."""
    try:
        return Accepted(tuple(_build_rows(source, sale, msgspec.json.decode(raw, type=Refund))))
    except UNDECODABLE as error:
        cause = f"This is not a WooCommerce refund ({describe_decode_error(error)})."
    except Invalid as problem:
        cause = str(problem)
    return Rejected(cause, order_id=sale.order_id, record_id=PREFIX + parse_id(get_text(load_object(raw), "id")))


def _build_rows(source: IngestSource, sale: LedgerRow, refund: Refund) -> list[LedgerRow]:
    amount = abs(parse_amount(refund.amount, "amount"))
    whole = replace(
        rows.build_base_row(source, sale.order_id, f"{PREFIX}{refund.id}"),
        **rows.build_time_fields(parse_gmt(refund.date_created_gmt, "date_created_gmt"), "date_created_gmt"),
        transaction_type="refund",
        is_refund=True,
        # A refund that only puts goods back in stock has an amount of zero.
        status=Status.PAID if amount else Status.VOIDED,
        gap=None if refund.refunded_payment else "manual_refund",
        parent_order_id=sale.order_id,
        currency=sale.currency,
        order_total=-amount,
    )
    lines = [line for line in refund.line_items if weigh_line(line)]
    stated = [abs(weigh_line(line)) for line in lines]
    is_scaled = sum(stated) > amount
    shares = allocate(amount, stated, sale.currency) if is_scaled else stated
    refund_rows = [
        replace(
            whole,
            txn_id=f"{whole.txn_id}:{line.id}",
            line_position=position,
            parent_txn_id=parse_id(line.read_meta().get("_refunded_item_id")) or None,
            net_value=-share,
            tax=None if is_scaled else _sum_taxes([line]),
            shipping=None if is_scaled else ZERO,
            **build_product_fields(line),
        )
        for position, (line, share) in enumerate(zip(lines, shares, strict=True))
    ]
    rest = amount - sum(shares)
    if rest or not refund_rows:
        row = replace(whole, line_position=len(refund_rows), net_value=-rest)
        if rest == -sum(map(weigh_line, refund.shipping_lines)):
            tax = _sum_taxes(refund.shipping_lines)
            row = replace(row, tax=tax, shipping=-rest - tax)
        refund_rows.append(row)
    return refund_rows


def _sum_taxes(lines: list[Line]) -> Decimal:
    return -sum((abs(parse_detail_amount(line.total_tax) or ZERO) for line in lines), ZERO)
