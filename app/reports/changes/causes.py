"""Why a row differs between two moments. Each cause is defined once: its name, its meaning and its SQL."""

from enum import StrEnum
from zoneinfo import ZoneInfo

from app.reports.common.formatting import money, name_of, time_of
from app.store.tables.audit_log import LoggedRow


class Cause(StrEnum):
    CLEARED = "cleared"
    REMOVED = "removed"
    ADDED = "added"
    STATUS_CHANGED = "status_changed"
    CURRENCY_CHANGED = "currency_changed"
    AMOUNT_CHANGED = "amount_changed"
    DATE_CHANGED = "date_changed"
    CUSTOMER_CHANGED = "customer_changed"
    RECLASSIFIED = "reclassified"
    RELINKED = "relinked"


def _differ(*columns: str) -> str:
    return " OR ".join(f"NOT isNotDistinctFrom(old.{column}, new.{column})" for column in columns)


# The first that applies is the cause. A row that left the range took its whole amount, whatever else changed.
_TESTS = {
    Cause.CLEARED: ("NOT new.is_logged", "The connector's data was cleared."),
    Cause.REMOVED: ("NOT new.is_live", "Deleted, withdrawn or replaced at the source."),
    Cause.ADDED: ("NOT old.is_live", "New to the ledger."),
    Cause.STATUS_CHANGED: (_differ("excluded_as"), "Began or ceased to count, by its own status or its sale's."),
    Cause.CURRENCY_CHANGED: (_differ("currency"), "Its currency was corrected."),
    Cause.AMOUNT_CHANGED: (f"({_differ('net_value')}) AND old.in_range = new.in_range", "Its amount was corrected."),
    Cause.DATE_CHANGED: (_differ("transaction_at", "in_range"), "The time that it falls on was corrected."),
    Cause.CUSTOMER_CHANGED: (_differ("customer_identity_sha"), "It now belongs to another customer, or to none."),
    Cause.RECLASSIFIED: (
        _differ("transaction_class", "classification_method"),
        "Classified anew, as when another of the customer's sales arrives or moves.",
    ),
    Cause.RELINKED: (_differ("sale_at", "sale_class"), "The sale that it reverses has arrived, changed or gone."),
}
MEANINGS = {cause: meaning for cause, (_, meaning) in _TESTS.items()}
CAUSE = f"multiIf({', '.join(f'{test}, {cause.value!r}' for cause, (test, _) in _TESTS.items())}, NULL)"
"""Over a row's `old` and `new` versions. It is null for a rewrite with the same facts."""


def told(cause: Cause, old: LoggedRow | None, new: LoggedRow | None, zone: ZoneInfo) -> str:
    """All that happened to the row, whichever part of it is the cause."""
    if not (old and new):
        row = old or new
        assert row, "a change has a row on one side"
        facts = _facts(row, zone)
        return f"{MEANINGS[cause].removesuffix('.')}: {facts['class']} of {facts['amount']}, {facts['time']}."
    before = _facts(old, zone)
    after = _facts(new, zone)
    changes = [f"Its {fact} went from {was} to {after[fact]}." for fact, was in before.items() if was != after[fact]]
    if old.customer_identity_sha != new.customer_identity_sha:
        changes.append(MEANINGS[Cause.CUSTOMER_CHANGED])
    if cause is Cause.RECLASSIFIED and old.delivery_id == new.delivery_id:
        changes.append("Nothing new came for this row itself.")
    return " ".join(changes) or MEANINGS[cause]


def _facts(row: LoggedRow, zone: ZoneInfo) -> dict[str, str]:
    return {
        "status": row.excluded_as or "paid",
        "amount": money(row.net_value, row.currency),
        "time": time_of(row.transaction_at, zone),
        "class": name_of(row.transaction_class),
        "sale's time": time_of(row.sale_at, zone),
        "sale's class": name_of(row.sale_class) if row.sale_class else "none",
    }
