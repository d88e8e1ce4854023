"""Checkouts and customers, as SQL over ledger rows.

The reports ask for some columns, on the rows of their scope. The views have them all, on the whole ledger, and are
made again with each new migration. `s.` keeps a row's own column apart from a result of the same name.
"""

from collections.abc import Iterable, Mapping

from app.ledger.models import UTM_FIELDS

_CHECKOUT_AT = "if(is_refund OR is_chargeback, checkout_at, window_started_at)"
OPENED_AT = f"assumeNotNull(coalesce({_CHECKOUT_AT}, transaction_at))"
"""When a row's checkout opened. The index `by_checkout` is used only for exactly this expression.

A row without a checkout gives its own time, because a null would keep the index from skipping its neighbours.
"""
_OPENER_ORDER_ID = "ifNull(if(is_refund OR is_chargeback, checkout_order_id, initial_order_id), '')"
_OPENER_TXN_ID = "ifNull(if(is_refund OR is_chargeback, checkout_txn_id, initial_transaction_id), '')"
HAS_CUSTOMER = "(customer_identity_sha IS NOT NULL AND NOT has_shared_identity)"
IS_OF_A_CUSTOMER = f"excluded_as IS NULL AND transaction_at IS NOT NULL AND {HAS_CUSTOMER}"
"""The rows that make up customers' histories."""

# Within one client. Millions of these take a fraction of the time and memory that their ids would.
CHECKOUT_KEY = f"cityHash64(connector, {_OPENER_ORDER_ID}, {_OPENER_TXN_ID})"
CUSTOMER_KEY = "cityHash64(connector, assumeNotNull(customer_identity_sha))"


def _build_sortable_sql(number: str) -> str:
    """Build eight bytes that sort as a signed number does. Comparing text is several times faster than tuples."""
    return f"reverse(reinterpretAsFixedString(bitXor(reinterpretAsUInt64(assumeNotNull({number})), {1 << 63})))"


_EARLIEST = _build_sortable_sql("s.transaction_at")
_DEAREST = _build_sortable_sql("-s.net_value")
_PAID_FIRST = "char(s.net_value = 0)"
_LINE_ORDER = f"s.order_id, char(0), {_build_sortable_sql('toInt64(s.line_position)')}, s.txn_id"


def _build_first_sql(value: str, condition: str, *order: str) -> str:
    """Build the aggregate that takes a value, even a null, from the first of the rows that meet a condition."""
    return f"nullIf(argMinIf(ifNull({value}, ''), concat({', '.join(order)}, {_LINE_ORDER}), {condition}), '')"


def _build_arrays_sql(condition: str, *values: str) -> str:
    """Build an array of each value, which ClickHouse gathers far faster than one of tuples."""
    return ", ".join(f"groupArrayIf(assumeNotNull({value}), ifNull({condition}, false))" for value in values)


_DIMENSIONS = ("funnel", "affiliate", "coupon", "country", *UTM_FIELDS)
_PRODUCT = "coalesce(s.product_id, s.product_name)"
_IS_SALE = "NOT (s.is_refund OR s.is_chargeback)"
_OPENS = "s.transaction_class = 'initial_sale'"
_IS_INITIAL = "s.transaction_class IN ('initial_sale', 'initial_component')"
_IS_UPSELL = "s.transaction_class = 'upsell'"
_OFFERS = _build_arrays_sql(
    _IS_UPSELL,
    "s.upsell_sequence",
    f"ifNull({_PRODUCT}, '')",
    "ifNull(s.product_name, '')",
    "s.net_value",
    "cityHash64(s.order_id, s.txn_id)",
)
_TAKEN_BACK = _build_arrays_sql("s.sale_class = 'upsell'", "s.net_value", "cityHash64(s.sale_order_id, s.sale_txn_id)")
_ACQUIRED_AT = f"minIf(s.transaction_at, {_IS_SALE})"

