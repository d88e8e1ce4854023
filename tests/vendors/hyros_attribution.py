"""A HYROS account that has ad accounts, and credits its sales to their ads."""

from collections import defaultdict
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from tests.vendors.hyros import Hyros, encode, error
from tests.vendors.simulator import Reply

LEVELS = {
    "FACEBOOK": ("facebook_adset", "facebook_ad", "facebook_campaign"),
    "GOOGLE": ("google_campaign", "google_ad"),
    "GOOGLE_V2": ("google_v2_adgroup",),
    "SNAPCHAT": ("snapchat_adsquad", "snapchat_ad"),
    "TWITTER": ("twitter_adgroup",),
    "LINKEDIN": ("linkedin_campaign",),
} | {name.upper(): (f"{name}_adgroup", f"{name}_ad") for name in ("tiktok", "pinterest", "bing")}
_REQUIRED = {"attributionModel", "startDate", "endDate", "fields", "ids"}
_KNOWN = _REQUIRED | {"currency", "sourceConfiguration", "level", "isAdAccountId", "pageSize", "pageId"}


class Ad(NamedTuple):
    """Each thing's name is `name of ID`."""

    id: str | None
    """None for a click that HYROS knows only the source of."""
    source: str = "21"
    campaign: str = "11"
    account: str = "1"
    type: str = "FACEBOOK"

    @property
    def click(self):
        group = {"adSourceId": self.source, "adAccountId": self.account, "platform": self.type}
        ad = {"sourceLinkAd": {"adSourceId": self.id, "name": f"name of {self.id}"}} if self.id else {}
        return {"name": f"name of {self.source}", "organic": False, "adSource": group} | ad


class Attributing(Hyros):
    lists_idle_rows = True

    def __init__(self):
        super().__init__()
        self.routes |= {"/ads": self._ads, "/attribution": self._by_level, "/attribution/ad-account": self._by_account}
        self.ads = []
        self.clicks = {}
        """The ad that each model credits with each sale."""
        self.edit = lambda query, row: row

    def advertise(self, *ads):
        for ad in ads:
            account = {"id": ad.account, "name": f"name of {ad.account}", "type": ad.type}
            self.ad_accounts += [] if account in self.ad_accounts else [account]
            self.ads += [] if ad in self.ads else [ad]

    def credit(self, sale, last, first=None):
        self.advertise(last, first or last)
        self.clicks[sale.id] = {"last_click": last, "first_click": first or last}
        return sale

    def listed(self, sale):
        clicks = self.clicks.get(sale.id, {})
        return super().listed(sale) | {model.replace("_click", "Source"): ad.click for model, ad in clicks.items()}

    def _ads(self, query):
        def shown(ad):
            return {"name": f"name of {ad.id}", "adSource": {"adSourceId": ad.id}, "source": ad.click}

        return self.page(query, [ad for ad in self.ads if ad.id and ad.type == query["integrationType"]], shown)

    def _by_account(self, query):
        if refusal := self._refusal(query, "adLevelDateGroupingOption"):
            return refusal
        start, end = self._range(query)
        rows = []
        while start <= end:
            midnight = datetime.combine(start.date() + timedelta(1), time(), self.zone)
            last = min(midnight - timedelta(seconds=1), end) if query.get("adLevelDateGroupingOption") == "day" else end
            span = {"id": query["ids"], "start_date": f"{start:%FT%T}", "end_date": f"{last:%FT%T}"}
            rows.append(self._row(query, span, [sale for sale, _ in self._credited(query, start, last)]))
            start = last + timedelta(seconds=1)
        return Reply(encode({"result": rows}))

    def _by_level(self, query):
        if refusal := self._refusal(query):
            return refusal
        ads, level = [ad for ad in self.ads if ad.account == query["ids"]], query["level"]
        if level not in LEVELS.get(ads[0].type, ()):
            return error("Unsupported level type")
        if level == "facebook_campaign" or query.get("isAdAccountId") != "true":
            return self.page(query, [])

        def key(ad):
            return (ad.id, ad.source, ad.campaign) if level.endswith("_ad") else (ad.source, ad.campaign, ad.campaign)

        sales = defaultdict(list, {key(ad): [] for ad in ads if self.lists_idle_rows})
        for sale, ad in self._credited(query, *self._range(query)):
            sales[key(ad)].append(sale)
        rows = [
            self._row(query, {"id": own, "campaign_id": campaign}, found, name=own, parent_name=parent)
            for (own, parent, campaign), found in sales.items()
            if own
        ]
        return self.page(query, rows)

    def _refusal(self, query, *also_known):
        if _REQUIRED - query.keys() or query.keys() - _KNOWN - set(also_known):
            return error("Missing or unknown parameter")
        if max(self._range(query)) > datetime.now(UTC):
            return error("startDate or endDate cannot be in the future.")
        return None

    def _range(self, query):
        return [self._bound(query[name]).astimezone(self.zone) for name in ("startDate", "endDate")]

    def _credited(self, query, start, end):
        sales = (sale for order in self.orders.values() for sale in order if sale.id in self.clicks)
        pairs = ((sale, self.clicks[sale.id][query["attributionModel"]]) for sale in sales if start <= sale.at <= end)
        return [(sale, ad) for sale, ad in pairs if ad.account == query["ids"]]

    def _row(self, query, always, sales, **named):
        total = sum((sale.price for sale in sales), Decimal(0))
        rebills = sum((sale.price for sale in sales if sale.recurring), Decimal(0))
        fields = {field: f"name of {its_id}" for field, its_id in named.items()} | {
            "sales": len(sales),
            "unique_sales": len({sale.order_id for sale in sales}),
            "revenue": total - rebills,
            "recurring_revenue": rebills,
            "total_revenue": total,
            "cost": 0,
        }
        return self.edit(query, always | {field: fields[field] for field in query["fields"].split(",")})
