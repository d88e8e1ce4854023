"""Ledger rows, a page at a time."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import count
from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

import msgspec
import polars as pl
from pydantic import BaseModel, Field, create_model

from app.errors import Invalid
from app.ledger.accounts import Client
from app.ledger.aliases import CustomerAliases
from app.ledger.frames import WHOLE_ROW, to_classified_rows
from app.ledger.identity import hash_email
from app.ledger.models import (
    DIMENSIONS,
    UTM_FIELDS,
    Classification,
    ClassificationMethod,
    ClassifiedRow,
    LedgerRow,
    TransactionClass,
)
from app.ledger.money import quantize_for_display, trim_zeros
from app.reports.common.scope import (
    HAS_ORDER_NAME,
    IN_CURRENCY,
    IS_REVERSAL,
    MEASURED,
    REPORTABLE,
    ROWS,
    Filters,
    Scope,
)
from app.reports.common.types import Money
from app.reports.coverage.reasons import REASON_MEANINGS, build_reason_filter_sql
from app.reports.lifecycle import GROUP_KEYS, TIME_BY_BASIS, RefundBasis
from app.reports.transactions.groups import Condition, select_checkouts, select_cohort
from app.store.clickhouse.arrow import select_frame
from app.store.clickhouse.client import Database
from app.store.store import Store

RowPosition = tuple[str, str, str]
"""A row's connector, `order_id` and `txn_id`."""

Sort = Literal["time", "-time", "amount", "-amount"]

_SORTS = {"time": "transaction_at", "-time": "transaction_at DESC", "amount": "net_value", "-amount": "net_value DESC"}
_EXPORT_PAGE = 50_000
# A reversal that came before its sale, or under another order, does not hold the name.
_ORDERS_WITH_NAME = f"SELECT connector, order_id FROM {ROWS} AND {HAS_ORDER_NAME}"
# Spelt out, since ClickHouse does not use its index for a comparison of tuples.
_IS_AFTER = """(connector > {after_connector:String} OR connector = {after_connector:String} AND (
    length(order_id) > length({after_order:String}) OR length(order_id) = length({after_order:String}) AND (
        order_id > {after_order:String} OR order_id = {after_order:String} AND txn_id > {after_txn:String}
    )
))"""
_REPLY_TYPES = {Decimal: Money, Decimal | None: Money | None}
AMOUNTS = ("net_value", "order_total", "tax", "shipping")
FIELDS = [name for name in WHOLE_ROW if name != "removed"]
_TYPES = {
    name: _REPLY_TYPES.get(kind, kind)
    for name, kind in (get_type_hints(LedgerRow) | get_type_hints(Classification)).items()
}
_REPLY_FIELDS: dict[str, Any] = {name: (_TYPES[name], ...) for name in FIELDS} | {
    "source_payload": (dict[str, Any], ...)
}

Transaction: type[BaseModel] = create_model("Transaction", __doc__="A ledger row.", **_REPLY_FIELDS)


TEXT_FILTERS = (*DIMENSIONS, *UTM_FIELDS, "hour")
"""The filters that take the rows with one value, or with none if they are empty."""
_Value = Annotated[str | None, Field(max_length=4_096, description="Rows with this value. Empty for those with none.")]


class OrderFilters(Filters):
    order_id: str | None = Field(None, max_length=255, description="An order's id, or its name such as #1042.")


class RowFilters(OrderFilters):
    transaction_class: TransactionClass | None = None


class TransactionFilters(OrderFilters):
    """The filters that select the rows behind any number in a report."""

    transaction_class: list[TransactionClass] = Field([], description="Repeat it for any of several.")
    with_reversals: bool = Field(False, description="`transaction_class` also takes the reversals of those classes.")
    classification_method: list[ClassificationMethod] = Field([], description="Repeat it for any of several.")
    sale_class: list[TransactionClass] = Field(
        [], description="Of the line that a reversal names. `unknown` if it names none."
    )
    reportable: bool | None = Field(None, description="True for the rows that measures count, false for the excluded.")
    reason: str | None = Field(None, description="A gap or an excluded status, as coverage has it for these filters.")
    product: str | None = Field(None, max_length=4_096, description="A key of `group_by=product`. Empty for none.")
    upsell_sequence: int | None = Field(None, ge=0, lt=1 << 32, description="An upsell's step. 0 for rows with none.")
    refund_basis: RefundBasis = Field("event", description="`sale` puts a linked reversal on its sale's day.")
    upsold: bool = Field(False, description="Only the sales that opened a checkout with an upsell.")
    disputed: bool = Field(False, description="Only chargebacks, won ones included.")
    customer: str | None = Field(
        None, pattern="^[0-9a-f]{64}$", description="A `customer_identity_sha` or `email_sha`."
    )
    checkout: list[Annotated[str, Field(max_length=4_200)]] = Field(
        [],
        max_length=2,
        description="The rows of the checkouts that opened on these days: `all`, or a funnels row's `GROUP:KEY`.",
    )
    cohort: str | None = Field(
        None, max_length=4_200, description="The rows of customers acquired on these days: `all`, or `GROUP:KEY`."
    )
    age: int | None = Field(None, ge=0, le=10_000, description="With `cohort`, the rows in its value at this age.")
    hour: _Value = None
    funnel: _Value = None
    affiliate: _Value = None
    coupon: _Value = None
    country: _Value = None
    card_brand: _Value = None
    billing_cycle: _Value = None
    utm_source: _Value = None
    utm_medium: _Value = None
    utm_campaign: _Value = None
    utm_content: _Value = None
    utm_term: _Value = None


