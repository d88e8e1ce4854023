"""Choosing a client's attribution stream. The choice never depends on which stream has data, or newer data."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.connectors import get_attribution_model
from app.ledger.accounts import Client, Connector, Role
from app.reports.health.status import ConnectorSignals
from app.store.tables.jobs import PullKind

StreamKind = Literal["direct", "utm"]
LABEL_DESCRIPTION = "`attribution-only` for a vendor that gives credit and has no sales."


class Stream(BaseModel):
    kind: StreamKind
    connectors: list[str]
    label: str | None = Field(None, description=LABEL_DESCRIPTION)
    reason: str
    model: str
    mode: str | None = None
    as_of: datetime | None = Field(description="When it was last read from the vendor. Null if it never was.")
    age_seconds: int | None
    cause: str | None = Field(None, description="Why a direct stream has no figures, or none newer.")


def get_label(connector: Connector) -> str | None:
    return "attribution-only" if connector.role is None and get_attribution_model(connector) else None


def get_own_stream(connector: Connector) -> tuple[StreamKind, str]:
    """Get the kind of stream that a connector gives by itself, and why."""
    if get_attribution_model(connector):
        return "direct", "The vendor gives its own credit."
    if connector.role:
        return "utm", "Its sales are credited by their UTM values."
    return "utm", "It has no sales to credit."


def choose_stream(client: Client, connectors: Sequence[ConnectorSignals], now: datetime) -> Stream:
    """Choose the connector that the client names, else one that gives its own credit, else UTM values."""
    named = [signals for signals in connectors if signals.connector.name == client.attribution_connector]
    direct = [signals for signals in named or connectors if get_attribution_model(signals.connector)]
    reason = f"The client's attribution_connector is {client.attribution_connector}." if named else None
    if direct:
        # A vendor that also has the sales comes before one that only gives credit.
        first = min(direct, key=lambda signals: (signals.connector.role is None, signals.connector.created_at))
        reason = reason or f"{first.connector.name} gives its own credit, which comes before UTM."
        others = sorted(signals.connector.name for signals in direct if signals is not first)
        if others:
            reason += f" The credit of {', '.join(others)} is not added. To serve another, set attribution_connector."
        return _describe_direct_stream(first, reason, now)
    counted = named or [signals for signals in connectors if signals.connector.role is Role.REVENUE]
    read_times = [moment for signals in counted for moment in (signals.last_webhook, signals.pulls.succeeded_at)]
    as_of = max(filter(None, read_times), default=None)
    return Stream(
        kind="utm",
        connectors=[signals.connector.name for signals in counted],
        reason=reason or "No connector gives its own credit, so sales are credited by their UTM values.",
        model="utm_last_touch",
        as_of=as_of,
        age_seconds=_measure_age(as_of, now),
    )


def _describe_direct_stream(signals: ConnectorSignals, reason: str, now: datetime) -> Stream:
    connector = signals.connector
    served = get_attribution_model(connector)
    assert served
    model, mode = served
    held = {series.model: series.taken_at for series in signals.series if series.mode == mode}
    if len(held) == 1 and {"model", "window"}.isdisjoint(connector.options):
        # Files come in whichever model their owner chose.
        (model,) = held
    cause = None
    error = signals.pulls.errors.get(PullKind.METRICS)
    if error:
        cause = f"{error.cause} {error.remedy}"
    elif model not in held and signals.series:
        others = "; ".join(f"{series.model} ({series.mode})" for series in signals.series)
        cause = f"It holds figures only for {others}. Choose one in its options, or pull or import this one."
    elif model not in held:
        cause = "No attribution has been pulled or imported yet."
    return Stream(
        kind="direct",
        connectors=[connector.name],
        label=get_label(connector),
        reason=reason,
        model=model,
        mode=mode,
        as_of=held.get(model),
        age_seconds=_measure_age(held.get(model), now),
        cause=cause,
    )


def _measure_age(as_of: datetime | None, now: datetime) -> int | None:
    return None if as_of is None else max(int((now - as_of).total_seconds()), 0)
