"""Shopify's admin orders export."""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from tempfile import TemporaryFile

import polars as pl

from app.connectors.base.contract import FileKind, IngestSource, Outcome
from app.connectors.base.templates import (
    BASKET,
    FAULT,
    LINE,
    Templates,
    hash_distinct,
    name_basket,
    read_frames,
)
from app.connectors.base.time_columns import parse_times
from app.connectors.shopify.files.orders import AGAIN, ExportedOrder, read_order
from app.errors import Invalid
from app.files import CellType, Column, ParsedTable
from app.files.partitions import Partitions
from app.ledger.identity import hash_email
from app.ledger.models import TimestampTrust

COLUMNS = (
    Column("name", ("Name",), required=True),
    # Not required, so that an export without it is still recognised, and never read as generic records.
    Column("id", ("Id",)),
    Column("email", ("Email",)),
    Column("phone", ("Phone",)),
    Column("created_at", ("Created at",), CellType.TIME),
    Column("cancelled_at", ("Cancelled at", "Canceled at"), CellType.TIME),
    Column("financial_status", ("Financial Status",), required=True),
    Column("currency", ("Currency",)),
    Column("total", ("Total",), CellType.NUMBER, required=True),
    Column("taxes", ("Taxes",), CellType.NUMBER),
    Column("shipping", ("Shipping",), CellType.NUMBER),
    Column("coupon", ("Discount Code",)),
    Column("country", ("Billing Country",)),
    Column("refunded_amount", ("Refunded Amount",), CellType.NUMBER),
    Column("outstanding_balance", ("Outstanding Balance",), CellType.NUMBER),
    Column("payment_method", ("Payment Method",)),
    Column("source", ("Source",)),
    Column("tags", ("Tags",)),
    Column("quantity", ("Lineitem quantity",), CellType.NUMBER, required=True),
    Column("price", ("Lineitem price",), CellType.NUMBER, required=True),
    Column("discount", ("Lineitem discount",), CellType.NUMBER),
    Column("sku", ("Lineitem sku",)),
    Column("product", ("Lineitem name",)),
)
_FIELDS = [column.field for column in COLUMNS]
_OF_EACH_ORDER = ("name", "id", "email", "phone", "created_at")
_DETAILS = ("taxes", "shipping")
_ID = r"^'?0*([1-9][0-9]{0,17})(?:[.,]0+)?$"
_PARTITION_LINES = 100_000
_ORDER_ID = pl.col("order_id")
# A spreadsheet saves six digits of a long number, and on a second save may spell the rest as zeros.
_IS_ZEROED = (_ORDER_ID >= 10**11) & (_ORDER_ID % 10**6 == 0)


def _read_export(source: IngestSource, sheet: ParsedTable) -> Iterator[Outcome]:
    # Under its name alone, an order would count again when it came by webhook or pull.
    if "id" not in sheet.mapping:
        raise Invalid(f"This Shopify export has no Id column, which ties an order to the store's own. {AGAIN}")
    with TemporaryFile() as file:
        partitions = Partitions(file, sheet.count // _PARTITION_LINES + 1)
        ids = []
        for frame in read_frames(sheet, _FIELDS, _DETAILS):
            lines = frame.with_columns(order_id=pl.col("id").str.extract(_ID).cast(pl.Int64))
            partitions.add(lines, "name")
            ids.append(lines.select("order_id", pl.col("name").hash()).drop_nulls())
        rounded = _find_rounded_ids(pl.concat(ids)) if ids else []
        templates = Templates()
        for lines in partitions:
            yield from _read_orders(source, templates, lines, rounded, sheet.currency)


def _find_rounded_ids(ids: pl.DataFrame) -> list[int]:
    """Find the ids that a spreadsheet has rounded.

    They are those that two orders share, and those that end in zeros if most do. One in a million does so by chance.
    """
    is_rounded = _ORDER_ID.is_duplicated() | (_IS_ZEROED & (_IS_ZEROED.mean() > 0.5))
    return ids.unique().filter(is_rounded)["order_id"].unique().to_list()


def _read_orders(
    source: IngestSource, templates: Templates, lines: pl.DataFrame, rounded: list[int], currency: str
) -> Iterator[Outcome]:
    """Read whole orders. Of those that differ only in their number, time and buyer, just one is priced."""
    shared = [field for field in _FIELDS if field not in _OF_EACH_ORDER]
    orders = (
        lines.with_columns(name_basket(shared), has_total=pl.col("total") != "")
        .with_row_index("position")
        .group_by("name", maintain_order=True)
        .agg(
            pl.col(LINE, "email", "created_at", "has_total").first(),
            pl.col(BASKET).str.join("\n"),
            "position",
            pl.col(FAULT).max(),
            order_id=_ORDER_ID.min(),
            has_one_id=_ORDER_ID.min() == _ORDER_ID.max(),
            totals=pl.col("has_total").sum(),
        )
    )
    has_true_id = pl.col("has_one_id") & ~_ORDER_ID.is_in(rounded)
    orders = orders.with_columns(pl.when(has_true_id).then(_ORDER_ID.cast(pl.String)).otherwise(pl.lit("")))
    times = parse_times(orders["created_at"], source.zone, source.client.zone)
    email_sha = hash_distinct(orders["email"], lambda email: hash_email(source.identity_key, email))
    own = orders.select(
        LINE,
        BASKET,
        "order_id",
        order_name="name",
        listed_at=times["at"],
        transaction_at=times["at"],
        customer_identity_sha=email_sha,
        email_sha=email_sha,
    )
    is_usual = pl.all_horizontal(
        _ORDER_ID != "",
        pl.col("name").str.contains(r"^[^@%\s]{1,255}$"),
        pl.col(FAULT) == "",
        pl.col("has_total") & (pl.col("totals") == 1),
        times["trust"] == TimestampTrust.EXACT,
        email_sha.is_not_null(),
    )

    def read(chosen: pl.Series) -> Iterator[list[Outcome]]:
        found = orders[chosen]
        cells = lines[_FIELDS][found["position"].explode()].iter_rows()
        for line, order_id, size, fault in found.select(LINE, "order_id", pl.col("position").list.len(), FAULT).rows():
            own_lines = [dict(filter(itemgetter(1), zip(_FIELDS, row, strict=True))) for row in islice(cells, size)]
            yield read_order(source, ExportedOrder(line, order_id, own_lines, fault), currency)

    yield from templates.fill(own, orders.select(is_usual.fill_null(False)).to_series(), read)


ORDERS_EXPORT = FileKind("a Shopify orders export", COLUMNS, _read_export)
