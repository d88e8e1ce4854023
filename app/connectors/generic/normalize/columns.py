"""Many generic records at once, as a frame of ledger rows.

`RecordReader` parses each distinct price, product and set of terms once, and this puts the parts together by column.
An order with anything unusual in it is left for `RecordReader` to read line by line. A test holds the two to the same
rows.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import polars as pl

from app.connectors.base.contract import IngestSource
from app.connectors.base.fields import MAX_ID
from app.connectors.base.templates import hash_distinct
from app.connectors.base.time_columns import parse_times
from app.connectors.generic.normalize import values
from app.connectors.generic.normalize.fields import PRICE_FIELDS, PRODUCT_FIELDS
from app.connectors.generic.normalize.record import (
    RESERVED_PREFIXES,
    Purchase,
    RecordReader,
    parse_price,
    parse_product,
)
from app.connectors.generic.normalize.reversals import NOT_REVERSED
from app.errors import Invalid
from app.files.formats.headers_and_totals import SUBTOTAL
from app.ledger.frames import FACTS, IS_REVERSAL, count_earlier, to_frame
from app.ledger.identity import hash_customer_id, hash_email
from app.ledger.merging.derived_ids import DERIVED_PREFIX

T = TypeVar("T")

_STORED_IDS = ("order_id", "txn_id", "parent_txn_id")
_BUYER_IDS = ("customer_id", "email")
_TIMES = ("transaction_at", "updated_at")
_OF_EACH_LINE = (*_STORED_IDS, *_BUYER_IDS, *_TIMES)
"""The fields that seldom repeat."""
_IN_PAYLOAD = ("order_id", "parent_txn_id", *_TIMES)


class ColumnReader:
    def __init__(self, source: IngestSource, fields: Sequence[str], reader: RecordReader) -> None:
        self._source = source
        self._fields = fields
        self._reader = reader

    def read(self, lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """Read lines of whole orders, in the file's order. Return a row for each line, and whether it can be used.

        A row can be used if its whole order needs no merging: each line is one row, of a record of its own.
        """
        blanks = {field: pl.lit("") for field in _OF_EACH_LINE if field not in self._fields}
        lines = lines.with_columns(**blanks)
        prices = self._read_prices(lines)
        products = self._read_products(lines)
        rows = self._read_terms(lines.with_columns(is_negative=prices["is_negative"]))
        sold, updated = (parse_times(lines[field], self._source.zone, self._source.client.zone) for field in _TIMES)

        rows = rows.with_columns(
            *products.drop("json"),
            order_id=lines["order_id"],
            parent_txn_id=lines["parent_txn_id"].replace("", None),
            transaction_at=sold["at"],
            transaction_timestamp_source=pl.when(sold["at"].is_not_null()).then(pl.lit("transaction_at")),
            transaction_timestamp_trust=sold["trust"],
            source_updated_at=updated["at"],
            net_value=pl.when(IS_REVERSAL).then(-pl.lit(prices["amount"]).abs()).otherwise(prices["amount"]),
            quantity=prices["quantity"],
            source_payload=pl.concat_str(
                _write_payload_start(lines), "json", products["json"], prices["json"], pl.lit("}")
            ),
            own_id=lines["txn_id"].replace("", None),
            spelt_time=sold["spelt"].fill_null(""),
            **self._identify(lines),
        )
        rows = _assign_ids(rows)

        is_usable = rows["source_payload"].is_not_null() & lines.select(_has_plain_ids()).to_series()
        for field, times in zip(_TIMES, (sold, updated), strict=True):
            is_usable &= times["at"].is_not_null() | (lines[field] == "")
        return rows[FACTS.names()], _require_whole_orders(rows, is_usable)

    def _read_prices(self, lines: pl.DataFrame) -> pl.DataFrame:
        parts, numbers = _parse_distinct(lines, self._select(PRICE_FIELDS), partial(_parse_cells, parse_price))
        schema = {"amount": FACTS["net_value"], "quantity": FACTS["quantity"], "is_negative": pl.Boolean}
        return _build_columns(parts, {**schema, "json": pl.String})[numbers]

    def _read_products(self, lines: pl.DataFrame) -> pl.DataFrame:
        parts, numbers = _parse_distinct(lines, self._select(PRODUCT_FIELDS), partial(_parse_cells, parse_product))
        products = _build_columns(parts, dict.fromkeys(("id", "name", "json"), pl.String))
        return products.rename({"id": "product_id", "name": "product_name"})[numbers]

    def _read_terms(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Build a row from each line's type, status, currency and such. Its `json` is null if it cannot be used."""
        names = [field for field in self._fields if field not in (*_OF_EACH_LINE, *PRICE_FIELDS, *PRODUCT_FIELDS)]
        purchases, numbers = _parse_distinct(lines, [*names, "is_negative"], self._parse_terms)
        rows = to_frame([purchase.row if purchase else self._reader.blank for purchase in purchases])
        members = pl.Series([purchase and purchase.json for purchase in purchases], dtype=pl.String)
        return rows.with_columns(json=members)[numbers]

    def _parse_terms(self, cells: dict[str, Any]) -> Purchase | None:
        is_negative = bool(cells.pop("is_negative"))
        purchase = _parse_cells(partial(self._reader.read_terms, is_negative), cells)
        return purchase if purchase and purchase.reversed is NOT_REVERSED and not purchase.row.is_legacy else None

    def _identify(self, lines: pl.DataFrame) -> dict[str, pl.Expr]:
        by_id = pl.lit(hash_distinct(lines["customer_id"], partial(hash_customer_id, self._source.identity_key)))
        by_email = pl.lit(hash_distinct(lines["email"], partial(hash_email, self._source.identity_key)))
        source = (
            pl.when(by_id.is_not_null()).then(pl.lit("customer_id")).when(by_email.is_not_null()).then(pl.lit("email"))
        )
        return {
            "customer_identity_sha": pl.coalesce(by_id, by_email),
            "customer_identity_source": source,
            "email_sha": by_email,
        }

    def _select(self, wanted: Sequence[str]) -> list[str]:
        return [field for field in self._fields if field in wanted]


