"""The filters on ledger rows, and the conditions that they stand for."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field

from app.errors import Invalid
from app.ledger.accounts import Client
from app.ledger.aliases import CustomerAliases
from app.ledger.identity import hash_email
from app.ledger.models import (
    DIMENSIONS,
    UTM_FIELDS,
    ClassificationMethod,
    TransactionClass,
)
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
from app.reports.coverage.reasons import REASON_MEANINGS, build_reason_filter_sql
from app.reports.lifecycle import GROUP_KEYS, TIME_BY_BASIS, RefundBasis
from app.reports.transactions.groups import Condition, select_checkouts, select_cohort
from app.store.clickhouse.client import Database
from app.store.store import Store

# A reversal that came before its sale, or under another order, does not hold the name.
_ORDERS_WITH_NAME = f"SELECT connector, order_id FROM {ROWS} AND {HAS_ORDER_NAME}"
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


def find_customer_alias(store: Store, client: Client, email: str) -> str:
    """Give the `email_sha` that this client's replies show for an email."""
    key = store.keyring.identity_key
    alias = CustomerAliases(key, client.name).hide(hash_email(key, email))
    if not alias or "@" not in email:
        raise Invalid("That is not an email. Give the buyer's whole address.")
    return alias


def select_sales_of_ad(ad_id: str, touch: str) -> Selection:
    sql = "JSONExtractString(source_payload, {source:String}, 'ad_id') = {ad:String}"
    return Selection(sql, {"source": f"{touch}_source", "ad": ad_id})
