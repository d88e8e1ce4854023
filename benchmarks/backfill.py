"""Backfills a simulated vendor's sales, and only fetches and parses the same pages, in the same run."""

import argparse
import json
import multiprocessing
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.processes import Command
from tests.vendors.checkout_champ import CheckoutChamp
from tests.vendors.hyros import ROOT, Hyros
from tests.vendors.stripe import Stripe
from tests.vendors.woocommerce import WooCommerce

PER_DAY = 1_000
PAGING = "offset", "starting_after"
STRIPE_KEY = Stripe.credentials["api_key"]
WOOCOMMERCE_KEY = WooCommerce.credentials["consumer_key"], WooCommerce.credentials["consumer_secret"]
LAST_DAY = datetime(2026, 5, 31, 5, tzinfo=UTC)


def checkout_champ_amounts(client, day):
    login = {"loginId": CheckoutChamp.credentials["login_id"], "password": CheckoutChamp.credentials["password"]}
    query = {"startDate": f"{day:%m/%d/%Y}", "endDate": f"{day:%m/%d/%Y}", "resultsPerPage": 200, "sortDir": 1}
    for page in range(1, PER_DAY // 200 + 1):
        reply = client.post("/transactions/query/", data=query | login | {"page": page})
        yield from (row["totalAmount"] for row in json.loads(reply.content)["message"]["data"])


def hyros_amounts(client, day):
    query = {"fromDate": f"{day:%F}T00:00:00Z", "toDate": f"{day:%F}T23:59:59Z", "pageSize": 250}
    for _ in range(PER_DAY // 250):
        reply = client.get(f"{ROOT}/sales", params=query, headers={"API-Key": Hyros.credentials["api_key"]})
        page = json.loads(reply.content, parse_float=str)
        query["pageId"] = page.get("nextPageId")
        yield from (row["price"]["price"] for row in page["result"])


def stripe_amounts(client, day):
    query = {"created[gte]": int(day.timestamp()), "created[lt]": int(day.timestamp()) + 86_400, "limit": 100}
    for _ in range(PER_DAY // 100):
        reply = client.get("/v1/charges", params=query, headers={"Authorization": f"Bearer {STRIPE_KEY}"})
        page = json.loads(reply.content)["data"]
        query["starting_after"] = page[-1]["id"]
        yield from (Decimal(row["amount_captured"]) / 100 for row in page)


def woocommerce_amounts(client, day):
    after = day - timedelta(seconds=1)
    query = {"after": f"{after:%FT%T}", "before": f"{day + timedelta(1):%FT%T}", "dates_are_gmt": "true"}
    for offset in range(0, PER_DAY, 100):
        page = query | {"per_page": 100, "offset": offset}
        reply = client.get("/wp-json/wc/v3/orders", params=page, auth=WOOCOMMERCE_KEY)
        yield from (row["total"] for row in json.loads(reply.content))


def remember_lists(simulator, get_query):
    """Make a simulator search its records once for each list, and not for each page, as an index would."""
    lists = {}

    class Indexed(simulator):
        def _find(self, *arguments):
            filters = {name: value for name, value in get_query(*arguments).items() if name not in PAGING}
            key = json.dumps(filters)
            if key not in lists:
                lists[key] = super()._find(*arguments)
            return lists[key]

    return Indexed


VENDORS = {
    "checkout_champ": (CheckoutChamp, checkout_champ_amounts),
    "hyros": (Hyros, hyros_amounts),
    "stripe": (remember_lists(Stripe, lambda kind, request: request.query | {"kind": kind}), stripe_amounts),
    "woocommerce": (remember_lists(WooCommerce, dict), woocommerce_amounts),
}
"""Each vendor's simulator, and the peer that reads one day of it."""
DAYS = {"checkout_champ": [10, 100], "hyros": [10, 100], "stripe": [2, 20], "woocommerce": [1, 10]}
"""The last two are smaller, since the pace that their connectors keep to decides their time."""


def simulate(simulator, days, pipe):
    """In a process of its own, so that its work is on neither side's account."""
    with simulator() as vendor:
        for number in range(days * PER_DAY):
            day, place = divmod(number, PER_DAY)
            vendor.sell(LAST_DAY - timedelta(days=day) + timedelta(minutes=place), "19.99", customer=number // 2 + 1)
        pipe.send(vendor.url)
        pipe.recv()


def fetch_only(amounts, url, days):
    started = time.perf_counter()
    with httpx.Client(base_url=url, trust_env=False) as client:
        total = sum(Decimal(amount) for age in range(days) for amount in amounts(client, LAST_DAY - timedelta(age)))
    return time.perf_counter() - started, total


def backfill(simulator, url, days):
    """The seconds from asking to the job's end, the net revenue, and the service's peak memory in MB."""
    with TemporaryDirectory() as folder, Command(Path(folder)).serve() as api:
        settings = {"vendor": simulator.vendor, "base_url": url, "credentials": simulator.credentials}
        api.put("/v1/clients/bench", json={}).raise_for_status()
        api.put("/v1/clients/bench/connectors/sales", json=settings).raise_for_status()
        span = {"from": f"{LAST_DAY - timedelta(days=days - 1):%F}", "to": f"{LAST_DAY:%F}"}
        job = api.post("/v1/clients/bench/connectors/sales/pulls", json=span).json()
        for _ in range(600):
            time.sleep(1)
            if api.get(f"/v1/jobs/{job['id']}").json()["status"] not in ("queued", "running"):
                break
        [health] = api.get("/v1/clients/bench/sync-health").json()["connectors"]
        seconds = (
            datetime.fromisoformat(health["last_pull_at"]) - datetime.fromisoformat(job["created_at"])
        ).total_seconds()
        status = Path(f"/proc/{api.process.pid}/status").read_text()
        total = api.get("/v1/clients/bench/reports/lifecycle").json()["totals"]["net_revenue"]
        return seconds, Decimal(total), int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(vendor, sizes, repeats):
    simulator, amounts = VENDORS[vendor]
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=simulate, args=(simulator, max(sizes), theirs), daemon=True).start()
    url = ours.recv()
    for days in sizes:
        # The two take turns, so that a machine whose speed drifts treats both alike.
        rounds = [(fetch_only(amounts, url, days), backfill(simulator, url, days)) for _ in range(repeats)]
        if any(total != booked for (_, total), (_, booked, _) in rounds):
            sys.exit("The answers differ.")
        peer = statistics.median(seconds for (seconds, _), _ in rounds)
        seconds = statistics.median(seconds for _, (seconds, _, _) in rounds)
        peak = max(peak for _, (_, _, peak) in rounds)
        print(
            f"{vendor}, {days * PER_DAY:7,} sales: backfill {seconds:.1f} s in {peak:,.0f} MB, "
            f"fetch and parse {peer:.1f} s: {peer / seconds:.2f} of its speed"
        )
    ours.send("stop")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vendor", nargs="+", choices=VENDORS, default=list(VENDORS))
    parser.add_argument("--days", nargs="+", type=int, help=f"sizes, at {PER_DAY:,} sales a day")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for vendor in options.vendor:
        measure(vendor, options.days or DAYS[vendor], options.rounds)


if __name__ == "__main__":
    main()
