"""Reading a vendor's export by column, with its rules still written for one order at a time.

A brand sells a few baskets over and over. So the first order of each basket is read as usual, and its rows are the
template for the others, which differ only in fields such as their id, their time and their buyer.
"""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from app.connectors.base.contract import Accepted, AcceptedOrders, Outcome
from app.files import ParsedTable
from app.ledger.frames import FACTS, to_frame
from app.ledger.models import LedgerRow

LINE = "line"
FAULT = "fault"
"""Why a cell of the line could not be read. It is empty if all could."""
BASKET = "basket"
"""The same for two orders exactly if one can be the other's template."""
_FRAME_LINES = 50_000
_FRAME_CHARACTERS = 16 << 20
_NO_TEMPLATES = pl.DataFrame(schema={**FACTS, BASKET: pl.String})
_MAX_TEMPLATE_ROWS = 100_000

ReadOrders = Callable[[pl.Series], Iterator[list[Outcome]]]
"""Reads the orders at some positions one by one."""


def read_frames(sheet: ParsedTable, fields: Sequence[str], details: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """Read the lines as text, with a blank for a column that is absent. A bad cell among `details` is no fault."""
    for numbers, columns, faults in sheet.read_blocks(_FRAME_LINES, _FRAME_CHARACTERS):
        causes = {
            number: min((cause for field, cause in by_field.items() if field not in details), default="")
            for number, by_field in faults.items()
        }
        frame = pl.DataFrame({LINE: numbers, **columns}, {LINE: pl.Int64, **dict.fromkeys(columns, pl.String)})
        yield frame.select(
            LINE,
            pl.col(LINE).replace_strict(causes, default="", return_dtype=pl.String).alias(FAULT),
            *((pl.col(field).str.strip_chars() if field in columns else pl.lit("")).alias(field) for field in fields),
        )


def name_basket(cells: Sequence[str | pl.Expr]) -> pl.Expr:
    # As JSON, so that no text in a cell can pass for the boundary between two.
    return pl.struct(cells).struct.json_encode().alias(BASKET)


def hash_distinct(cells: pl.Series, hash_cell: Callable[[str], str | None]) -> pl.Series:
    distinct = cells.unique()
    return cells.replace_strict(distinct, pl.Series(list(map(hash_cell, distinct.to_list())), dtype=pl.String))


class Templates:
    """The rows of the baskets that one file has shown so far."""

    def __init__(self) -> None:
        self._rows = _NO_TEMPLATES

    def fill(self, orders: pl.DataFrame, is_usual: pl.Series, read: ReadOrders) -> Iterator[Outcome]:
        """Read many orders, as a frame where they are usual and one by one where they are not.

        `orders` has each order's `LINE`, its `BASKET`, and the fields of its rows that are its own.
        """
        usual = orders.with_row_index("position").filter(is_usual)
        self._add_baskets(usual, read)
        own_fields = [name for name in orders.columns if name in FACTS]
        filled = usual.join(self._rows.drop(own_fields), BASKET, maintain_order="left_right")
        if not filled.is_empty():
            yield AcceptedOrders(filled.select(*FACTS, LINE))
        positions = pl.int_range(len(orders), dtype=pl.UInt32, eager=True)
        for outcomes in read(positions.filter(~positions.is_in(filled["position"].implode()))):
            yield from outcomes

    def _add_baskets(self, orders: pl.DataFrame, read: ReadOrders) -> None:
        """Read the first order of each basket that has no template yet."""
        if len(self._rows) > _MAX_TEMPLATE_ROWS:
            self._rows = _NO_TEMPLATES
        firsts = orders.unique(BASKET, keep="first", maintain_order=True)
        firsts = firsts.join(self._rows.select(BASKET), BASKET, "anti", maintain_order="left")
        baskets = []
        rows: list[LedgerRow] = []
        for basket, outcomes in zip(firsts[BASKET], read(firsts["position"]), strict=True):
            # An order of several records needs merging, which a frame skips. A reversal has a time of its own.
            match outcomes:
                case [Accepted(version)] if not any(row.is_reversal for row in version):
                    baskets += [basket] * len(version)
                    rows += version
        added = to_frame(rows).with_columns(pl.Series(BASKET, baskets, pl.String))
        self._rows = pl.concat([self._rows, added])
