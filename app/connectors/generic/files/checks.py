"""The checks that stop a file whose lines can be read, but whose total would be a guess."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from app.connectors.generic.files.frames import (
    CAUSE,
    LINE,
    UNKNOWN_COLUMN,
    UNKNOWN_WORD,
    VALUE,
    is_negative,
    list_fields,
)
from app.errors import Invalid, UnknownWord, UnknownWords
from app.files.columns import build_map_option, fold_header
from app.files.profile import Profile, describe_terms, normalize_word
from app.ledger.identity import redact_emails
from app.ledger.money import ZERO, quantize_for_display
from app.messages import Option, compose, join_parts

_MAX_WORDS = 30
_MAX_WORD_CHARS = 100
_OF_A_LINE = re.compile(r"^amount$|line|item|^(unit)?price")
_CENT = 0.01


class WordTally:
    """Counts the lines and the money of each status or type word that is not known."""

    def __init__(self, profile: Profile, currency: str) -> None:
        self._profile = profile
        self._currency = currency
        self._words: dict[tuple[str, str], UnknownWord] = {}
        self._has_more = False

    def add(self, frame: pl.DataFrame) -> None:
        # A damaged line may have its cells in the wrong columns. It fails alone, and its words are nobody's.
        lines = frame.filter(pl.col(UNKNOWN_WORD).is_not_null() & pl.col(CAUSE).is_null())
        currency = pl.col("currency").str.to_uppercase() if "currency" in frame.columns else pl.lit("")
        groups = lines.group_by(UNKNOWN_COLUMN, UNKNOWN_WORD, currency.alias("currency"), maintain_order=True)
        for column, word, code, count, amount in groups.agg(pl.len(), pl.col(VALUE).sum()).iter_rows():
            key = column, normalize_word(word)
            if key not in self._words and len(self._words) == _MAX_WORDS:
                self._has_more = True
                continue
            tally = self._words.setdefault(key, self._start(column, word))
            code = code if re.fullmatch("[A-Z]{3}", code) else self._currency
            tally.lines += count
            tally.amounts[code] = tally.amounts.get(code, ZERO) + amount

    def check(self) -> None:
        """Raise if any word was not known."""
        words = list(self._words.values())
        if not words:
            return
        for word in words:
            word.amounts = {code: quantize_for_display(amount, code) for code, amount in word.amounts.items()}
        listed = "".join(f"\n  {_describe(word)}" for word in words)
        more = "\n  and others. If the column holds neither statuses nor types, rename it." if self._has_more else ""
        example = Option("rule", f"{words[0].column}={words[0].word}:RESULT")
        raise UnknownWords(
            compose(
                f"Nothing was written. The file has words that do not say whether money moved:{listed}{more}\n"
                "Say what each means with a rule such as ",
                example,
                ". A status is paid, pending, declined, voided, "
                "test, refunded or charged_back. A type is sale, upsell, rebill, refund or chargeback. "
                "Use skip for lines that are not sales.",
            ),
            words,
        )

    def _start(self, column: str, word: str) -> UnknownWord:
        is_type = any(term.column == column for term in self._profile.columns.get("type", ()))
        return UnknownWord(column, redact_emails(word)[:_MAX_WORD_CHARS], "type" if is_type else "status")


@dataclass
class RepeatTally:
    """Looks for an order's total, or its refund, on each of its lines, where it would count several times."""

    profile: Profile
    has_unused_columns: bool
    _purchases: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, None] = field(default_factory=dict)
    _repeated_refund: str | None = None

    def add(self, orders: pl.DataFrame) -> None:
        """Add a frame of whole orders."""
        orders = orders.filter(pl.col("order_id") != "")
        if "amount" in self.profile.columns:
            self._add_amounts(orders)
        if "refunded" in self.profile.columns and "order_total" not in self.profile.columns:
            self._add_refunds(orders)

    def check(self) -> None:
        """Raise if nearly every purchase of several lines has one amount on them all, or any has one refund."""
        repeated = self._purchases["repeated"] + self._purchases["proven"]
        if repeated and self._has_evidence() and repeated >= 9 * self._purchases["varied"]:
            raise self._ask("amount", "order_total", "line_amount", next(iter(self._examples)))
        if self._repeated_refund:
            raise self._ask("refunded", "order_refunded", "line_refunded", self._repeated_refund)

    def _add_amounts(self, orders: pl.DataFrame) -> None:
        fields = list_fields(self.profile)
        keys = ["order_id", *(name for name in ("type", "status", "transaction_at") if name in fields)]
        lines = orders.filter(pl.col("amount") != "").with_columns(is_negative(fields).alias("_is_negative"))
        if "txn_id" in fields:
            lines = lines.filter((pl.col("txn_id") == "") | pl.struct(*keys, "txn_id").is_last_distinct())
        amount = _to_float("amount")
        price = (
            _to_float("unit_price") * _to_float("quantity") if {"unit_price", "quantity"} <= {*fields} else amount * 0
        )
        is_own = (price != 0) & ((price - amount).abs() < _CENT)
        is_sum = (price.sum() != 0) & ((price.sum() - amount.first()).abs() < _CENT)
        verdict = (
            pl.when((pl.col("amount").n_unique() > 1) | is_own.all())
            .then(pl.lit("varied"))
            .when(is_sum)
            .then(pl.lit("proven"))
            .when((amount.first() != 0) & ~self._may_be_alike(fields))
            .then(pl.lit("repeated"))
        )
        groups = lines.group_by(*keys, "_is_negative", maintain_order=True)
        purchases = groups.agg(pl.len(), pl.col("amount").first(), verdict.alias("verdict")).filter(pl.col("len") > 1)
        self._purchases.update(purchases["verdict"].to_list())
        examples = purchases.filter(pl.col("verdict") != "varied")["amount"].unique(maintain_order=True)
        self._examples |= dict.fromkeys(examples.head(2))

    def _add_refunds(self, orders: pl.DataFrame) -> None:
        lines = orders.filter(_to_float("refunded") != 0)
        # A line that is refunded in full speaks only of itself.
        is_doubtful = (_to_float("refunded").abs() - _to_float(VALUE).abs()).abs() >= _CENT
        key = ["order_id", "refunded", *(["txn_id"] if "txn_id" in orders.columns else [])]
        repeated = lines.filter(pl.struct(key).is_duplicated() & is_doubtful)
        self._repeated_refund = self._repeated_refund or next(iter(repeated["refunded"]), None)

    def _has_evidence(self) -> bool:
        examples_needed = 2 if self._needs_proof() else 1
        return self._purchases["proven"] > 0 or len(self._examples) >= examples_needed

    def _needs_proof(self) -> bool:
        """Tell whether the header is a line's, under which two products may well cost the same."""
        return bool(_OF_A_LINE.search(fold_header(self.profile.columns["amount"][0].column)))

    def _may_be_alike(self, fields: Sequence[str]) -> pl.Expr:
        products = [name for name in ("product_id", "product_name") if name in fields]
        if not self._needs_proof():
            return pl.lit(False)
        if not products:
            # What tells the lines apart may be in a column that is not read.
            return pl.lit(not self.has_unused_columns)
        return pl.struct(products).n_unique() == 1

    def _ask(self, name: str, of_order: str, of_line: str, example: str) -> Invalid:
        terms = self.profile.columns[name]
        once, each = (
            join_parts(" ", (build_map_option(target, term.column) for term in terms)) for target in (of_order, of_line)
        )
        has_prices = name == "amount" and {"unit_price", "quantity"} <= self.profile.columns.keys()
        return Invalid(
            f"The column {describe_terms(name, terms)!r} has the same amount on each line of an order, "
            f"such as {example}, so it seems to be the order's total. Add ",
            once,
            " to count it once, ",
            compose(build_map_option("amount"), " to use unit prices, ") if has_prices else "",
            "or ",
            each,
            " if it is each line's own. Use that in place of any ",
            Option("map", name),
            ".",
        )


