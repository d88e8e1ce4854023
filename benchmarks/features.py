"""Times each report through each interface that gives it, on a small ledger and on a million rows."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import ledger
from gauges import memory_mb, require_same, time_in_turn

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
            print(days or "all time")
            lifecycle = partial(download, http, f"{API}/reports/lifecycle?{days}")
            for name, path in paths.items():
                if only in name:
                    feature = partial(download, http, path)
                    base, seconds = time_in_turn(lifecycle, feature, rounds=ROUNDS, long_seconds=LONG_SECONDS)
                    against = f"{seconds / base:8.1f} times the lifecycle report's {base * 1e3:,.0f} ms"
                    print(f"  {name:24}{seconds * 1e3:9,.0f} ms{against}")
        for arguments in (*COMMANDS, *REMOVALS):
            if only in arguments[0]:
                run = partial(command, *arguments, f"--client={ledger.ADDRESS.client}")
                [seconds] = time_in_turn(run, rounds=1 if arguments in REMOVALS else ROUNDS)
                print(f"salesledger {arguments[0]:14}{seconds * 1e3:9,.0f} ms")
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
