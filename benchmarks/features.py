"""Times each report through each interface that gives it, on a small ledger and on a million rows."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import ledger
from gauges import memory_mb, require_same

from tests.support.brand import ok
from tests.support.processes import Command

ROUNDS = 5
LONG_SECONDS = 3
API = f"/v1/clients/{ledger.ADDRESS.client}"
PAGE = f"/clients/{ledger.ADDRESS.client}"
MONTH = "from=2026-05-01&to=2026-05-31"
ALL_TIME = "from=2024-01-01&to=2026-12-31"
SINCE = "since=2020-01-01"
# Each is compared with the lifecycle report of the same days.
PATHS = {
    "": {
        "coverage": f"{API}/reports/coverage",
        "attribution": f"{API}/reports/attribution",
        "reconciliation": f"{API}/reports/reconciliation",
        "funnels as CSV": f"{API}/reports/funnels?format=csv",
        "upsell paths": f"{API}/reports/upsell-paths",
        "cohorts as CSV": f"{API}/reports/cohorts?format=csv",
        "risk": f"{API}/reports/risk",
        "transactions": f"{API}/transactions",
        "largest transactions": f"{API}/transactions?sort=-amount",
        "orders": f"{API}/orders",
        "explanation": f"{API}/orders/1005/explanation",
        "changes": f"{API}/changes?{SINCE}",
        "overview page": f"{PAGE}?{ALL_TIME}",
        "funnels page": f"{PAGE}/funnels?{ALL_TIME}",
        "cohorts page": f"{PAGE}/cohorts?{ALL_TIME}",
        "risk page": f"{PAGE}/risk?{ALL_TIME}",
        "reconciliation page": f"{PAGE}/reconciliation?{ALL_TIME}",
        "changes page": f"{PAGE}/changes?{SINCE}&{ALL_TIME}",
        "transactions as CSV": f"{API}/transactions?format=csv",
        "changes as CSV": f"{PAGE}/changes?{SINCE}&{ALL_TIME}&csv=changes",
    },
    MONTH: {
        "coverage": f"{API}/reports/coverage?{MONTH}",
        "attribution": f"{API}/reports/attribution?{MONTH}",
        "reconciliation": f"{API}/reports/reconciliation?{MONTH}",
        "transactions": f"{API}/transactions?{MONTH}",
        "orders": f"{API}/orders?{MONTH}",
        "changes": f"{API}/changes?{SINCE}&{MONTH}",
        "overview page": f"{PAGE}?{MONTH}",
        "transactions page": f"{PAGE}/rows?{MONTH}",
        "funnels page": f"{PAGE}/funnels?{MONTH}",
        "paid page": f"{PAGE}/paid?{MONTH}",
        "page's rows as CSV": f"{PAGE}/rows?{MONTH}&csv=rows",
        "transactions as CSV": f"{API}/transactions?format=csv&{MONTH}",
        "changes as CSV": f"{PAGE}/changes?{SINCE}&{MONTH}&csv=changes",
    },
}
COMMANDS = (["report"], ["changes", "--since=2020-01-01"], ["explain", "--order=1005"], ["reconcile"])
# These change the ledger, so each runs once, and last.
REMOVALS = (
    ["erase", "--customer-id=7", f"--connector={ledger.ADDRESS.connector}"],
    ["delete", f"--confirm={ledger.ADDRESS.client}"],
)


def make(folder, rows):
    with ledger.store_in(folder / "data") as store:
        ledger.fill(store, rows)


def time_call(call):
    """The median of a few rounds, or one round of something long."""
    seconds = []
    while len(seconds) < ROUNDS and max(seconds, default=0) < LONG_SECONDS:
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def download(http, path):
    with http.stream("GET", path, timeout=600) as reply:
        reply.raise_for_status()
        return sum(block.count(b"\n") for block in reply.iter_bytes())


def check_answers(http):
    revenue = Decimal(ok(http.get(f"{API}/reports/lifecycle"))["totals"]["net_revenue"])
    changes = ok(http.get(f"{API}/changes?{SINCE}"))
    require_same(sum(Decimal(cause["difference"]) for cause in changes["by_cause"]), revenue)
    require_same(Decimal(ok(http.get(f"{API}/reports/attribution"))["totals"]["revenue"]), revenue)


def time_features(folder, only):
    command = Command(folder)
    with command.serve() as http:
        http.post("/sign-in", data={"key": http.headers["Authorization"].removeprefix("Bearer ")})
        check_answers(http)
        for days, paths in PATHS.items():
            base = time_call(lambda days=days: download(http, f"{API}/reports/lifecycle?{days}"))
            print(f"{days or 'all time'}: the lifecycle report takes {base * 1e3:,.0f} ms")
            for name, path in paths.items():
                if only in name:
                    seconds = time_call(lambda path=path: download(http, path))
                    print(f"  {name:24}{seconds * 1e3:9,.0f} ms{seconds / base:8.1f} times")
        for arguments in COMMANDS:
            if only in arguments[0]:
                seconds = time_call(lambda given=arguments: command(*given, f"--client={ledger.ADDRESS.client}"))
                print(f"salesledger {arguments[0]:14}{seconds * 1e3:9,.0f} ms")
        for arguments in REMOVALS:
            if only in arguments[0]:
                started = time.perf_counter()
                command(*arguments, f"--client={ledger.ADDRESS.client}")
                print(f"salesledger {arguments[0]:14}{(time.perf_counter() - started) * 1e3:9,.0f} ms")
        print(f"The service peaked at {memory_mb(http.process.pid):,.0f} MB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    parser.add_argument("--only", default="", help="time only the features with this in their names")
    options = parser.parse_args()
    for rows in options.rows:
        with TemporaryDirectory() as folder:
            # A process can open only one data folder.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(make, Path(folder), rows).result()
            print(f"{rows:,} rows")
            time_features(Path(folder), options.only)


if __name__ == "__main__":
    main()
