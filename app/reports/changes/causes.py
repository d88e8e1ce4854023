"""Why a row differs between two moments. Each cause is defined once: its name, its meaning and its SQL."""

from enum import StrEnum
from zoneinfo import ZoneInfo

from app.reports.common.formatting import format_money, format_term, format_time
from app.store.tables.audit_log import LoggedRow


class Cause(StrEnum):
    CLEARED = "cleared"
    REMOVED = "removed"
    ADDED = "added"
    ROLE_CHANGED = "role_changed"
    STATUS_CHANGED = "status_changed"
    CURRENCY_CHANGED = "currency_changed"
    AMOUNT_CHANGED = "amount_changed"
    TIMEZONE_CHANGED = "timezone_changed"
    DATE_CHANGED = "date_changed"
    CUSTOMER_CHANGED = "customer_changed"
    RECLASSIFIED = "reclassified"
    RELINKED = "relinked"


def _build_differs_sql(*columns: str) -> str:
    return " OR ".join(f"NOT isNotDistinctFrom(old.{column}, new.{column})" for column in columns)


# The first that applies is the cause. A row that left the range took all of its amount, whatever else changed.
_CAUSES = {
    Cause.CLEARED: ("NOT new.is_logged", "The connector's data was cleared."),
    Cause.REMOVED: ("NOT new.is_live", "Deleted, withdrawn or replaced at the source."),
    Cause.ADDED: ("NOT old.is_live", "New to the ledger."),
    Cause.ROLE_CHANGED: (_build_differs_sql("has_role"), "Its connector began or ceased to count as revenue."),
    Cause.STATUS_CHANGED: (
        _build_differs_sql("excluded_as"),
        "Began or ceased to count, by its own status or its sale's.",
    ),
    Cause.CURRENCY_CHANGED: (_build_differs_sql("currency"), "Its currency was corrected."),
    Cause.AMOUNT_CHANGED: (
        f"({_build_differs_sql('net_value')}) AND old.in_range = new.in_range",
        "Its amount was corrected.",
    ),
    Cause.TIMEZONE_CHANGED: (
        f"old.in_range != new.in_range AND NOT ({_build_differs_sql('transaction_at', 'sale_at')})",
        "The client's time zone was changed, which put it on another day.",
    ),
    Cause.DATE_CHANGED: (_build_differs_sql("transaction_at", "in_range"), "The time that it falls on was corrected."),
    Cause.CUSTOMER_CHANGED: (
        _build_differs_sql("customer_identity_sha"),
        "It now belongs to another customer, or to none.",
    ),
    Cause.RECLASSIFIED: (
        _build_differs_sql("transaction_class", "classification_method"),
        "Classified anew, as when another of the customer's sales arrives or moves.",
    ),
    Cause.RELINKED: (
        _build_differs_sql("sale_at", "sale_class"),
        "The sale that it reverses has arrived, changed or gone.",
    ),
}
CAUSE_MEANINGS = {cause: meaning for cause, (_, meaning) in _CAUSES.items()}
CAUSE_SQL = f"multiIf({', '.join(f'{test}, {cause.value!r}' for cause, (test, _) in _CAUSES.items())}, NULL)"
"""The cause, from a row's `old` and `new` versions. It is null if the row was rewritten with the same facts."""


def describe_change(cause: Cause, old: LoggedRow | None, new: LoggedRow | None, zone: ZoneInfo) -> str:
    """Describe everything that happened to the row, and not only its cause."""
    if not (old and new):
        row = old or new
        assert row, "a change has a row on one side"
        what = f"{format_term(row.transaction_class)} of {format_money(row.net_value, row.currency)}"
        return f"{CAUSE_MEANINGS[cause].removesuffix('.')}: {what}, {format_time(row.transaction_at, zone)}."
    before = _describe_facts(old, zone)
    after = _describe_facts(new, zone)
    changes = [f"Its {fact} went from {was} to {after[fact]}." for fact, was in before.items() if was != after[fact]]
    if old.customer_identity_sha != new.customer_identity_sha:
        changes.append(CAUSE_MEANINGS[Cause.CUSTOMER_CHANGED])
    if cause is Cause.ROLE_CHANGED:
        changes.insert(0, CAUSE_MEANINGS[cause])
    if cause is Cause.RECLASSIFIED and old.delivery_id == new.delivery_id:
        changes.append("Nothing new came for this row itself.")
    return " ".join(changes) or CAUSE_MEANINGS[cause]


def _describe_facts(row: LoggedRow, zone: ZoneInfo) -> dict[str, str]:
    return {
        "status": row.excluded_as or "paid",
        "amount": format_money(row.net_value, row.currency),
        "time": format_time(row.transaction_at, zone),
        "class": format_term(row.transaction_class),
        "sale's time": format_time(row.sale_at, zone),
        "sale's class": format_term(row.sale_class) if row.sale_class else "none",
    }