class Selection(NamedTuple):
    """A condition on rows, and the values that it binds."""

    sql: str
    bound: dict[str, Any]
    has_dates: bool = False
    """Whether the condition already limits the rows to the scope's range."""


def build_selection(db: Database, scope: Scope, filters: TransactionFilters) -> Selection:
    """Build the condition that selects the rows which pass all of the filters."""
    of_class = "toString(transaction_class) IN {classes:Array(String)}"
    if filters.with_reversals:
        of_class += " OR toString(sale_class) IN {classes:Array(String)}"
    at_step = f"ifNull({GROUP_KEYS['upsell_sequence']}, 0) = {{step:UInt32}}"
    if filters.sale_class and filters.upsell_sequence:
        at_step = (
            f"(connector, sale_order_id, sale_txn_id) IN (SELECT connector, order_id, txn_id FROM {ROWS} AND {at_step})"
        )
    columns = {name: name for name in TEXT_FILTERS} | {"hour": GROUP_KEYS["hour"].format(moment="transaction_at")}
    conditions = {
        "order": f"(order_id = {{order:String}} OR (connector, order_id) IN ({_ORDERS_WITH_NAME}))",
        "classes": f"({of_class})",
        "methods": "toString(classification_method) IN {methods:Array(String)}",
        "sold": f"{IS_REVERSAL} AND ifNull(toString(sale_class), 'unknown') IN {{sold:Array(String)}}",
        "reportable": f"({REPORTABLE}) = {{reportable:Bool}}",
        "product": f"ifNull({GROUP_KEYS['product']}, '') = {{product:String}}",
        "step": at_step,
        "upsold": "window_has_upsell",
        "disputed": f"is_chargeback AND {MEASURED}",
        "customer": "(customer_identity_sha = {customer:String} OR email_sha = {customer:String})",
        **{name: f"ifNull(toString({column}), '') = {{{name}:String}}" for name, column in columns.items()},
    }
    values = {
        "order": filters.order_id or None,
        "classes": list(map(str, filters.transaction_class)) or None,
        "methods": list(map(str, filters.classification_method)) or None,
        "sold": list(map(str, filters.sale_class)) or None,
        "reportable": filters.reportable,
        "product": filters.product,
        "step": filters.upsell_sequence,
        "upsold": filters.upsold or None,
        "disputed": filters.disputed or None,
        "customer": filters.customer and scope.aliases.reveal(filters.customer),
        **{name: getattr(filters, name) for name in TEXT_FILTERS},
    }
    bound = {name: value for name, value in values.items() if value is not None}
    period, period_bound = _select_period(db, scope, filters)
    sql = " AND ".join([period, *(conditions[name] for name in bound)])
    return Selection(sql, bound | period_bound, has_dates=True)


def _select_period(db: Database, scope: Scope, filters: TransactionFilters) -> Condition:
    """Select the rows that the range stands for: those of its checkouts, of its new customers, or of its own days."""
    if sum(map(bool, (filters.checkout, filters.cohort, filters.reason))) > 1:
        raise Invalid("checkout, cohort and reason each use the dates in their own way. Give only one of them.")
    if filters.cohort:
        return select_cohort(db, scope, filters.cohort, filters.age)
    if filters.age is not None:
        raise Invalid("age is that of a cohort. Add cohort, or leave it out.")
    if filters.checkout:
        return select_checkouts(scope, filters.checkout)
    return _build_period_sql(scope, filters), {"reason": filters.reason}


