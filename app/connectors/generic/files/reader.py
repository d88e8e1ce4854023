"""A file of generic records, regrouped on disk so that each order and each customer is met once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from tempfile import TemporaryFile
from typing import NamedTuple

import polars as pl
from babel.numbers import is_currency
from msgspec.structs import replace

from app.connectors.base.contract import AcceptedOrders, IngestSource, Outcome, Rejected
from app.connectors.generic.files.checks import FileTotal, RepeatTally, WordTally
from app.connectors.generic.files.frames import (
    CAUSE,
    LINE,
    UNKNOWN_COLUMN,
    UNKNOWN_WORD,
    VALUE,
    is_negative,
    list_fields,
    read_frames,
    to_decimal,
)
from app.connectors.generic.normalize.columns import ColumnReader
from app.connectors.generic.normalize.fields import PRODUCT_FIELDS
from app.connectors.generic.normalize.record import RecordReader
from app.errors import Invalid
from app.files import ParsedTable
from app.files.partitions import Partitions
from app.files.profile import REVERSAL_TYPES, SKIP, Profile
from app.ledger.identity import PLACEHOLDERS
from app.messages import Option, compose

_CUSTOMER = "_customer"

_A_TOTAL = "This line has no time or customer, and holds the sum of the others. If it is their total, delete it."
_BOTH_SIGNS = compose(
    "Nothing was written. The chargebacks have both signs, so some seem to give back the money of a dispute that was "
    "won. Leave out both lines of each such dispute with a rule on its id, such as ",
    Option("rule", "Source=du_123:skip"),
    ", before any other rule.",
)


class _Readers(NamedTuple):
    fields: Sequence[str]
    of_lines: RecordReader
    of_columns: ColumnReader


class Chunk:
    """The lines of some whole customers. Each order's lines are in the file's order."""

    def __init__(self, frame: pl.DataFrame, readers: _Readers) -> None:
        self._frame = frame
        self._readers = readers

    def __len__(self) -> int:
        return len(self._frame)

    def read(self) -> list[Outcome]:
        rows, is_usable = self._readers.of_columns.read(self._frame)
        plain = AcceptedOrders(rows.with_columns(line=self._frame[LINE]).filter(is_usable))
        return [plain, *self._read_lines(self._frame.filter(~is_usable))]

    def read_lazily(self) -> Iterator[Outcome]:
        """Read one order at a time, for a caller that may need only the first few."""
        return self._read_lines(self._frame)

    def keep_sales(self) -> "Chunk":
        """Keep only the lines that are not refunds or chargebacks."""
        is_sale = ~is_negative(self._readers.fields)
        if "type" in self._readers.fields:
            is_sale = pl.when(pl.col("type") == "").then(is_sale).otherwise(~pl.col("type").is_in(REVERSAL_TYPES))
        return Chunk(self._frame.filter(is_sale), self._readers)

    def _read_lines(self, frame: pl.DataFrame) -> Iterator[Outcome]:
        ordered = frame.select(pl.col(LINE).first().over("_order").alias("_first"), LINE, CAUSE, *self._readers.fields)
        for _, order in groupby(ordered.sort("_first", LINE).iter_rows(), itemgetter(0)):
            lines = list(order)
            outcomes = self._readers.of_lines.read_order((line[1], line[3:]) for line in lines)
            yield from _explain(outcomes, {line[1]: line[2] for line in lines if line[2]})


class Records:
    """All the records of a file. It holds one chunk in memory at a time."""

    def __init__(self, sheet: ParsedTable, readers: _Readers, customers: Partitions) -> None:
        self.broken = [Rejected(cause, number) for number, cause in sheet.broken]
        """Lines that belong to no order."""
        self.times: list[str] = []
        """The earliest and the latest time of each part of the file, in ISO 8601."""
        self.currencies: set[str] = set()
        self._sheet = sheet
        self._readers = readers
        self._customers = customers

    @property
    def lines(self) -> int:
        return len(self.broken) + self._customers.rows

    @property
    def skipped(self) -> int:
        return self._sheet.skipped + self._sheet.count - self.lines

    def read_chunks(self) -> Iterator[Chunk]:
        """Read the chunks, which are the same each time that a file is read."""
        return (Chunk(frame, self._readers) for frame in self._customers)


@contextmanager
def read_records(
    source: IngestSource, sheet: ParsedTable, profile: Profile, chunk_lines: int, *, legacy: bool
) -> Iterator[Records]:
    """Read a whole sheet by its profile. Raises `Invalid` if its total would be a guess."""
    fields = list_fields(profile)
    count = sheet.count // chunk_lines + 1
    with TemporaryFile() as customer_file:
        customers = Partitions(customer_file, count)
        reader = RecordReader(source, fields, currency=sheet.currency, legacy=legacy)
        records = Records(sheet, _Readers(fields, reader, ColumnReader(source, fields, reader)), customers)
        with TemporaryFile() as order_file:
            orders = Partitions(order_file, count)
            total_line, is_labelled = _split_by_order(sheet, profile, orders) or (0, False)
            if is_labelled:
                records.broken.append(Rejected(_A_TOTAL, total_line))
            repeats = RepeatTally(profile, bool(sheet.unused))
            for frame in orders:
                lines = _fill_order_fields(frame.filter(pl.col(LINE) != total_line), fields)
                repeats.add(lines)
                records.times += _find_first_and_last(lines)
                codes = lines["currency"].str.to_uppercase().unique() if "currency" in fields else [""]
                records.currencies |= {code or sheet.currency for code in codes if not code or is_currency(code)}
                customers.add(_settle_orders(lines, profile, fields), _CUSTOMER)
        repeats.check()
        yield records


def _split_by_order(sheet: ParsedTable, profile: Profile, orders: Partitions) -> tuple[int, bool] | None:
    """Put the lines that are not skipped into `orders`, and return what `FileTotal` finds."""
    fields = list_fields(profile)
    words = WordTally(profile, sheet.currency)
    total = FileTotal(fields)
    signs: set[bool] = set()
    for frame in read_frames(sheet, profile):
        total.add(frame)
        kept = frame.filter(pl.col("type") != SKIP) if "type" in fields else frame
        words.add(kept)
        if "type" in fields:
            chargebacks = kept.filter((pl.col("type") == "chargeback") & (pl.col(VALUE) != 0))
            signs |= set(chargebacks.select(is_negative(fields)).to_series())
        # Lines without an order id are all rejected. Each stands alone, so that they cannot fill one partition.
        key = pl.when(pl.col("order_id") == "").then(pl.format(" {}", LINE)).otherwise("order_id")
        orders.add(kept.drop(UNKNOWN_COLUMN, UNKNOWN_WORD).with_columns(key.alias("_order")), "_order")
    words.check()
    if len(signs) > 1:
        raise Invalid(_BOTH_SIGNS)
    return total.find()


def _find_first_and_last(lines: pl.DataFrame) -> list[str]:
    if "transaction_at" not in lines.columns:
        return []
    times = lines["transaction_at"].filter(lines["transaction_at"].str.contains(r"^\d"))
    return [str(times.min()), str(times.max())] if len(times) else []


def _fill_order_fields(lines: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """Give a purchase's later lines its status and currency, which many exports write on its first line alone."""
    filled = [field for field in ("status", "currency") if field in fields and (lines[field] == "").any()]
    if not filled:
        return lines

    def get_earlier(field: str) -> pl.Expr:
        return pl.col(field).replace("", None).forward_fill().shift().over("_order")

    # A line with another time, type or id is another payment, and so is one that gives money back.
    telling = [field for field in ("transaction_at", "type", "txn_id") if field in fields]
    is_same = [(pl.col(field) == "") | (pl.col(field) == get_earlier(field)) for field in telling]
    continues = pl.all_horizontal(~is_negative(fields), *is_same)
    return lines.with_columns(
        pl.when(continues & (pl.col(field) == "")).then(get_earlier(field).fill_null("")).otherwise(field).alias(field)
        for field in filled
    )


