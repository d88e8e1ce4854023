"""The Google Ads API for one customer, and Google's token endpoint."""

import json
import re
from urllib.parse import parse_qsl

from tests.vendors.simulator import Reply, Server

CUSTOMER, TOKEN = "1234567890", "ya29.a-secret-token"
GRANT = {"client_id": "an-app", "client_secret": "a-secret-of-the-app", "refresh_token": "1//a-secret-refresh"}
_QUERY = re.compile(r"SELECT (.+) FROM (campaign|ad_group_ad) WHERE segments.date BETWEEN '(.+)' AND '(.+)'")


def failure(name, code=403):
    details = [{"errors": [{"errorCode": {"someError": name}, "message": f"About {TOKEN}"}]}]
    return {"error": {"code": code, "message": f"About {TOKEN}", "details": details}}


class GoogleAds(Server):
    vendor, secret, page_size = "google_ads", None, 2

    def __init__(self):
        super().__init__()
        self.credentials = GRANT | {"customer_id": "123-456-7890"}
        self.spent = {}
        self.instead = []
        """Replies to the next queries."""
        self.edit = lambda row: row

    def spend(self, day, campaign, micros, value=0, conversions=0, group=None, ad=None):
        """A campaign without an ad is Performance Max."""
        self.spent[str(day), campaign, group, ad] = micros, value, conversions

    def answer(self, request):
        if request.path == "/o/oauth2/token":
            is_good = dict(parse_qsl(request.body.decode())) == GRANT | {"grant_type": "refresh_token"}
            return Reply({"access_token": TOKEN}) if is_good else Reply({"error": "invalid_grant"}, 400)
        if self.instead:
            return self.instead.pop(0)
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Reply([{"error": {"code": 401}}], 401)
        if not request.path.endswith(f"/customers/{CUSTOMER}/googleAds:searchStream") or self.fault == "refused":
            return Reply([failure("USER_PERMISSION_DENIED")], 403)
        rows = (
            [] if self.fault == "empty" else self._rows(*_QUERY.fullmatch(json.loads(request.body)["query"]).groups())
        )
        batches = [{"results": rows[i : i + self.page_size]} for i in range(0, len(rows), self.page_size)]
        if self.fault == "truncated":
            return Reply(json.dumps(batches).encode()[:-1])
        return Reply(batches * 2 if self.fault == "looping" else batches)

    def _rows(self, fields, resource, first, last):
        groups = {}
        for (day, campaign, group, ad), figures in self.spent.items():
            if first <= day <= last and (ad or resource == "campaign"):
                below = () if resource == "campaign" else (group, ad)
                groups.setdefault((day, campaign, *below), []).append(figures)
        rows = []
        for (day, campaign, *below), found in groups.items():
            micros, value, conversions = map(sum, zip(*found, strict=True))
            if not (micros or value or conversions or "metrics.impressions" in fields):
                continue
            metrics = {"costMicros": micros and str(micros), "conversionsValue": value, "conversions": conversions}
            row = {"segments": {"date": day}, "customer": {"currencyCode": "USD"}}
            row["campaign"] = {"id": campaign, "name": f"Campaign {campaign}"}
            row["metrics"] = {"impressions": "100"} | {name: value for name, value in metrics.items() if value}
            if below:
                row |= {"adGroup": {"id": below[0], "name": f"Group {below[0]}"}, "adGroupAd": {"ad": {"id": below[1]}}}
            rows.append(self.edit(row))
        return rows
