"""One row of the changes report: what it was, what it is, and why."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from pydantic import BaseModel, Field

from app.ledger.models import ClassificationMethod, Feed, TransactionClass
from app.ledger.money import quantize_for_display
from app.reports.changes.causes import Cause, describe_change
from app.reports.changes.queries import RowDiff, RowVersion
from app.reports.common.scope import Scope
from app.reports.common.types import Money

ChangeKind = Literal["added", "changed", "removed"]


class CountedRow(BaseModel):
    """What the audit log keeps of a ledger row that counted."""

    connector: str
    order_id: str
    txn_id: str
    transaction_at: datetime | None
    customer_identity_sha: str | None
    net_value: Money
    currency: str
    transaction_class: TransactionClass
    classification_method: ClassificationMethod | None
    window_started_at: datetime | None
    sale_at: datetime | None
    sale_class: TransactionClass | None


class Change(BaseModel):
    connector: str
    order_id: str
    order_name: str | None
    txn_id: str
    kind: ChangeKind = Field(description="As seen through the filter.")
    cause: Cause
    explanation: str
    difference: Money = Field(description="What it adds to `net_revenue`.")
    before: CountedRow | None = Field(description="Null if the row did not count under the filter.")
    after: CountedRow | None
    changed_at: datetime = Field(description="When the row was last written or cleared, or the setting changed.")
    feed: Feed | None = Field(description="With `delivery_id`, what last came for this row, if anything has since.")
    delivery_id: str | None


def build_change(diff: RowDiff, scope: Scope) -> Change:
    old = diff.old
    new = diff.new
    is_delivered = new.is_logged and not (old.is_logged and new.version.delivery_id == old.version.delivery_id)
    return Change(
        **summarize_change(diff, scope),
        kind=_choose_kind(diff),
        before=_build_counted_row(old, scope),
        after=_build_counted_row(new, scope),
        feed=new.version.feed if is_delivered else None,
        delivery_id=new.version.delivery_id if is_delivered else None,
    )


def summarize_change(diff: RowDiff, scope: Scope) -> dict[str, Any]:
    """Build those fields of a change that a table shows. A download of millions has no use for the others."""
    row = diff.new.live or diff.old.version
    return {
        "connector": row.connector,
        "order_id": row.order_id,
        "order_name": row.order_name,
        "txn_id": row.txn_id,
        "cause": diff.cause,
        "explanation": describe_change(diff.cause, diff.old.live, diff.new.live, scope.client.zone),
        "difference": quantize_for_display(diff.difference, scope.currency),
        "changed_at": _find_changed_at(diff, scope),
    }


def _choose_kind(diff: RowDiff) -> ChangeKind:
    if not diff.old.counts:
        return "added"
    return "changed" if diff.new.counts else "removed"


def _build_counted_row(version: RowVersion, scope: Scope) -> CountedRow | None:
    if not version.counts:
        return None
    row = version.version
    customer = scope.aliases.hide(row.customer_identity_sha)
    shown = {"net_value": quantize_for_display(row.net_value, row.currency), "customer_identity_sha": customer}
    return CountedRow(**msgspec.structs.asdict(row) | shown)


def _find_changed_at(diff: RowDiff, scope: Scope) -> datetime:
    if diff.cause is Cause.TIMEZONE_CHANGED:
        return scope.client.past_timezones[-1][0]
    if diff.cause is Cause.ROLE_CHANGED:
        [connector] = (found for found in scope.chosen_from if found.name == diff.new.version.connector)
        return connector.past_roles[-1][0]
    return diff.changed_at
