"""The one classifier, for a live sale, an import and a replay. `docs/concepts/classification.md` explains its rules."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from app.ledger.classification.checkouts import CHECKOUT, link_checkouts
from app.ledger.classification.reversal_links import INHERITED, NAMED_LINE, SALE, inherit_from_sales, link_reversals
from app.ledger.classification.shared_identities import find_shared_identities
from app.ledger.classification.windows import OPENER, place_in_windows
from app.ledger.frames import CLASSIFICATION, IS_REVERSAL, KEY, POSITION, add_by_position
from app.ledger.models import ClassificationMethod as Method
from app.ledger.models import Status, TimestampTrust
from app.ledger.models import TransactionClass as Class

VERSION = 2
"""Increase this with any change to the rules: every connector is then replayed in full."""

INPUTS = (
    *KEY,
    *("removed", "status", "is_legacy", "is_refund", "is_chargeback", "is_rebill", "is_void", "explicit_class"),
    *("transaction_at", "transaction_timestamp_trust", "awaiting_enrichment", "line_position", "net_value"),
    *("parent_order_id", "parent_txn_id", "product_id", "product_name"),
    *INHERITED,
)
"""The facts that the classifier reads."""
OUTPUTS = (*INHERITED, *CLASSIFICATION)
"""The columns that it sets."""
_COMPARED = [name for name in OUTPUTS if name != "classification_version"]
"""A new version of the rules is no change in itself."""


class Rule(NamedTuple):
    applies: pl.Expr
    transaction_class: Class
    method: Method | None
    confidence: str = "0"


_AT = pl.col("transaction_at")
_MARK = pl.col("explicit_class")
_TRUST = pl.col("transaction_timestamp_trust")
_IS_UNTRUSTED = _TRUST == TimestampTrust.UNTRUSTED
_IS_INFERRED = _TRUST == TimestampTrust.INFERRED
_OPENS = pl.col(OPENER) == pl.col(POSITION)
_IS_AT_START = pl.col("window_started_at") == _AT

# The first rule that applies decides.
_ROW_RULES = (
    Rule(pl.col("removed"), Class.UNKNOWN, None),
    Rule(pl.col("excluded_as").is_not_null(), Class.UNKNOWN, Method.NOT_REPORTABLE),
    Rule(pl.col("is_legacy"), Class.UNKNOWN, Method.LEGACY),
    Rule(pl.col("is_chargeback"), Class.CHARGEBACK, Method.VENDOR_LIFECYCLE, "1"),
    Rule(pl.col("is_refund"), Class.REFUND, Method.VENDOR_LIFECYCLE, "1"),
    Rule(pl.col("is_rebill"), Class.REBILL, Method.VENDOR_LIFECYCLE, "1"),
    Rule(_MARK == Class.UPSELL, Class.UPSELL, Method.VENDOR_EXPLICIT, "1"),
    Rule(_MARK == Class.INITIAL_SALE, Class.INITIAL_SALE, Method.VENDOR_EXPLICIT, "1"),
    Rule(_MARK == Class.INITIAL_COMPONENT, Class.INITIAL_COMPONENT, Method.VENDOR_EXPLICIT, "1"),
    Rule(pl.col("customer_identity_sha").is_null(), Class.UNKNOWN, Method.MISSING_IDENTITY),
    Rule(pl.col("has_shared_identity"), Class.UNKNOWN, Method.SHARED_IDENTITY),
    Rule(_AT.is_null(), Class.UNKNOWN, Method.MISSING_TIMESTAMP),
    Rule(_IS_UNTRUSTED & pl.col("awaiting_enrichment"), Class.UNKNOWN, Method.AWAITING_ENRICHMENT),
    Rule(_IS_UNTRUSTED, Class.UNKNOWN, Method.UNTRUSTED_TIMESTAMP),
)
# These are for the rest, once the windows are known.
_WINDOW_RULES = (
    Rule(pl.col("is_ambiguous"), Class.UNKNOWN, Method.AMBIGUOUS_CHRONOLOGY),
    Rule(_IS_INFERRED & _OPENS, Class.INITIAL_SALE, Method.FIXED_24H, "0.5"),
    Rule(_IS_INFERRED & _IS_AT_START, Class.INITIAL_COMPONENT, Method.FIXED_24H, "0.5"),
    Rule(_IS_INFERRED, Class.UPSELL, Method.FIXED_24H, "0.5"),
    Rule(_OPENS, Class.INITIAL_SALE, Method.FIXED_24H, "0.9"),
    Rule(_IS_AT_START, Class.INITIAL_COMPONENT, Method.FIXED_24H, "0.9"),
    Rule(pl.lit(True), Class.UPSELL, Method.FIXED_24H, "0.9"),
)
_RULES = (*_ROW_RULES, *_WINDOW_RULES)
_DECISIONS = pl.DataFrame(
    [(rule.transaction_class, rule.method, Decimal(rule.confidence)) for rule in _RULES],
    {
        name: CLASSIFICATION[name]
        for name in ("transaction_class", "classification_method", "classification_confidence")
    },
    orient="row",
)

# An upsell or a bonus line that the vendor has marked takes its place in a window that covers it.
_JOINS_A_WINDOW = (
    (pl.col("classification_method") == Method.VENDOR_EXPLICIT)
    & (_MARK != Class.INITIAL_SALE)
    & (_TRUST == TimestampTrust.EXACT)
    & pl.col("customer_identity_sha").is_not_null()
    & ~pl.col("has_shared_identity")
)


def classify(rows: pl.DataFrame, real_identities: Collection[str] = ()) -> pl.DataFrame:
    """Classify one connector's rows. Return them in the same order, with the columns `OUTPUTS` set.

    The rows must include the sale of each reversal, and each customer's whole history. For a shared identity, enough
    of it to show that it is shared will do. `real_identities` are never taken to be shared.
    """
    work = inherit_from_sales(link_reversals(rows[INPUTS].with_row_index(POSITION)))
    shared = find_shared_identities(work, real_identities)
    work = work.with_columns(
        excluded_as=_choose_exclusion(),
        has_shared_identity=~pl.col("removed")
        & pl.col("customer_identity_sha").is_in(shared.implode()).fill_null(False),
    )

    work = _decide(work.with_columns(rule=_find_first(_ROW_RULES)))
    work = _add_windows(work)
    work = _decide(work.with_columns(rule=pl.coalesce("rule", _find_first(_WINDOW_RULES))))

    work = link_checkouts(work).with_columns(
        classification_version=pl.when("removed").then(0).otherwise(VERSION).cast(pl.UInt32),
        sale_order_id=_get_value_at(SALE, pl.col("order_id")),
        sale_at=_get_value_at(SALE, _AT),
        sale_txn_id=_get_value_at(NAMED_LINE, pl.col("txn_id")),
        sale_class=_get_value_at(NAMED_LINE, pl.col("transaction_class")),
        checkout_order_id=_get_value_at(CHECKOUT, pl.col("order_id")),
        checkout_txn_id=_get_value_at(CHECKOUT, pl.col("txn_id")),
        checkout_at=_get_value_at(CHECKOUT, _AT),
    )
    return rows.with_columns(work[OUTPUTS].get_columns())


def find_changes(before: pl.DataFrame, after: pl.DataFrame) -> pl.Series:
    """Tell, for each row, whether the classifier has changed it."""
    changed = pl.repeat(False, len(before), eager=True)
    for name in _COMPARED:
        changed |= before[name].ne_missing(after[name])
    return changed


def hash_outputs(rows: pl.DataFrame) -> pl.Series:
    """Hash each row's outputs, for a caller that must compare millions of rows and has no room for the columns."""
    return rows[_COMPARED].hash_rows()


