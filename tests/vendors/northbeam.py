"""Northbeam's Data Export API, and the host of its signed links."""

import csv
import io
import json
from datetime import date
from typing import NamedTuple

from tests.vendors.simulator import Reply, Simulator

SIGNATURE = "a-secret-signature"
LEVELS = ("platform", "campaign", "adset", "ad")
_HEADERS = {"revAttributed": "a_default_header", "rev": "rev", "txns": "transactions", "spend": "spend"}
_MODES = {"accrual": "Accrual performance", "cash": "Cash snapshot"}


class Credit(NamedTuple):
    """What one ad has on one day. Each thing's name is `name of ID`."""

    day: date
    revenue: str
    platform: str = "Facebook Ads"
    ids: tuple = ("11", "21", "31")
    spend: str = "7.5"
    transactions: str = "0.5"
    cash: str = "1000"


class Northbeam(Simulator):
    vendor = "northbeam"
    # It has no orders.
    sell = refund = delete = garble = webhook = None

    def __init__(self):
        super().__init__()
        self.credentials = {"api_key": "a-secret-key", "client_id": "an-account"}
        self.models = {"northbeam_custom": "Clicks only", "northbeam_custom__va": "Clicks + Modeled Views"}
        self.credits = []
        self.orders = []
        self.statuses = ["SUCCESS"]
        """What the polls of each export are told. The last one repeats."""
        self.parts = 1
        self.link = lambda path: f"{self.url}{path}?signature={SIGNATURE}"
        self.serve = lambda text: Reply(text.encode())
        self._polls = 0

    def answer(self, request):
        if request.path.startswith("/files/"):
            if "authorization" in request.headers or request.query != {"signature": SIGNATURE}:
                return Reply(b"<Error>Only one way of signing is allowed</Error>", 400)
            number, part = map(int, request.path.split("/")[2:])
            return self.serve(self.csv(self.orders[number], part))
        given = [request.headers.get(name, "").removeprefix("Basic ") for name in ("authorization", "data-client-id")]
        if given != list(self.credentials.values()):
            return Reply({"error": f"{given} is not known"}, 401)
        match request.method, request.path.removeprefix("/v1/exports/").split("/"):
            case "GET", ["attribution-models"]:
                return Reply({"attribution_models": [{"id": key, "name": name} for key, name in self.models.items()]})
            case "GET", ["breakdowns"]:
                values = sorted({"Unattributed", *(credit.platform for credit in self.credits)})
                return Reply({"breakdowns": [{"key": "Platform (Northbeam)", "values": values}]})
            case "POST", ["data-export"]:
                return self._take(json.loads(request.body))
            case "GET", ["data-export", "result", number]:
                status = self.statuses[min(self._polls, len(self.statuses) - 1)]
                self._polls += 1
                links = [self.link(f"/files/{number}/{part}") for part in range(self.parts)]
                return Reply({"status": status, "result": links if status == "SUCCESS" else None})
        return Reply({"error": "Not found"}, 404)

    def _take(self, order):
        asked = order["attribution_options"]
        is_sound = (
            all("T" in bound for bound in order["period_options"].values())
            and all(breakdown["values"] for breakdown in order["breakdowns"])
            and all(metric["id"] in _HEADERS for metric in order["metrics"])
            and set(asked["attribution_models"]) <= set(self.models)
            and set(asked["attribution_windows"]) <= {"1", "3", "7", "14", "30", "60", "90"}
        )
        if not is_sound:
            return Reply({"error": f"Bad body from {self.credentials}"}, 422)
        self.orders.append(order)
        self._polls = 0
        return Reply({"id": str(len(self.orders) - 1)}, 201)

    def csv(self, order, part=0):
        options, levels = order["options"], LEVELS[1 : LEVELS.index(order["level"]) + 1]
        metrics = {metric["id"]: metric.get("label", _HEADERS[metric["id"]]) for metric in order["metrics"]}
        headers = [
            *(["date"] if options.get("export_aggregation") == "DATE" else []),
            "breakdown_platform_northbeam",
            *(f"{level}_name" for level in levels),
            *(f"{level}_id" for level in levels if options.get("include_ids")),
            *("accounting_mode", "attribution_model", "attribution_window", *metrics.values()),
        ]
        writer = csv.DictWriter(text := io.StringIO(), headers, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for credit in self._matching(order)[part :: self.parts]:
            writer.writerows(self._lines(credit, order["attribution_options"], metrics))
        return text.getvalue()

    def _matching(self, order):
        first, last = (order["period_options"][f"period_{end}_at"][:10] for end in ("starting", "ending"))
        return [
            credit
            for credit in self.credits
            if first <= str(credit.day) <= last
            and credit.platform in order["breakdowns"][0]["values"]
            and (credit.spend or not order["options"].get("remove_zero_spend"))
        ]

    def _lines(self, credit, asked, metrics):
        line = {"date": credit.day, "breakdown_platform_northbeam": credit.platform}
        for level, its_id in zip(LEVELS[1:], credit.ids, strict=True):
            line |= {f"{level}_id": its_id, f"{level}_name": f"name of {its_id}" if its_id else "(no name)"}
        # Cash lines come whether or not they are asked for.
        for mode in dict.fromkeys([*asked["accounting_modes"], "cash"]):
            revenue = {"revAttributed": credit.revenue} if mode == "accrual" else {"rev": credit.cash}
            figures = {"spend": credit.spend, "txns": credit.transactions} | revenue
            yield line | {
                "accounting_mode": _MODES[mode],
                "attribution_model": self.models[asked["attribution_models"][0]],
                "attribution_window": asked["attribution_windows"][0] if mode == "accrual" else "lifetime",
                **{header: figures.get(metric, "") for metric, header in metrics.items()},
            }
