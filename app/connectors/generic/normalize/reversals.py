"""The refund and the chargeback that a sale's own line tells of."""

from decimal import Decimal
from typing import Any, NamedTuple

from msgspec.structs import replace

from app.connectors.base.rows import build_reversal
from app.ledger.merging.exported_refunds import STATED_CHARGEBACK, STATED_REFUND
from app.ledger.models import LedgerRow
from app.ledger.money import ZERO


class Reversed(NamedTuple):
    status: str
    refunded: Decimal
    charged_back: Decimal
    refunded_at: dict[str, Any]
    """The row's time fields. Without them, the reversal is dated at its sale."""
    charged_back_at: dict[str, Any]
    is_of_order: bool
    """Whether the refund is the whole order's, and not this line's."""


NOT_REVERSED = Reversed("paid", ZERO, ZERO, {}, {}, is_of_order=False)


def build_reversals(sale: LedgerRow, stated: Reversed) -> list[LedgerRow]:
    """Build the rows that reverse a sale. A status without an amount reverses all that is left of the sale."""
    refunded = stated.refunded
    charged_back = stated.charged_back
    if stated.status == "charged_back" and not charged_back:
        charged_back = max(sale.net_value - refunded, ZERO)
    if stated.status == "refunded" and not refunded:
        refunded = max(sale.net_value - charged_back, ZERO)

    reversals = []
    if refunded:
        refund = _reverse(sale, refunded, STATED_REFUND, "refund", stated.refunded_at)
        if stated.is_of_order or refunded > sale.net_value:
            # Which of the order's lines the money was for is not known.
            refund = replace(refund, parent_txn_id=None, product_id=None, product_name=None)
        reversals.append(refund)
    if charged_back:
        reversals.append(_reverse(sale, charged_back, STATED_CHARGEBACK, "chargeback", stated.charged_back_at))
    return reversals


def _reverse(sale: LedgerRow, amount: Decimal, prefix: str, kind: str, timing: dict[str, Any]) -> LedgerRow:
    txn_id = f"{prefix}{sale.txn_id}"
    return build_reversal(sale, kind, amount, txn_id=txn_id, transaction_type=kind, order_total=amount, **timing)
