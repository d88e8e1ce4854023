"""Keeping what a sale's earlier versions said of its reversals.

Some vendors mark a sale with the total refunded so far, and the date of the latest refund alone. Taken as it comes, a
second refund would move the first out of its month.
"""

import re
from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from app.ledger.merging.exported_refunds import is_stated_reversal
from app.ledger.models import Feed, LedgerRow, Status
from app.ledger.money import ZERO, allocate

_LATER_PART = re.compile(r":\+\d+$")
_OF_THE_REVERSAL = (
    *("txn_id", "transaction_at", "transaction_timestamp_source", "transaction_timestamp_trust", "transaction_type"),
    *("is_refund", "is_chargeback", "is_rebill", "explicit_class", "parent_order_id", "parent_txn_id", "line_position"),
    *("net_value", "order_total", "tax", "shipping", "product_id", "product_name", "quantity", "gap"),
)


def keep_reversal_history(new: Sequence[LedgerRow], old: Sequence[LedgerRow]) -> tuple[LedgerRow, ...]:
    """Give a record's new version the earlier refunds and the won disputes of the version that it replaces."""
    sale = next((row for row in new if not (row.is_reversal or row.removed)), None)
    if sale is None or not any(row.is_reversal for row in old):
        return tuple(new)
    others = [row for row in new if not row.is_refund]
    refunds = _split_refunds(sale, [row for row in new if row.is_refund], old)
    return (*others, *refunds, *_list_won_disputes(sale, new, old))


def _split_refunds(sale: LedgerRow, stated: list[LedgerRow], old: Sequence[LedgerRow]) -> list[LedgerRow]:
    """Split a running total into the refunds that were seen before, at their own dates, and the increase."""
    latest = max((row.transaction_at for row in stated if row.transaction_at), default=None)
    earlier = [
        row
        for row in old
        if row.is_refund
        and row.currency == sale.currency
        and row.transaction_at
        and latest
        and row.transaction_at < latest
    ]
    total = sum(map(_get_amount, stated), ZERO)
    # A total that has not risen corrects the last refund's date or amount.
    while earlier and sum(map(_get_amount, earlier)) >= total:
        last = max(row.transaction_at for row in earlier if row.transaction_at)
        earlier = [row for row in earlier if row.transaction_at != last]
    if not earlier:
        return stated

    rises = [max(_get_amount(row) - _sum_parts(row, earlier), ZERO) for row in stated]
    increases = allocate(total - sum(map(_get_amount, earlier)), rises, sale.currency)
    number = len({row.transaction_at for row in earlier}) + 1
    added = [_reduce(row, increase, number) for row, increase in zip(stated, increases, strict=True) if increase]
    return [*(_carry_over(sale, row) for row in earlier), *added]


def _list_won_disputes(sale: LedgerRow, new: Sequence[LedgerRow], old: Sequence[LedgerRow]) -> list[LedgerRow]:
    """List the chargebacks whose mark the vendor has taken off. A file that lacks one is asked about instead."""
    if sale.feed is Feed.IMPORT or any(row.is_chargeback for row in new):
        return []
    won = (row for row in old if row.is_chargeback and row.status in (Status.PAID, Status.WITHDRAWN))
    return [replace(_carry_over(sale, row), status=Status.WITHDRAWN) for row in won]


def _get_amount(refund: LedgerRow) -> Decimal:
    # A stated refund's own value may have been reduced by records that list the same money.
    return (refund.order_total or ZERO) if is_stated_reversal(refund) else -refund.net_value


def _sum_parts(refund: LedgerRow, earlier: Sequence[LedgerRow]) -> Decimal:
    return sum((_get_amount(row) for row in earlier if _LATER_PART.sub("", row.txn_id) == refund.txn_id), ZERO)


def _reduce(refund: LedgerRow, increase: Decimal, number: int) -> LedgerRow:
    part = replace(refund, txn_id=f"{refund.txn_id}:+{number}")
    if increase == _get_amount(refund):
        return part
    stated = increase if is_stated_reversal(refund) else refund.order_total
    return replace(part, net_value=-increase, order_total=stated, tax=None, shipping=None, quantity=None)


def _carry_over(sale: LedgerRow, reversal: LedgerRow) -> LedgerRow:
    """Make an earlier reversal a row of the sale's version."""
    return replace(sale, **{field: getattr(reversal, field) for field in _OF_THE_REVERSAL})
