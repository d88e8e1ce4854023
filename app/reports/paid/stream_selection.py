"""Which attribution stream a client is served from. The choice never depends on which has data, or the newer."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.connectors import get_attribution_model
from app.ledger.accounts import Client, Connector, Role
from app.reports.health.status import Signs
from app.store.tables.jobs import PullKind

StreamKind = Literal["direct", "utm"]
LABEL = "`attribution-only` for a vendor that gives credit and has no sales."


class Stream(BaseModel):
    kind: StreamKind
    connectors: list[str]
    label: str | None = Field(None, description=LABEL)
    reason: str
    model: str
    mode: str | None = None
    as_of: datetime | None = Field(description="When it was last read from the vendor. Null if it never was.")
    age_seconds: int | None
    cause: str | None = Field(None, description="Why a direct stream has no figures, or none newer.")


def label_of(connector: Connector) -> str | None:
    return "attribution-only" if connector.role is None and get_attribution_model(connector) else None


def own_stream(connector: Connector) -> tuple[StreamKind, str]:
    if get_attribution_model(connector):
        return "direct", "The vendor gives its own credit."
    return "utm", "Its sales are credited by their UTM values." if connector.role else "It has no sales to credit."


def stream_of(client: Client, everyone: Sequence[Signs], now: datetime) -> Stream:
    named = [one for one in everyone if one.connector.name == client.attribution_connector]
    direct = [one for one in named or everyone if get_attribution_model(one.connector)]
    reason = f"The client's attribution_connector is {client.attribution_connector}." if named else None
    if direct:
        # A vendor that also has the sales comes before one that only gives credit.
        first = min(direct, key=lambda one: (one.connector.role is None, one.connector.created_at))
        reason = reason or f"{first.connector.name} gives its own credit, which comes before UTM."
        others = sorted(one.connector.name for one in direct if one is not first)
        if others:
            reason += f" The credit of {', '.join(others)} is not added. To serve another, set attribution_connector."
        return _direct(first, reason, now)
    counted = named or [one for one in everyone if one.connector.role is Role.REVENUE]
    as_of = max(
        filter(None, (at for one in counted for at in (one.last_webhook, one.pulls.succeeded_at))), default=None
    )
    return Stream(
        kind="utm",
        connectors=[one.connector.name for one in counted],
        reason=reason or "No connector gives its own credit, so sales are credited by their UTM values.",
        model="utm_last_touch",
        as_of=as_of,
        age_seconds=_age(as_of, now),
    )


def _direct(signs: Signs, reason: str, now: datetime) -> Stream:
    connector = signs.connector
    served = get_attribution_model(connector)
    assert served
    model, mode = served
    held = {one.model: one.taken_at for one in signs.series if one.mode == mode}
    if len(held) == 1 and {"model", "window"}.isdisjoint(connector.options):
        # Files come in whichever model their owner chose.
        (model,) = held
    cause = None
    trouble = signs.pulls.errors.get(PullKind.METRICS)
    if trouble:
        cause = f"{trouble.cause} {trouble.remedy}"
    elif model not in held and signs.series:
        others = "; ".join(f"{one.model} ({one.mode})" for one in signs.series)
        cause = f"It holds figures only for {others}. Choose one in its options, or pull or import this one."
    elif model not in held:
        cause = "No attribution has been pulled or imported yet."
    return Stream(
        kind="direct",
        connectors=[connector.name],
        label=label_of(connector),
        reason=reason,
        model=model,
        mode=mode,
        as_of=held.get(model),
        age_seconds=_age(held.get(model), now),
        cause=cause,
    )


def _age(as_of: datetime | None, now: datetime) -> int | None:
    return None if as_of is None else max(int((now - as_of).total_seconds()), 0)
