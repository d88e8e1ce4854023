"""The columns of each report's tables. The command line and the dashboard both render these.

A row is a mapping with the fields of the API's reply, so it may come from JSON or from a model.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from app.ledger.models import TransactionClass

Row = Mapping[str, Any]


class Format(Enum):
    TEXT = auto()
    TERM = auto()
    """One of the API's own words, such as `missing_identity`."""
    DAY = auto()
    TIME = auto()
    COUNT = auto()
    MONEY = auto()
    DIFFERENCE = auto()
    """Money that is always written with its sign."""
    RATE = auto()
    ROAS = auto()

    @property
    def is_number(self) -> bool:
        return self not in (Format.TEXT, Format.TERM, Format.DAY, Format.TIME)


@dataclass(frozen=True)
class TableColumn:
    title: str
    field: str
    format: Format = Format.TEXT
    fallback: str | None = None
    """The field to show where `field` is null."""
    note: str | None = None
    """The field that explains the value."""
    blank: str = ""
    """What to show for a null that is not a number."""

    def get_value(self, row: Row) -> Any:
        value = row.get(self.field)
        return row.get(self.fallback) if value is None and self.fallback else value


class RevenueClass(NamedTuple):
    """One line of the lifecycle report, with the names of its two measures."""

    title: str
    count_measure: str
    amount_measure: str
    classes: tuple[TransactionClass, ...]


INITIAL = RevenueClass(
    "Initial sales",
    "initial_sales",
    "initial_revenue",
    (TransactionClass.INITIAL_SALE, TransactionClass.INITIAL_COMPONENT),
)
UPSELLS = RevenueClass("Upsells", "upsells", "upsell_revenue", (TransactionClass.UPSELL,))
UNCLASSIFIED = RevenueClass("Unclassified", "unknown", "unknown_revenue", (TransactionClass.UNKNOWN,))
REVENUE_CLASSES = (
    INITIAL,
    UPSELLS,
    RevenueClass("Rebills", "rebills", "rebill_revenue", (TransactionClass.REBILL,)),
    UNCLASSIFIED,
    RevenueClass("Refunds", "refunded_orders", "refund_amount", (TransactionClass.REFUND,)),
    RevenueClass("Chargebacks", "charged_back_orders", "chargeback_amount", (TransactionClass.CHARGEBACK,)),
)

CONNECTOR = TableColumn("Connector", "connector")
_ORDER = TableColumn("Order", "order_name", fallback="order_id")
_DAY = TableColumn("Day", "day", Format.DAY, blank="Undated")
_TIME = TableColumn("Time", "transaction_at", Format.TIME, blank="Undated")
_CLASS = TableColumn("Class", "excluded_as", Format.TERM, fallback="transaction_class")
_ROWS = TableColumn("Rows", "rows", Format.COUNT)
_NET_VALUE = TableColumn("Amount", "net_value", Format.MONEY)
_DIFFERENCE = TableColumn("Difference", "difference", Format.DIFFERENCE)
_VENDOR_TOTAL = TableColumn("Order totals", "vendor_total", Format.MONEY)
_LEDGER = TableColumn("Ledger", "ledger", Format.MONEY)
_UNEXPLAINED = TableColumn("Unexplained", "remainder", Format.MONEY)

REVENUE = (
    *(TableColumn(line.title, line.amount_measure, Format.MONEY) for line in REVENUE_CLASSES),
    TableColumn("Net", "net_revenue", Format.MONEY),
)
COVERAGE = (
    TableColumn("Reason", "reason", Format.TERM, note="meaning"),
    _ROWS,
    TableColumn("Amount", "amount", Format.MONEY),
)
LEDGER_ROWS = (
    _ORDER,
    _TIME,
    _CLASS,
    TableColumn("Product", "product_name", fallback="product_id"),
    CONNECTOR,
    _NET_VALUE,
)
HELD_ROWS = (_TIME, _ORDER, TableColumn("Transaction", "txn_id"), _CLASS, _NET_VALUE)
HEALTH = (
    CONNECTOR,
    TableColumn("State", "status", Format.TERM),
    TableColumn("Used for", "role", Format.TERM, fallback="label"),
    TableColumn("Last webhook", "last_webhook_at", Format.TIME, blank="Never"),
    TableColumn("Last pull", "last_pull_at", Format.TIME, blank="Never"),
    TableColumn("Waiting", "pending", Format.COUNT),
    TableColumn("Failed", "failed", Format.COUNT),
    TableColumn("Refused", "refused", Format.COUNT),
)

ACQUISITION = (
    TableColumn("Spend", "spend", Format.MONEY),
    TableColumn("Platform revenue", "total_revenue", Format.MONEY),
    TableColumn("Platform ROAS", "total_roas", Format.ROAS),
    TableColumn("Attributed revenue", "crm_revenue", Format.MONEY),
    TableColumn("Attributed ROAS", "crm_roas", Format.ROAS),
    TableColumn("Attributed purchases", "crm_purchases", Format.COUNT),
)
LEDGER_REVENUE = (
    TableColumn("Ledger initial", "commerce_initial_revenue", Format.MONEY),
    TableColumn("Ledger upsell", "commerce_upsell_revenue", Format.MONEY),
    TableColumn("Ledger ROAS", "commerce_roas", Format.ROAS),
)
ATTRIBUTION = (TableColumn("Purchases", "purchases", Format.COUNT), TableColumn("Revenue", "revenue", Format.MONEY))
OFFERS = (
    TableColumn("Offer views", "offer_views", Format.COUNT),
    TableColumn("Accepted", "accepted_offers", Format.COUNT),
    TableColumn("Offer conversion rate", "offer_conversion_rate", Format.RATE),
)