def _parse_distinct(
    lines: pl.DataFrame, names: Sequence[str], parse: Callable[[dict[str, Any]], T]
) -> tuple[list[T], pl.Series]:
    """Parse each distinct set of values of some columns. Return the results, and the number of each line's."""
    if not names:
        return [parse({})], pl.zeros(len(lines), pl.UInt32, eager=True)
    distinct = lines[names].unique()
    numbered = lines[names].join(distinct.with_row_index(), names, "left", nulls_equal=True, maintain_order="left")
    return list(map(parse, distinct.iter_rows(named=True))), numbered["index"]


def _parse_cells(parse: Callable[[values.Fields], T], cells: dict[str, Any]) -> T | None:
    with suppress(Invalid):
        return parse(values.name_cells(list(cells), list(cells.values())))
    return None


def _build_columns(parts: Sequence[object], schema: dict[str, Any]) -> pl.DataFrame:
    """Build a column from each of some attributes. A part that could not be parsed gives nulls."""
    return pl.DataFrame({name: [getattr(part, name, None) for part in parts] for name in schema}, schema)


def _write_payload_start(lines: pl.DataFrame) -> pl.Series:
    """Write each line's own fields as the start of a JSON object. Plain ids and times need no escaping."""
    members = [
        pl.when(pl.col(field) != "").then(pl.concat_str(pl.lit(f'"{field}":"'), field, pl.lit('"')))
        for field in _IN_PAYLOAD
    ]
    return lines.select("{" + pl.concat_str(members, separator=",", ignore_nulls=True)).to_series()


def _assign_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each row its source's id, or else one derived from its type, time, product and place in its order."""
    kind = pl.col("transaction_type")
    own_id = pl.col("own_id")
    product = pl.coalesce("product_id", "product_name", pl.lit(""))
    rows = rows.with_columns(
        stem=pl.concat_str(DERIVED_PREFIX + kind, "spelt_time", product, pl.lit(""), separator=":")
    )
    derived_id = pl.col("stem") + (count_earlier(rows, "order_id", "stem") + 1).cast(pl.String)
    rows = rows.with_columns(line_id=pl.coalesce(own_id, derived_id))
    rows = rows.with_columns(txn_id=pl.when(IS_REVERSAL).then(kind + ":" + pl.col("line_id")).otherwise("line_id"))
    # Some systems give a refund its sale's id. That links them within the order only.
    names_sale = IS_REVERSAL & own_id.is_not_null() & pl.col("parent_txn_id").is_null()
    return rows.with_columns(
        record_id=pl.when(own_id.is_null()).then("line_id").otherwise("txn:" + pl.col("txn_id")),
        line_position=pl.when(own_id.is_null()).then(count_earlier(rows, "order_id")).otherwise(0),
        parent_order_id=pl.when(names_sale).then("order_id"),
        parent_txn_id=pl.when(names_sale).then(own_id).otherwise("parent_txn_id"),
    )


def _has_plain_ids() -> pl.Expr:
    """Tell which lines have ids that are kept as they are written."""
    order_id = pl.col("order_id")
    oddities = [
        order_id == "",
        order_id.str.contains(f"(?i)^(?:{values.TOTAL_LABEL.pattern}|{SUBTOTAL.pattern})$"),
        pl.col("txn_id").str.contains(f"^(?:{'|'.join(RESERVED_PREFIXES)})"),
        pl.col(*_STORED_IDS).str.contains(r'[@%"\\]'),
        pl.col(*_STORED_IDS, *_BUYER_IDS).str.contains(rf"[\x00-\x1f]|^{values.ROUNDED_ID.pattern}$"),
        pl.col(*_STORED_IDS, *_BUYER_IDS).str.len_bytes() > MAX_ID,
    ]
    return ~pl.any_horizontal(oddities)


def _require_whole_orders(rows: pl.DataFrame, is_usable: pl.Series) -> pl.Series:
    """Mark as unusable every line of an order that has an unusable line, repeats an id, or has ids on only some."""
    with_ids = rows.select("order_id", "record_id").filter(rows["own_id"].is_not_null())
    without_ids = rows["order_id"].filter(rows["own_id"].is_null())
    is_odd = with_ids.is_duplicated() | with_ids["order_id"].is_in(without_ids.implode())
    odd_orders = pl.concat([rows["order_id"].filter(~is_usable), with_ids["order_id"].filter(is_odd)])
    return ~rows["order_id"].is_in(odd_orders.implode())