def _choose_exclusion() -> pl.Expr:
    """Choose the status under which a row is excluded. It is null for one that moved money."""
    status = pl.col("status")
    unpaid = pl.when(status != Status.PAID).then(status)
    # A void gives money back only if the transaction that it names took any.
    is_empty_void = IS_REVERSAL & pl.col("is_void") & pl.col(NAMED_LINE).is_null()
    voided = pl.when(is_empty_void).then(pl.lit(Status.VOIDED, CLASSIFICATION["excluded_as"]))
    return pl.when(~pl.col("removed")).then(pl.coalesce(unpaid, _get_value_at(SALE, unpaid), voided))


def _add_windows(rows: pl.DataFrame) -> pl.DataFrame:
    places = place_in_windows(rows.filter(pl.col("rule").is_null() | _JOINS_A_WINDOW))
    # Such a line proves that its checkout took an upsell, though not yet which line that was.
    awaited = rows.filter(pl.col("classification_method") == Method.AWAITING_ENRICHMENT, pl.col("net_value") > 0)
    awaits_upsell = _OPENS & pl.col("order_id").is_in(awaited["order_id"].implode())
    return add_by_position(rows, places).with_columns(
        (pl.col("window_has_upsell") | awaits_upsell).fill_null(False),
        initial_order_id=_get_value_at(OPENER, pl.col("order_id")),
        initial_transaction_id=_get_value_at(OPENER, pl.col("txn_id")),
        window_started_at=_get_value_at(OPENER, _AT),
    )


def _find_first(rules: Sequence[Rule]) -> pl.Expr:
    """Find the number of the first of these rules that applies. It is null if none does."""
    first = next(number for number, rule in enumerate(_RULES) if rule is rules[0])
    return pl.coalesce(pl.when(rule.applies).then(pl.lit(n, pl.UInt8)) for n, rule in enumerate(rules, first))


def _decide(rows: pl.DataFrame) -> pl.DataFrame:
    """Set the class, the method and the confidence that each row's rule gives."""
    return rows.with_columns(column.gather(rows["rule"]) for column in _DECISIONS)


def _get_value_at(position: str, value: pl.Expr) -> pl.Expr:
    """Get a value from the row whose position another column holds."""
    return value.gather(pl.col(position))
