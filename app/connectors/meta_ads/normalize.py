"""Turning a row of insights into ad metrics."""

from datetime import date
from decimal import Decimal

from msgspec import Raw, Struct

from app.connectors.base.replies import decode_row
from app.errors import Invalid
from app.ledger.ad_metrics import AdMetrics, AdPath, parse_day, parse_metric
from app.ledger.money import ZERO, parse_currency

PLATFORM = "meta"
METRIC_FIELDS = ("account_currency", "spend", "impressions", "actions", "action_values")
PATH_FIELDS = ("campaign_id", "campaign_name", "adset_id", "adset_name", "ad_id", "ad_name")
# One purchase is listed under up to seven types. Each of these includes the next.
_PURCHASE = ("omni_purchase", "purchase", "offsite_conversion.fb_pixel_purchase")


class _Span(Struct):
    date_start: str
    date_stop: str


class _Action(Struct):
    action_type: str
    value: str = ""


class _Row(Struct):
    account_currency: str = ""
    campaign_id: str = ""
    campaign_name: str = ""
    adset_id: str = ""
    adset_name: str = ""
    ad_id: str = ""
    ad_name: str = ""
    spend: str = ""
    impressions: str = "0"
    actions: tuple[_Action, ...] = ()
    action_values: tuple[_Action, ...] = ()


def parse_row_day(raw: Raw) -> date:
    span = decode_row(raw, _Span)
    if span.date_start != span.date_stop:
        raise Invalid("A row spans several days.")
    return parse_day(span.date_start, "date_start")


def parse_row(raw: Raw, account: str, currency: str) -> AdMetrics:
    row = decode_row(raw, _Row)
    # Meta leaves out a field with nothing in it, but an ad that was shown has a spend.
    is_idle = not row.spend and row.impressions == "0"
    return AdMetrics(
        ad_path=AdPath(platform=PLATFORM, account_id=account, **{name: getattr(row, name) for name in PATH_FIELDS}),
        currency=parse_currency(row.account_currency or currency),
        spend=ZERO if is_idle else parse_metric(row.spend, "spend"),
        revenue=_pick_purchases(row.action_values, "action_values"),
        purchases=_pick_purchases(row.actions, "actions"),
    )


def _pick_purchases(actions: tuple[_Action, ...], field: str) -> Decimal:
    values = {action.action_type: action.value for action in actions}
    return next((parse_metric(values[kind], field) for kind in _PURCHASE if kind in values), ZERO)