def _build_period_sql(scope: Scope, filters: TransactionFilters) -> str:
    """Build the condition on days and currency, as coverage applies it for a reason, or else as lifecycle does."""
    in_currency = IN_CURRENCY if filters.currency else "1"
    if not filters.reason:
        return f"{scope.build_range_sql(TIME_BY_BASIS[filters.refund_basis])} AND {in_currency}"
    if filters.reason == "unreadable":
        raise Invalid("What could not be read has no rows. See the connector's failures instead.")
    if filters.reason not in REASON_MEANINGS:
        known = ", ".join(sorted(REASON_MEANINGS.keys() - {"unreadable"}))
        raise Invalid(f"The reason is unknown. Use one of: {known}.")
    return build_reason_filter_sql(filters.reason, scope, in_currency)


def name_customer(store: Store, client: Client, email: str) -> str:
    """Give the `email_sha` that this client's replies show for an email."""
    key = store.keyring.identity_key
    alias = CustomerAliases(key, client.name).hide(hash_email(key, email))
    if not alias or "@" not in email:
        raise Invalid("That is not an email. Give the buyer's whole address.")
    return alias


def select_sales_of_ad(ad_id: str, touch: str) -> Selection:
    sql = "JSONExtractString(source_payload, {source:String}, 'ad_id') = {ad:String}"
    return Selection(sql, {"source": f"{touch}_source", "ad": ad_id})


def read_page(db: Database, scope: Scope, selection: Selection, after: RowPosition | None, limit: int) -> pl.DataFrame:
    """Read a page of rows in the order of the ledger's key, so that each page costs the same."""
    condition = _build_condition_sql(scope, selection)
    bound = scope.parameters | selection.bound
    if after:
        condition += f" AND {_IS_AFTER}"
        connector, order_id, txn_id = after
        bound |= {"after_connector": connector, "after_order": order_id, "after_txn": txn_id}
    source = f"""
        FROM {ROWS} AND {condition}
        ORDER BY client, connector, length(order_id), order_id, txn_id LIMIT {limit:d}
    """
    rows = select_frame(db, WHOLE_ROW, source, **bound)
    return scope.aliases.hide_in_frame(rows)


def read_sorted_page(
    db: Database, scope: Scope, selection: Selection, sort: Sort, offset: int, limit: int
) -> pl.DataFrame:
    """Read a page of rows by time or amount. Undated rows come last."""
    order = f"ORDER BY {_SORTS[sort]}, connector, length(order_id), order_id, txn_id"
    bound = scope.parameters | selection.bound
    # The keys are found first, so that only one page of whole rows is read.
    keys = f"""
        SELECT connector, order_id, txn_id FROM {ROWS} AND {_build_condition_sql(scope, selection)}
        {order} LIMIT {limit:d} OFFSET {offset:d}
    """
    source = f"FROM {ROWS} AND (connector, order_id, txn_id) IN ({keys}) {order}"
    return scope.aliases.hide_in_frame(select_frame(db, WHOLE_ROW, source, **bound))


def _build_condition_sql(scope: Scope, selection: Selection) -> str:
    return selection.sql if selection.has_dates else f"{scope.build_range_sql()} AND {selection.sql}"


def list_rows_page(
    db: Database, scope: Scope, selection: Selection, after: RowPosition | None, limit: int
) -> list[ClassifiedRow]:
    return to_classified_rows(read_page(db, scope, selection, after, limit))


def read_all_pages(
    db: Database, scope: Scope, selection: Selection, sort: Sort | None = None
) -> Iterator[pl.DataFrame]:
    after = None
    for offset in count(0, _EXPORT_PAGE):
        if sort:
            rows = read_sorted_page(db, scope, selection, sort, offset, _EXPORT_PAGE)
        else:
            rows = read_page(db, scope, selection, after, _EXPORT_PAGE)
        yield rows
        if len(rows) < _EXPORT_PAGE:
            return
        after = rows["connector", "order_id", "txn_id"].row(-1)


def get_row_position(entry: ClassifiedRow) -> RowPosition:
    row, _ = entry
    return row.connector, row.order_id, row.txn_id


def serialize_row(entry: ClassifiedRow) -> dict[str, Any]:
    """Give the row's fields as replies spell them."""
    row, classification = entry
    fields = msgspec.structs.asdict(row) | msgspec.structs.asdict(classification)
    del fields["removed"]
    return fields | {
        **{name: quantize_for_display(fields[name], row.currency) for name in AMOUNTS if fields[name] is not None},
        "quantity": None if row.quantity is None else trim_zeros(row.quantity),
        "source_payload": msgspec.json.decode(row.source_payload, type=dict[str, Any]),
    }
