"""What an event cannot tell alone: whether it is a repeat, which purchase it refunds, and whose it is."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.ga4.options import Ga4Options
from app.ledger.accounts import Connector
from app.ledger.models import LedgerRow, Status


class _Payload(Struct):
    ids: dict[str, str] = {}
    currency: str | None = None


_decode_payload = msgspec.json.Decoder(_Payload).decode


def postprocess(connector: Connector, rows: list[LedgerRow]) -> list[LedgerRow]:
    fields = Ga4Options.model_validate(connector.options).id_fields
    first_purchases: dict[str, LedgerRow] = {}
    for row in sorted((row for row in rows if not row.is_refund), key=_rank_purchase):
        first_purchases.setdefault(row.order_id, row)
    return [_postprocess_row(row, first_purchases.get(row.order_id), fields) for row in rows]


def _rank_purchase(row: LedgerRow) -> tuple[object, ...]:
    return row.transaction_at, row.line_position, row.txn_id


def _postprocess_row(row: LedgerRow, first: LedgerRow | None, fields: list[str]) -> LedgerRow:
    payload = _decode_payload(row.source_payload)
    if row.is_refund and first:
        # A server usually sends a refund, under its own user id. With no identity, the refund takes its purchase's.
        return replace(
            row,
            parent_txn_id=first.txn_id,
            currency=payload.currency or first.currency,
            customer_identity_sha=None,
            customer_identity_source=None,
        )
    field = next((field for field in fields if field in payload.ids), None)
    return replace(
        row,
        status=Status.PAID if row.is_refund or row is first else Status.DUPLICATE,
        customer_identity_sha=payload.ids[field] if field else None,
        customer_identity_source=field,
    )
