"""Turning a row of a query's result into ad metrics. Google leaves out a metric that is zero."""

from datetime import date
from decimal import Decimal

from msgspec import Raw, Struct

from app.connectors.base.replies import decode_row
from app.ledger.ad_metrics import AdMetrics, AdPath, parse_day, parse_metric
from app.ledger.money import ZERO, parse_currency

PLATFORM = "google"


class _Shape(Struct, frozen=True, rename="camel"):
    pass


class _Segments(_Shape, frozen=True):
    date: str


class _Dated(_Shape, frozen=True):
    segments: _Segments


class _Customer(_Shape, frozen=True):
    currency_code: str


class _Entity(_Shape, frozen=True):
    id: str | int = ""
    name: str = ""


class _AdGroupAd(_Shape, frozen=True):
    ad: _Entity = _Entity()


class _Metrics(_Shape, frozen=True):
    cost_micros: Decimal = ZERO
    conversions: Decimal = ZERO
    conversions_value: Decimal = ZERO


class _Row(_Shape, frozen=True):
    customer: _Customer
    campaign: _Entity
    ad_group: _Entity = _Entity()
    ad_group_ad: _AdGroupAd = _AdGroupAd()
    metrics: _Metrics = _Metrics()


def parse_row_day(raw: Raw) -> date:
    return parse_day(decode_row(raw, _Dated).segments.date, "segments.date")


def parse_row(raw: Raw, account: str) -> AdMetrics:
    row = decode_row(raw, _Row)
    ad_path = AdPath(
        platform=PLATFORM,
        account_id=account,
        campaign_id=str(row.campaign.id),
        campaign_name=row.campaign.name,
        adset_id=str(row.ad_group.id),
        adset_name=row.ad_group.name,
        ad_id=str(row.ad_group_ad.ad.id),
    )
    return AdMetrics(
        ad_path=ad_path,
        currency=parse_currency(row.customer.currency_code),
        spend=parse_metric(f"{row.metrics.cost_micros}e-6", "cost_micros"),
        revenue=parse_metric(str(row.metrics.conversions_value), "conversions_value"),
        purchases=parse_metric(str(row.metrics.conversions), "conversions"),
    )
