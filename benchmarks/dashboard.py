"""A client's page, against the lifecycle report for the same days on the same ledger."""

import argparse
import statistics
import sys
import time
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import ledger

from app.runtime import act_as_command, open_runtime
from app.server import serve_in_thread
from app.settings import Settings

CLIENT = ledger.ADDRESS.client
LAST = ledger.END.date() - timedelta(1)
PERIODS = {f"{days} days": {"from": str(LAST - timedelta(days - 1)), "to": str(LAST)} for days in (30, 365)}


def timed(http, path, query):
    began = time.perf_counter()
    reply = http.get(path, params=query).raise_for_status()
    return time.perf_counter() - began, reply


def compare(http, days, rounds):
    """The median seconds of the report and of the page, taken in turns."""
    pairs = []
    for _ in range(rounds):
        of_report, report = timed(http, f"/v1/clients/{CLIENT}/reports/lifecycle", days)
        of_page, page = timed(http, f"/clients/{CLIENT}", days or {"period": "all"})
        net = Decimal(report.json()["totals"]["net_revenue"])
        if not net or f"${net:,}" not in page.text:
            sys.exit(f"The page does not show the report's net revenue, {net}.")
        pairs.append((of_report, of_page))
    return map(statistics.median, zip(*pairs, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, open_runtime(Settings.model_construct(data_dir=Path(folder))) as runtime:
        ledger.fill(runtime.store, options.rows)
        headers = {"Authorization": f"Bearer {runtime.admin_key}"}
        with (
            serve_in_thread(runtime, act_as_command) as url,
            httpx.Client(base_url=url, headers=headers, timeout=120) as http,
        ):
            http.post("/sign-in", data={"key": runtime.admin_key})
            print(f"{options.rows:,} ledger rows; median of {options.rounds}")
            for name, days in (PERIODS | {"all time": {}}).items():
                report, page = compare(http, days, options.rounds)
                print(f"{name:9} report {report * 1000:5.0f} ms  page {page * 1000:5.0f} ms  {page / report:.1f} times")


if __name__ == "__main__":
    main()