def _settle_orders(lines: pl.DataFrame, profile: Profile, fields: Sequence[str]) -> pl.DataFrame:
    """Count each order's total and refund once, and name its customer. `lines` are whole orders."""
    if "order_refunded" in fields:
        lines = _keep_one_refund(lines, fields)
    if "order_total" in profile.columns:
        lines = _keep_one_total(lines, fields)
    names = [pl.col(field).str.to_lowercase() for field in ("customer_id", "email") if field in fields]
    customer = pl.coalesce(*(pl.when(~name.is_in(PLACEHOLDERS)).then(name) for name in names), "_order")
    return lines.with_columns(customer.first().over("_order").alias(_CUSTOMER))


def _keep_one_refund(lines: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """Leave an order's refund on its first line alone."""
    refunded = pl.col("order_refunded")
    stated = refunded.filter(refunded != "").first().over("_order").fill_null("")
    once = pl.when(pl.col("_order").is_first_distinct()).then(stated).otherwise(pl.lit(""))
    changes = [once.alias("order_refunded")]
    if "status" in fields:
        # The amount already tells of the refund, which each line's status would count again.
        is_told = (pl.col("status") == "refunded") & to_decimal(stated).ne(0).fill_null(False)
        changes.append(pl.when(is_told).then(pl.lit("paid")).otherwise("status").alias("status"))
    return lines.with_columns(changes)


def _keep_one_total(lines: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """Fold the lines that repeat an order's total, or leave it blank, into the first. That is of no one product."""
    key = pl.struct("_order", *(field for field in ("amount", "type", "status") if field in fields))
    first_of_order = pl.col(LINE).first().over("_order")
    kept_line = pl.when(pl.col("amount") == "").then(first_of_order).otherwise(pl.col(LINE).first().over(key))
    lines = lines.with_columns(kept_line.alias("_kept"))
    of_one_product = [field for field in (*PRODUCT_FIELDS, "quantity", "unit_price") if field in fields]
    is_folded = pl.col("_kept").is_duplicated()
    blanked = [pl.when(is_folded).then(pl.lit("")).otherwise(field).alias(field) for field in of_one_product]
    return lines.with_columns(blanked).filter(pl.col(LINE) == pl.col("_kept")).drop("_kept")


def _explain(outcomes: list[Outcome], causes: dict[int, str]) -> list[Outcome]:
    """Give each rejected line the sheet's cause, since the sheet knows better why a cell could not be read."""
    if not causes:
        return outcomes
    return [
        replace(outcome, cause=causes.get(outcome.line, outcome.cause)) if type(outcome) is Rejected else outcome
        for outcome in outcomes
    ]