FUNNELS = (
    TableColumn("Checkouts", "checkouts", Format.COUNT),
    TableColumn("Take rate", "take_rate", Format.RATE),
    TableColumn("Before upsells", "aov_initial", Format.MONEY),
    TableColumn("With upsells", "aov", Format.MONEY),
    TableColumn("After reversals", "aov_net", Format.MONEY),
    TableColumn("Refunded", "refund_share", Format.RATE),
    TableColumn("Charged back", "chargeback_share", Format.RATE),
)
UPSELL_PATHS = (
    TableColumn("Front-end product", "product_name", fallback="product", blank="(unknown)"),
    TableColumn("Upsell", "upsell_product_name", fallback="upsell_product", blank="(unknown)"),
    TableColumn("Step", "step", Format.COUNT),
    TableColumn("Checkouts", "checkouts", Format.COUNT),
    TableColumn("Share", "share", Format.RATE),
    TableColumn("Revenue", "revenue", Format.MONEY),
    TableColumn("Reversals", "reversals", Format.MONEY),
)
COHORT_COSTS = (
    TableColumn("Ad spend", "spend", Format.MONEY),
    TableColumn("Cost each", "cac", Format.MONEY),
    TableColumn("Payback", "payback_days", Format.COUNT),
)
DISPUTES = (
    TableColumn("Orders", "unique_orders", Format.COUNT),
    TableColumn("Disputes", "disputes", Format.COUNT),
    TableColumn("Rate", "dispute_rate", Format.RATE),
)
RISK = (
    TableColumn("Month", "month", Format.DAY, blank="Undated"),
    TableColumn("Card brand", "card_brand", blank="(unknown)"),
    *DISPUTES,
)

BALANCE = (
    _VENDOR_TOTAL,
    TableColumn("Excluded", "excluded_total", Format.MONEY),
    TableColumn("Other days", "other_days", Format.MONEY),
    _LEDGER,
    _UNEXPLAINED,
)
BALANCE_BY_DAY = (_DAY, CONNECTOR, *BALANCE)
UNBALANCED_ORDERS = (
    _ORDER,
    _DAY,
    CONNECTOR,
    _VENDOR_TOTAL,
    TableColumn("Its rows", "rows_total", Format.MONEY),
    _UNEXPLAINED,
)
VENDOR_SUMMARY = (
    TableColumn("Day", "day", Format.DAY, note="explanation"),
    TableColumn("Vendor's net", "vendor", Format.MONEY),
    _LEDGER,
    TableColumn("Difference", "difference", Format.MONEY),
)
OVERLAP = (
    CONNECTOR,
    TableColumn("Copy", "order_id"),
    TableColumn("Original's connector", "original_connector"),
    TableColumn("Original", "original_order_id"),
    TableColumn("Matched by", "matched_by", Format.TERM),
    TableColumn("Ordered", "ordered_at", Format.TIME, blank="Undated"),
    TableColumn("Amount", "amount", Format.MONEY),
)

CHANGES_BY_CLASS = (
    TableColumn("Class", "title"),
    TableColumn("Then", "then", Format.MONEY),
    TableColumn("Now", "now", Format.MONEY),
    _DIFFERENCE,
)
CHANGES_BY_CAUSE = (TableColumn("Cause", "cause", Format.TERM, note="meaning"), _ROWS, _DIFFERENCE)
CHANGED_ROWS = (
    _ORDER,
    CONNECTOR,
    TableColumn("What happened", "cause", Format.TERM, note="explanation"),
    TableColumn("When", "changed_at", Format.TIME),
    _DIFFERENCE,
)


def list_unbalanced_orders(days: Iterable[Row]) -> list[Row]:
    """List the rows of `UNBALANCED_ORDERS`, from the reconciliation report's days."""
    return [{**order, "day": day["day"], "connector": day["connector"]} for day in days for order in day["orders"]]


def list_summary_days(summary: Row) -> list[Row]:
    """List the rows of `VENDOR_SUMMARY`. Only a day that disagrees has an explanation."""
    return [
        {**comparison, "day": day["day"], "explanation": None if day["agrees"] else day["explanation"]}
        for day in summary["days"]
        for comparison in day["figures"]
        if comparison["figure"] == "net"
    ]


def list_class_changes(totals: Row) -> list[Row]:
    """List the rows of `CHANGES_BY_CLASS`: one for each of `REVENUE_CLASSES`, and then net revenue."""
    lines = [*((line.title, line.amount_measure) for line in REVENUE_CLASSES), ("Net revenue", "net_revenue")]
    return [{"title": title} | {when: totals[when][measure] for when in totals} for title, measure in lines]
