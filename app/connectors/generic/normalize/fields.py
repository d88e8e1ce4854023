"""The fields of the generic record."""

from app.files.columns import CellType
from app.files.profile import MONEY_FIELDS
from app.ledger.models import UTM_FIELDS

PRICE_FIELDS = ("amount", "unit_price", "quantity")
PRODUCT_FIELDS = ("product_id", "product_name")

DETAIL_FIELDS = ("tax", "shipping", "funnel", "affiliate", "coupon", "country", "card_brand", "billing_cycle")

FIELDS = (
    *("order_id", "txn_id", "customer_id", "email", "transaction_at"),
    *PRICE_FIELDS,
    *("type", "status", "currency", "updated_at", "legacy", "parent_txn_id"),
    *PRODUCT_FIELDS,
    *UTM_FIELDS,
    *("refunded", "refunded_at", "charged_back", "charged_back_at"),
    *DETAIL_FIELDS,
)
CLOCK_FIELDS = ("time_of_day", "time_zone")
FILE_FIELDS = (*FIELDS, "line_amount", "order_total", "line_refunded", "order_refunded", *CLOCK_FIELDS)
"""A file may also say whose an amount is, and may spread a time over several columns."""

_TIME_FIELDS = ("transaction_at", "updated_at", "refunded_at", "charged_back_at")


def get_cell_type(field: str) -> CellType:
    if field in (*MONEY_FIELDS, *PRICE_FIELDS):
        return CellType.NUMBER
    return CellType.TIME if field in _TIME_FIELDS else CellType.TEXT
