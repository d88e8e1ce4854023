"""Backfills simulated Checkout Champ transactions, and only fetches and parses the same pages, in the same run."""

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

PER_DAY = 1_000
ROUNDS = 3
LAST_DAY = datetime(2026, 5, 31, 5, tzinfo=UTC)


def simulate(days, pipe):
    """In a process of its own, so that its work is on neither side's account."""
    with CheckoutChamp() as vendor:
        for number in range(days * PER_DAY):
            day, place = divmod(number, PER_DAY)
            vendor.sell(LAST_DAY - timedelta(days=day) + timedelta(minutes=place), "19.99", customer=number // 2 + 1)
        pipe.send(vendor.url)
        pipe.recv()


def fetch_only(url, days):
    started, total = time.perf_counter(), Decimal(0)
    with httpx.Client(base_url=url, trust_env=False) as client:
        for day in (f"{LAST_DAY - timedelta(days=age):%m/%d/%Y}" for age in range(days)):
            for page in range(1, PER_DAY // 200 + 1):
                query = {"startDate": day, "endDate": day, "page": page, "resultsPerPage": 200, "sortDir": 1}
                login = {
                    "loginId": CheckoutChamp.credentials["login_id"],
                    "password": CheckoutChamp.credentials["password"],
                }
                rows = json.loads(client.post("/transactions/query/", data=query | login).content)["message"]["data"]
                total += sum(Decimal(row["totalAmount"]) for row in rows)
    return time.perf_counter() - started, total


def backfill(url, days):
    """The seconds from asking to the job's end, the net revenue, and the service's peak memory in MB."""
    with TemporaryDirectory() as folder, Command(Path(folder)).serve() as api:
        settings = {"vendor": "checkout_champ", "base_url": url, "credentials": CheckoutChamp.credentials}
        api.put("/v1/clients/bench", json={}).raise_for_status()
        api.put("/v1/clients/bench/connectors/champ", json=settings).raise_for_status()
        span = {"from": f"{LAST_DAY - timedelta(days=days - 1):%F}", "to": f"{LAST_DAY:%F}"}
        job = api.post("/v1/clients/bench/connectors/champ/pulls", json=span).json()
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


def main():
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=simulate, args=(100, theirs), daemon=True).start()
    url = ours.recv()
    for days in (10, 100):
        # The two take turns, so that a machine whose speed drifts treats both alike.
        rounds = [(fetch_only(url, days), backfill(url, days)) for _ in range(ROUNDS)]
        if any(total != booked for (_, total), (_, booked, _) in rounds):
            sys.exit("The answers differ.")
        peer = statistics.median(seconds for (seconds, _), _ in rounds)
        seconds = statistics.median(seconds for _, (seconds, _, _) in rounds)
        peak = max(peak for _, (_, _, peak) in rounds)
        print(
            f"{days * PER_DAY:7,} transactions: backfill {seconds:.1f} s in {peak:,.0f} MB, "
            f"fetch and parse {peer:.1f} s: {peer / seconds:.2f} of its speed"
        )
    ours.send("stop")


if __name__ == "__main__":
    main()
