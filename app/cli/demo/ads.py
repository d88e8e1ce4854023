"""Invented ads, and the reports that their platforms would give for the sales that followed them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from app.cli.demo.brand import DAYS


class Ad(NamedTuple):
    id: int
    campaign: str
    adset: str
    name: str
    daily_budget: int
    is_google: bool = False

    @property
    def ids(self) -> str:
        """The ids of its campaign, its ad set and itself. An ad's id begins with the digits of its parents' ids."""
        return f"{self.id // 100},{self.id // 10},{self.id}"

    @property
    def landing_site(self) -> str:
        source = {"utm_source": "google"} if self.is_google else {"utm_source": "facebook", "utm_content": self.id}
        return f"/?{urlencode(source | {'utm_campaign': self.campaign})}"


class AdAccount:
    """A brand's ads, and the checkouts that each has brought."""

    def __init__(self, ads: Sequence[Ad], now: datetime, timezone: str, days: int = DAYS) -> None:
        self._days = days
        self._ads = ads
        self._zone = ZoneInfo(timezone)
        self._today = now.astimezone(self._zone).date()
        self._sold: dict[tuple[Ad, date], list[Decimal]] = defaultdict(list)

    def attribute_checkout(self, random: Random, at: datetime, amount: Decimal) -> Ad:
        """Choose the ad that brought a checkout, and remember the sale."""
        (ad,) = random.choices(self._ads, [candidate.daily_budget for candidate in self._ads])
        self.record_sale(ad, at, amount)
        return ad

    def record_sale(self, ad: Ad, at: datetime, amount: Decimal) -> None:
        self._sold[ad, at.astimezone(self._zone).date()].append(amount)

    def write_meta_report(self) -> str:
        header = (
            "Day,Campaign name,Ad set name,Ad name,Campaign ID,Ad set ID,Ad ID,Amount spent (USD),Purchases,"
            "Purchases conversion value"
        )
        lines = (
            f"{day},{ad.campaign},{ad.adset},{ad.name},{ad.ids},{spend},{len(sold)},{_scale_revenue(sold, '1.3')}"
            for ad, day, spend, sold in self._list_days()
            if not ad.is_google
        )
        return "\n".join([header, *lines])

    def write_google_report(self) -> str:
        lines = (
            f"{day},{ad.campaign},USD,{spend},{len(sold)}.00,{_scale_revenue(sold, '1.1')}"
            for ad, day, spend, sold in self._list_days()
            if ad.is_google
        )
        return "\n".join(
            ["Campaign report", "All time", "Day,Campaign,Currency code,Cost,Conversions,Conv. value", *lines]
        )

    def write_northbeam_export(self) -> str:
        header = (
            "date,breakdown_platform_northbeam,campaign_name,adset_name,ad_name,campaign_id,adset_id,ad_id,"
            "accounting_mode,attribution_model,attribution_window,spend,attributed_rev,rev,transactions"
        )
        lines = (
            f"{day},Facebook Ads,{ad.campaign},{ad.adset},{ad.name},{ad.ids},Accrual performance,Clicks only,1,"
            f"{spend},{_scale_revenue(sold, '0.85')},,{len(sold) * Decimal('0.85')}"
            for ad, day, spend, sold in self._list_days()
        )
        return "\n".join([header, *lines])

    def _list_days(self) -> Iterator[tuple[Ad, date, Decimal, list[Decimal]]]:
        random = Random(3)
        for day in (self._today - timedelta(back) for back in range(self._days, -1, -1)):
            for ad in self._ads:
                yield ad, day, Decimal(ad.daily_budget * random.randrange(75, 125)).scaleb(-2), self._sold[ad, day]


def _scale_revenue(amounts: list[Decimal], factor: str) -> Decimal:
    """Sum and scale revenue, since each source has its own idea of what an ad has earned."""
    return round(sum(amounts) * Decimal(factor), 2)