CHECKOUT_COLUMNS = {
    "opened_at": f"any({OPENED_AT})",
    "customer_identity_sha": f"anyIf(s.customer_identity_sha, {_OPENS})",
    "product": _build_first_sql(_PRODUCT, _IS_INITIAL, _DEAREST, _EARLIEST),
    "product_name": _build_first_sql("s.product_name", _IS_INITIAL, _DEAREST, _EARLIEST),
    **{name: f"anyIf(s.{name}, {_OPENS})" for name in _DIMENSIONS},
    "is_upsold": "max(s.window_has_upsell)",
    "initial_revenue": f"sumIf(s.net_value, {_IS_INITIAL})",
    "upsell_revenue": f"sumIf(s.net_value, {_IS_UPSELL})",
    "reversals": "sumIf(s.net_value, s.is_refund OR s.is_chargeback)",
    "is_refunded": "toBool(max(s.transaction_class = 'refund'))",
    "is_charged_back": "toBool(max(s.transaction_class = 'chargeback'))",
    "upsells": f"""arrayMap(
        (step, id, title, amount, line) -> (
            step, nullIf(id, ''), nullIf(title, ''), amount,
            arraySum(arrayFilter((back, of_line) -> of_line = line, {_TAKEN_BACK}))
        ),
        {_OFFERS}
    )""",
}
CUSTOMER_COLUMNS = {
    "acquired_at": f"assumeNotNull({_ACQUIRED_AT})",
    "starts_with_rebill": f"""toBool(
        ifNull(minIf(s.transaction_at, {_IS_SALE} AND s.transaction_class != 'rebill') > {_ACQUIRED_AT}, true)
    )""",
    "product": _build_first_sql(_PRODUCT, _IS_SALE, _EARLIEST, _DEAREST),
    "product_name": _build_first_sql("s.product_name", _IS_SALE, _EARLIEST, _DEAREST),
    **{name: _build_first_sql(f"s.{name}", _IS_SALE, _EARLIEST, _PAID_FIRST) for name in _DIMENSIONS},
    "orders": f"uniqExactIf(s.order_id, {_IS_SALE})",
    "net_revenue": "sum(s.net_value)",
    "last_sale_at": f"maxIf(s.transaction_at, {_IS_SALE})",
}


def choose_columns(columns: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Choose those of the names that are columns. Planning a query with all of them takes a tenth of a second."""
    return {name: columns[name] for name in names if name in columns}


def build_checkouts_sql(
    condition: str, columns: Mapping[str, str], key: str = f"{CHECKOUT_KEY} AS checkout_key"
) -> str:
    """Build the query that gives a row for each checkout, from the ledger rows that meet a condition."""
    return _build_grouping_sql(
        f"{condition} AND excluded_as IS NULL AND {_CHECKOUT_AT} IS NOT NULL", columns, key, f"max({_OPENS})"
    )


def build_customers_sql(
    condition: str, columns: Mapping[str, str], key: str = f"{CUSTOMER_KEY} AS customer_key"
) -> str:
    """Build the query that gives a row for each customer, from the ledger rows that meet a condition."""
    return _build_grouping_sql(f"{condition} AND {IS_OF_A_CUSTOMER}", columns, key, f"{_ACQUIRED_AT} IS NOT NULL")


def _build_grouping_sql(condition: str, columns: Mapping[str, str], key: str, having: str) -> str:
    results = ", ".join([key, *(f"{sql} AS {name}" for name, sql in columns.items())])
    return f"SELECT {results} FROM v_sales AS s WHERE {condition} GROUP BY ALL HAVING {having}"


_OPENER = f"{_OPENER_ORDER_ID} AS opener_order_id, {_OPENER_TXN_ID} AS opener_txn_id"
VIEWS = {
    "v_checkouts": build_checkouts_sql("1", CHECKOUT_COLUMNS, f"client, connector, currency, {_OPENER}"),
    "v_customers": build_customers_sql("1", CUSTOMER_COLUMNS, "client, connector, currency, customer_identity_sha"),
}
