"""The lines that edits added to an order: from its agreements, or from `orders/edited` webhooks."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.shopify.normalize.payments import list_later_charges
from app.connectors.shopify.normalize.pricing import Addition, Line, Totals
from app.connectors.shopify.options import matches_any
from app.connectors.shopify.schemas import Agreement, Edit, Payment, Sale
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import NOTE_PREFIX, LedgerRow
from app.ledger.money import ZERO, get_smallest_unit
from app.ledger.times import to_utc

EDIT_PREFIX = f"{NOTE_PREFIX}edit:"
# An edit and its order's update time are stamped apart.
_CLOCK_SLACK = timedelta(seconds=5)


def find_additions(
    agreements: Sequence[Agreement], payments: Sequence[Payment], offer_apps: Sequence[str], zone: ZoneInfo
) -> list[Addition]:
    """Find the added lines, oldest first and at their latest price. Removals and refunds show in the order itself."""
    found: list[Addition] = []
    unclaimed = list_later_charges(payments)
    edits = (agreement for agreement in agreements if agreement.reason == "order_edit")
    for edit in sorted(edits, key=lambda agreement: agreement.happened_at):
        is_offer = matches_any([edit.app], offer_apps)
        is_exchange = any(sale.action == "return" and sale.line_id for sale in edit.sales)
        if is_offer or not is_exchange:
            added = _list_added(edit, to_utc(edit.happened_at, zone, "happenedAt"), unclaimed, is_offer=is_offer)
            found += [addition for addition in added if is_offer or addition.amount]
        for sale in edit.sales:
            of_line = [i for i, addition in enumerate(found) if addition.line_id == sale.line_id]
            if sale.action == "update" and of_line:
                last = found[of_line[-1]]
                found[of_line[-1]] = last._replace(amount=max(last.amount + sale.amount, ZERO))
    return found


def build_edit_note(record: LedgerRow, edit: Edit, zone: ZoneInfo) -> RecordVersion:
    """Build the note that keeps an edit. It holds no money, and may come before or after the order that it changed."""
    at = to_utc(edit.committed_at or edit.created_at, zone, "committed_at")
    [note] = rows.build_removal(record)
    payload = msgspec.json.encode(edit).decode()
    return (replace(note, **rows.build_time_fields(at, "committed_at"), source_payload=payload),)


def read_edit_notes(notes: Sequence[LedgerRow], totals: Totals, lines: Sequence[Line]) -> list[Addition]:
    """Find the paid lines that these edits added, oldest first, as far as this version of the order holds them."""
    by_id = {line.item.id: line for line in lines}
    found = []
    for at, _, note in sorted((note.transaction_at, note.record_id, note) for note in notes if note.transaction_at):
        edit = msgspec.json.decode(note.source_payload, type=Edit)
        if edit.line_items.removals:
            # The replacement in an exchange is not an upsell.
            continue
        for change in edit.line_items.additions:
            line = by_id.get(change.id)
            if line and line.item.discounted and 0 < change.delta <= line.item.quantity and _is_after(line.row, at):
                worth = line.item.add_tax(totals.taxes_included) * change.delta / line.item.quantity
                amount = worth.quantize(get_smallest_unit(line.row.currency))
                found.append(Addition(change.id, change.delta, amount, at, "committed_at", edit.id))
    return found


def _is_after(row: LedgerRow, edited_at: datetime) -> bool:
    return row.source_updated_at is None or row.source_updated_at >= edited_at - _CLOCK_SLACK


def _list_added(edit: Agreement, at: datetime, unclaimed: list[Payment], *, is_offer: bool) -> list[Addition]:
    bought = [(sale.line_id, sale) for sale in edit.sales if sale.action == "order" and sale.line_id is not None]
    # One charge can cover shipping and several products.
    whole = _claim_payment(unclaimed, edit.sales) if bought else None
    return [
        Addition(
            line_id=line_id,
            quantity=sale.quantity,
            amount=max(sale.amount, ZERO),
            at=at,
            time_field="happenedAt",
            id=sale.id,
            agreement_id=edit.id,
            payment_id=whole or _claim_payment(unclaimed, [sale]),
            is_offer=is_offer,
        )
        for line_id, sale in bought
    ]


def _claim_payment(unclaimed: list[Payment], sales: Sequence[Sale]) -> int | None:
    amount = sum(sale.amount for sale in sales)
    for payment in unclaimed:
        if payment.amount == amount:
            unclaimed.remove(payment)
            return payment.id
    return None