class FileTotal:
    """Looks for a first or last line that has no label, and holds the sum of all the others."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._summed = "amount" if "amount" in fields else "quantity"
        self._telling = [name for name in ("transaction_at", "customer_id", "email") if name in fields]
        self._ends: list[dict[str, object]] = []
        self._sum = Decimal(0)
        self._count = 0

    def add(self, frame: pl.DataFrame) -> None:
        lines = frame.with_columns(pl.col(self._summed).cast(frame.schema[VALUE], strict=False).alias(VALUE))
        self._ends = [lines.row(-1, named=True), self._ends[-1] if self._ends else lines.row(0, named=True)]
        self._sum += lines[VALUE].sum()  # type: ignore[operator]
        self._count += len(lines)

    def find(self) -> tuple[int, bool] | None:
        """Give the number of that line, and whether it has something in the column of order ids."""
        for line in self._ends:
            own = line[VALUE]
            number = line[LINE]
            is_anonymous = not any(line[name] for name in self._telling)
            may_be_total = is_anonymous and (not line["order_id"] or (self._telling and self._count > 2))
            if may_be_total and own and isinstance(own, Decimal) and abs(self._sum - 2 * own) < _CENT:
                assert isinstance(number, int)
                return number, bool(line["order_id"])
        return None


def _describe(word: UnknownWord) -> str:
    amounts = " and ".join(f"{amount:,} {code}" for code, amount in word.amounts.items())
    return f"{word.column} is {word.word!r} on {word.lines:,} line{'' if word.lines == 1 else 's'}, worth {amounts}"


def _to_float(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
