"""Meta's Marketing API: one ad account's insights."""

import json
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import parse_qsl

from tests.vendors.simulator import Reply, Server

ACCOUNT, TOKEN = "1000000000000001", "EAAB-a-secret-token"
PURCHASE_TYPES = ("web_in_store_purchase", "omni_purchase", "purchase", "offsite_conversion.fb_pixel_purchase")


class Spent(NamedTuple):
    day: date
    ad: str
    spend: str
    revenue: str
    purchases: int
    is_deleted: bool


def error(code, subcode=None, status=400, **more):
    return Reply({"error": {"message": f"About {TOKEN}", "code": code, "error_subcode": subcode} | more}, status)


class MetaAds(Server):
    vendor, secret, page_size = "meta_ads", None, 25

    def __init__(self):
        super().__init__()
        self.credentials = {"access_token": TOKEN, "account_id": f"act_{ACCOUNT}"}
        self.zone = "America/Los_Angeles"
        self.spent = {}
        self.most_days = 1000
        """Of ads, outside a background report."""
        self.too_much = error(100, 1487534)
        self.statuses = []
        """What polls say before a report is complete."""
        self.edit = lambda row: row
        self._runs = []

    def spend(self, day, ad, spend, revenue="0", purchases=0, is_deleted=False):
        self.spent[day, ad] = Spent(day, ad, spend, revenue, purchases, is_deleted)

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {TOKEN}" or self.fault == "refused":
            return error(190)
        _, _, node, *edge = request.path.split("/")
        if node.isdecimal():
            return self._page(self._runs[int(node)], request.query) if edge else self._status()
        if node != f"act_{ACCOUNT}":
            return error(200, status=403)
        if not edge:
            return Reply({"id": node, "currency": "USD", "timezone_name": self.zone})
        if request.method == "POST":
            self._runs.append(dict(parse_qsl(request.body.decode())))
            return Reply({"report_run_id": len(self._runs) - 1})
        first, last = _span(request.query)
        if request.query["level"] == "ad" and (last - first).days >= self.most_days:
            return self.too_much
        return self._page(request.query, request.query)

    def _status(self):
        status, percent = self.statuses.pop(0) if self.statuses else ("Job Completed", 100)
        return Reply({"async_status": status, "async_percent_completion": percent})

    def _page(self, query, paging):
        if "after" in paging and self.fault == "truncated":
            return error(100)
        rows = [] if self.fault == "empty" else self._rows(query)
        start = 0 if self.fault == "looping" else int(paging.get("after", 0))
        end = start + self.page_size
        more = {"next": f"{self.url}/never?access_token={TOKEN}"} if end < len(rows) else {}
        return Reply({"data": rows[start:end]} | ({"paging": {"cursors": {"after": str(end)}} | more} if rows else {}))

    def _rows(self, query):
        assert query["time_increment"] == "1"
        (first, last), by_ad, groups = _span(query), query["level"] == "ad", {}
        for spend in self.spent.values():
            if first <= spend.day <= last and not (by_ad and spend.is_deleted and "DELETED" not in query["filtering"]):
                groups.setdefault((spend.day, spend.ad if by_ad else ""), []).append(spend)
        fields = {*query["fields"].split(","), "date_start", "date_stop"}
        rows = (_row(day, ad, found) for (day, ad), found in groups.items())
        return [self.edit({name: value for name, value in row.items() if name in fields}) for row in rows]


def _span(query):
    span = json.loads(query["time_range"])
    return date.fromisoformat(span["since"]), date.fromisoformat(span["until"])


def _row(day, ad, found):
    row = {"account_currency": "USD", "date_start": str(day), "date_stop": str(day), "impressions": "100"}
    row |= {"campaign_id": "11", "campaign_name": "Winter", "adset_id": "21", "adset_name": "Broad"}
    row |= {"ad_id": ad, "ad_name": f"Ad {ad}", "spend": str(sum(Decimal(spend.spend) for spend in found))}
    for name, field in [("actions", "purchases"), ("action_values", "revenue")]:
        if total := sum(Decimal(getattr(spend, field)) for spend in found):
            row[name] = [{"action_type": "omni_add_to_cart", "value": "999"}]
            row[name] += [{"action_type": kind, "value": str(total)} for kind in PURCHASE_TYPES]
    return row
