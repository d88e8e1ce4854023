"""Finding the customers whom a replay may skip, because SQL proves their stored classifications right.

This states the classifier's common cases a second time, but only as a check. Whatever fails it, is not covered by it,
or makes it null goes to the classifier, so a gap here costs time and nothing else.
"""

from app.ledger.classifier import VERSION
from app.ledger.models import WHOLE_ORDER
from app.ledger.windows import WINDOW
from app.store.clickhouse.client import OF_CONNECTOR

BOUNDED = "max_bytes_before_external_group_by = 600000000, short_circuit_function_evaluation = 'disable'"
"""Groups beyond this size wait on disk. The conditions are so cheap that skipping some costs more than it saves."""

# Whose rows are proved together: a customer's, or those of an order that has none.
_OWNER = "cityHash64(coalesce(customer_identity_sha, order_id))"
_MICROSECONDS = WINDOW // WINDOW.resolution

_ROW = """
    is_refund OR is_chargeback AS reverses,
    toUnixTimestamp64Micro(assumeNotNull(transaction_at)) AS at,
    toUnixTimestamp64Micro(assumeNotNull(window_started_at)) AS start,
    window_started_at IS NOT NULL AS in_window,
    ifNull(initial_order_id = order_id AND initial_transaction_id = txn_id, false) AS opens,
    ifNull(
        status = 'paid' AND NOT (reverses OR is_rebill) AND customer_identity_sha != ''
        AND transaction_at IS NOT NULL AND transaction_timestamp_trust = 'exact'
        AND (explicit_class IS NULL OR explicit_class IN ('upsell', 'initial_component')), false
    ) AS may_join
"""

# Before it classifies, the writer may remove a legacy total or the rest of a deleted order, and rename a customer.
# It may also net an export's refund total, which names no line, and so is never proved.
_FACTS_STAND = f"""
    NOT is_legacy
    AND order_id NOT IN (
        SELECT order_id FROM marketing_sales WHERE {OF_CONNECTOR} AND removed AND record_id = '{WHOLE_ORDER}'
    )
    AND {_OWNER} NOT IN (SELECT cityHash64(one) FROM identity_merges WHERE {OF_CONNECTOR})
"""


def _match_classification(transaction_class: str, method: str, confidence: str) -> str:
    return f"""
        transaction_class = {transaction_class} AND classification_method = '{method}'
        AND classification_confidence = toDecimal32('{confidence}', 2)
    """


_CLASS_IS_RIGHT = f"""
    classification_version = {VERSION}
    AND if(status = 'paid', excluded_as IS NULL, excluded_as = status)
    AND multiIf(
        status != 'paid', {_match_classification("'unknown'", "not_reportable", "0")},
        is_chargeback, {_match_classification("'chargeback'", "vendor_lifecycle", "1")},
        is_refund, {_match_classification("'refund'", "vendor_lifecycle", "1")},
        is_rebill, {_match_classification("'rebill'", "vendor_lifecycle", "1")},
        explicit_class IS NOT NULL, {_match_classification("explicit_class", "vendor_explicit", "1")},
        customer_identity_sha IS NULL, {_match_classification("'unknown'", "missing_identity", "0")},
        transaction_at IS NULL, {_match_classification("'unknown'", "missing_timestamp", "0")},
        NOT in_window, false,
        opens, {_match_classification("'initial_sale'", "fixed_24h", "0.9")},
        at = start, {_match_classification("'initial_component'", "fixed_24h", "0.9")},
        {_match_classification("'upsell'", "fixed_24h", "0.9")}
    )
"""

_FITS_ITS_WINDOW = f"""
    if(
        in_window,
        may_join AND at - start BETWEEN 0 AND {_MICROSECONDS}
            AND initial_order_id IS NOT NULL AND initial_transaction_id IS NOT NULL
            AND (NOT opens OR (at = start AND explicit_class IS NULL)),
        initial_order_id IS NULL AND initial_transaction_id IS NULL
    )
    AND if(in_window AND transaction_class = 'upsell', upsell_sequence > 0, upsell_sequence IS NULL)
    AND (opens OR NOT window_has_upsell)
"""

# In the order of `windows.add_sort_key`. A window is known by a hash of its start and its opener.
_TIMELINE = """
    arraySort(groupArrayIf((
        at, net_value = 0, order_id, line_position, txn_id,
        cityHash64(start, assumeNotNull(initial_order_id), assumeNotNull(initial_transaction_id)),
        opens, ifNull(upsell_sequence, 0), window_has_upsell
    ), in_window)) AS timeline,
    timeline.6 AS windows, timeline.7 AS openers, timeline.8 AS numbers, timeline.9 AS flags,
    arrayFilter((_, opener) -> opener, timeline.1, openers) AS starts,
    arrayFilter((_, number) -> number > 0, windows, numbers) AS upsold,
    arrayFilter(number -> number > 0, numbers) AS sequence
"""

# Each row opens a window after the last has closed, or is in the window of the row before. Upsells count up from 1.
_WINDOWS_FOLLOW = f"""
    arrayAll(gap -> gap > {_MICROSECONDS}, arrayPopFront(arrayDifference(starts)))
    AND arrayAll((opener, own, last) -> opener OR own = last, openers, windows, arrayShiftRight(windows, 1))
    AND arrayAll(
        (own, last, number, last_number) -> number = if(own = last, last_number + 1, 1),
        upsold, arrayShiftRight(upsold, 1), sequence, arrayShiftRight(sequence, 1)
    )
    AND arrayFilter((_, flag) -> flag, windows, flags) = arrayFilter((_, number) -> number = 1, windows, numbers)
    AND (empty(timeline) OR NOT max(may_join AND NOT in_window))
"""

# The only link that is proved is to a paid line with the reversal's own order and owner.
_NAMES_ITS_SALE = """
    if(
        reverses,
        sale_order_id = order_id AND ifNull(parent_order_id, order_id) = order_id AND sale_txn_id = parent_txn_id
            AND sale_class IS NOT NULL AND (customer_identity_sha IS NULL) = (customer_identity_source IS NULL),
        sale_order_id IS NULL AND sale_txn_id IS NULL AND sale_at IS NULL AND sale_class IS NULL
            AND sale_product IS NULL
    )
"""


def _hash_lines(condition: str, txn_id: str, at: str, transaction_class: str, product: str) -> str:
    return f"""groupArrayIf(cityHash64(
        order_id, assumeNotNull({txn_id}), assumeNotNull({transaction_class}),
        {at} IS NULL, ifNull({at}, toDateTime64(0, 6, 'UTC')), {product} IS NULL, ifNull({product}, '')
    ), {condition})"""


_PRODUCT = "coalesce(nullIf(product_id, ''), product_name)"
_SOLD = _hash_lines("status = 'paid' AND NOT reverses", "txn_id", "transaction_at", "transaction_class", _PRODUCT)
_REVERSED = _hash_lines("reverses", "sale_txn_id", "sale_at", "sale_class", "sale_product")

IS_UNPROVED = f"""{_OWNER} IN (
    WITH {_ROW}, {_TIMELINE}
    SELECT {_OWNER} AS owner FROM v_sales WHERE {OF_CONNECTOR} GROUP BY owner
    HAVING NOT (
        min(ifNull({_FACTS_STAND} AND {_CLASS_IS_RIGHT} AND {_FITS_ITS_WINDOW} AND {_NAMES_ITS_SALE}, false))
        AND {_WINDOWS_FOLLOW} AND hasAll({_SOLD}, {_REVERSED})
    )
)"""
"""The condition on a row of `v_sales` that its owner needs the classifier."""
