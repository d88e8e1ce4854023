"""Each reason in coverage: what it means, and which rows it covers. The report and the list of rows share these."""

from app.connectors import VENDORS
from app.reports.common.scope import IS_REVERSAL, REPORTABLE, ROWS, VERSIONS, Scope
from app.reports.overlap import build_is_copy_sql

REASON_MEANINGS = {
    "missing_identity": "No customer id or email, so the class is unknown.",
    "shared_identity": "A customer id or email that many buyers share, so the class is unknown.",
    "missing_timestamp": "No time, so the class is unknown.",
    "untrusted_timestamp": "A date without a time of day, so the class is unknown.",
    "awaiting_enrichment": "May be a later addition to its order, or a renewal. The vendor has yet to say.",
    "ambiguous_chronology": "Too close to another order to say which came first.",
    "legacy": "Order totals from an earlier system, which have no class.",
    "undated": "No date, so in no range of days.",
    "other_currency": "In another currency. Nothing is converted, so not in the totals.",
    "over_reversed": "Sales reversed by this much more than they took.",
    "overlap": "Another revenue connector seems to hold these orders too, so they may count twice.",
    "unreadable": "Could not be read, so in no total. The list of failures says why.",
    # Those that a connector sets as a row's `gap`.
    "unmatched_edit": "Tagged as upsold, with no such edit on the order.",
    "refund_without_amount": "Marked as refunded with no amount, so nothing is taken off.",
    "purchase_without_amount": "A purchase with no amount, so it adds nothing.",
    "unreadable_reversal_date": "The reversal's date could not be read, so it is dated as its sale.",
    "zero_amount": "Worth nothing, or its total was never sent.",
    "partial_order": "Came without its items or billing, so its lines or customer are missing.",
    "unconfirmed_currency": "Not paid in USD, and the vendor does not say which currency the amount is in.",
    "undated_refund": "The vendor has not said when it was refunded, so it is dated as its sale.",
    **{gap: meaning for vendor in VENDORS.values() for gap, meaning in vendor.gaps.items()},
    # The excluded statuses.
    "test": "Test orders, in no total.",
    "declined": "The charge was refused, so in no total.",
    "pending": "Not charged yet, or only authorized, so in no total.",
    "voided": "Never charged, so in no total.",
    "mirrored": "Copies from another system, in no total.",
    "duplicate": "Repeats of a transaction that counts once.",
    "gift_card": "Gift cards sold. They count when they are spent.",
    "withdrawn": "Disputes that were won, so the money was kept.",
    "unrecognized": "A status that salesledger does not know, so in no total.",
}


def get_meaning(reason: str) -> str:
    return REASON_MEANINGS.get(reason, "Marked by its connector, whose page explains it.")


def build_reasons_sql(in_currency: str) -> str:
    """Build an array of the reasons that apply to a row by itself, with a null for each that does not."""
    counted = f"{REPORTABLE} AND {in_currency}"
    reasons = [
        f"if({counted} AND transaction_class = 'unknown', toString(classification_method), NULL)",
        f"if({counted} AND transaction_at IS NULL, 'undated', NULL)",
        f"if({REPORTABLE} AND currency != {{currency:String}}, 'other_currency', NULL)",
        f"if({counted}, gap, NULL)",
        f"if({in_currency}, toString(excluded_as), NULL)",
    ]
    return f"[{', '.join(reasons)}]"


def build_over_reversed_sql(scope: Scope, in_currency: str) -> str:
    """Build a query of the orders that were reversed by more than they took, with the excess.

    The sale or one of its reversals must be in range. A line whose amount is only its share of an order's total is
    judged with the whole order.
    """
    return f"""
        SELECT connector, currency, sold_in, countIf(is_line AND balance < 0) AS lines_over,
            least(sumIf(balance, is_line AND balance < 0), sum(balance)) AS excess
        FROM (
            SELECT connector, currency, coalesce(sale_order_id, order_id) AS sold_in,
                if({IS_REVERSAL}, sale_txn_id, txn_id) AS line,
                sum(net_value) AS balance,
                countIf(NOT {IS_REVERSAL}) AS sales,
                countIf(NOT {IS_REVERSAL} AND order_total IS NULL) > 0 AS is_line,
                countIf({scope.build_range_or_undated_sql()}) AS in_range, count(sale_order_id) AS linked
            FROM {ROWS} AND {REPORTABLE} AND {in_currency}
                AND (length(order_id), order_id) IN ({_build_reversed_orders_sql(scope)})
            GROUP BY connector, currency, sold_in, line
        )
        GROUP BY connector, currency, sold_in
        HAVING excess < 0 AND sum(sales) > 0 AND sum(in_range) > 0 AND sum(linked) > 0
    """


def _build_reversed_orders_sql(scope: Scope) -> str:
    """Build a query of the keys of the orders that hold a linked reversal or its sale. It may find a few too many."""
    is_wanted = "sale_order_id IS NOT NULL"
    if scope.is_bounded:
        in_range = f"SELECT coalesce(sale_order_id, order_id) FROM {VERSIONS} AND {scope.build_range_or_undated_sql()}"
        is_wanted = f"sale_order_id IN ({in_range})"
    return f"""
        SELECT length(arrayJoin([order_id, assumeNotNull(sale_order_id)]) AS id), id
        FROM {VERSIONS} AND {is_wanted}
    """


def build_reason_filter_sql(reason: str, scope: Scope, in_currency: str) -> str:
    """Build the condition that selects one reason's rows, dates included. The caller binds `reason`."""
    if reason == "over_reversed":
        # The excess shows only with the sale and all of its reversals, whatever their dates.
        orders = f"SELECT connector, currency, sold_in FROM ({build_over_reversed_sql(scope, in_currency)})"
        return f"{REPORTABLE} AND (connector, currency, coalesce(sale_order_id, order_id)) IN ({orders})"
    in_range = scope.build_range_or_undated_sql()
    if reason == "overlap":
        return f"{in_range} AND {in_currency} AND {build_is_copy_sql(scope)}"
    return f"{in_range} AND has({build_reasons_sql(in_currency)}, {{reason:String}})"
