"""Replays and reports on a large ledger beside DuckDB, and lands late sales in it and in a small one."""

import argparse
import json
import random
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import ledger
from gauges import memory_mb, p99, require_same, wait_for

from app.reports.common.measures import SELECT_MEASURES
from tests.support.brand import Brand, ok, sale
from tests.support.processes import Command
from tests.vendors.generic import webhook

MONTH = timedelta(days=30)
REPLAYS, REPORTS = 3, 21

_ENUMS = "status", "excluded_as", "classification_method", "explicit_class", "transaction_class", "sale_class"
_EXPORT = f"""
    INSERT INTO FUNCTION file({{file:String}}, Parquet)
    SELECT connector, order_id, customer_identity_sha, transaction_at, is_refund, is_chargeback, is_rebill, net_value,
        tax, shipping, currency, window_started_at, window_has_upsell,
        {", ".join(f"toString({name}) AS {name}" for name in _ENUMS)}
    FROM v_sales
"""
_WINDOWS = """
    SELECT count(), sum(toUnixTimestamp(window_started_at)) FROM v_sales WHERE transaction_class = 'initial_sale'
"""


def make(folder, rows):
    """A data folder, and a Parquet file of the same rows. Returns the count and the summed starts of the windows."""
    with ledger.store_in(folder / "data") as store:
        ledger.fill(store, rows)
        store.db.execute(_EXPORT, file=str(folder / "sales.parquet"))
        return store.db.select(list[int], _WINDOWS)[0]


def peer(python, folder):
    asked = {"measures": SELECT_MEASURES, "start": ledger.END - MONTH, "end": ledger.END}
    asked = json.dumps(asked | {"replays": REPLAYS, "reports": REPORTS}, default=str)
    command = [python, Path(__file__).with_name("duckdb_peer.py"), folder / "sales.parquet"]
    return json.loads(subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True).stdout)


def timed(work, rounds):
    """The median of the seconds, and the last answer."""
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - started)
    return median(seconds), answer


def open_brand(api):
    brand = Brand(api, ledger.ADDRESS.client, ledger.ADDRESS.connector)
    # A service first checks that its log is whole, which is no part of any work measured here.
    brand.replay(customer="0" * 64)
    return brand


def replay(brand):
    job = brand.finish(brand.http.post(f"{brand.connector_path}/replays", json={"full": True}), seconds=1_200)
    require_same((job["status"], job["rows_written"]), ("succeeded", 0))


def late_sale(brand, rows, number):
    """The seconds until a sale is in its day's report. It comes before a stored visit, whose window it takes over."""
    customer, at = ledger.visit(rows, number)
    at -= timedelta(minutes=1)
    day = {"start": at.date(), "end": at.date()}
    before = Decimal(brand.totals(**day))
    started = time.perf_counter()
    ok(brand.post(*webhook(sale(f"late-{number}", "10.00", at.isoformat(), str(customer)))))
    wait_for(lambda: Decimal(brand.totals(**day)) == before + 10, pause=0.01, seconds=60)
    seconds = time.perf_counter() - started
    brand.settle()
    return seconds


def against_duckdb(brand, theirs, windows):
    seconds, _ = timed(lambda: replay(brand), REPLAYS)
    require_same(windows, theirs["replay"]["answer"])
    duck, peak = median(theirs["replay"]["seconds"]), memory_mb(brand.http.process.pid)
    print(f"full replay    {seconds:.1f} s in {peak:,.0f} MB, DuckDB {duck:.1f} s: {duck / seconds:.2f} of its speed")

    days = {"start": (ledger.END - MONTH).date(), "end": ledger.END.date() - timedelta(days=1)}
    seconds, report = timed(lambda: brand.report(**days), REPORTS)
    require_same(*([Decimal(str(v)) for v in side] for side in (report["totals"].values(), theirs["report"]["answer"])))
    duck = median(theirs["report"]["seconds"])
    print(f"30-day report  {seconds * 1e3:.0f} ms, DuckDB {duck * 1e3:.0f} ms: {seconds / duck:.2f} times its time")


def time_economics(brand, theirs):
    days = {"start": (ledger.END - MONTH).date(), "end": ledger.END.date() - timedelta(days=1)}
    plain, lifecycle = timed(lambda: brand.report(**days), REPORTS)
    seconds, funnels = timed(lambda: brand.get("reports/funnels", group_by="product", **days), REPORTS)
    require_same(sum(row["checkouts"] for row in funnels["rows"]), lifecycle["totals"]["checkouts"])
    print(
        f"30-day funnels {seconds * 1e3:.0f} ms, lifecycle {plain * 1e3:.0f} ms: {seconds / plain:.2f} times its time"
    )

    seconds, cohorts = timed(lambda: brand.get("reports/cohorts"), REPLAYS)
    for row, (month, customers, ages, rebills) in zip(cohorts["rows"], *theirs["cohorts"]["answer"], strict=True):
        own = [[age["customers"], age["revenue"], age["repeat_customers"]] for age in row["ltv"]]
        require_same((row["key"], row["customers"]), (month, customers))
        require_same(*([Decimal(value or 0) for age in side for value in age] for side in (own, ages)))
        require_same([[cycle["cycle"], cycle["due"], cycle["billed"]] for cycle in row["rebills"]], rebills or [])
    duck, peak = median(theirs["cohorts"]["seconds"]), memory_mb(brand.http.process.pid)
    print(f"all cohorts    {seconds:.2f} s in {peak:,.0f} MB, DuckDB {duck:.2f} s: {seconds / duck:.2f} times its time")


def against_a_small_ledger(brands, sizes, sales):
    chance = random.Random(1)
    visits = [chance.sample(range(ledger.visits_in(rows)), sales) for rows in sizes]
    # The two take turns, so that a machine whose speed drifts treats both alike.
    turns = [list(map(late_sale, brands, sizes, numbers)) for numbers in zip(*visits, strict=True)]
    large, small = zip(*turns, strict=True)
    for rows, seconds in zip(sizes, (large, small), strict=True):
        print(f"one late sale  {median(seconds) * 1e3:.0f} ms, p99 {p99(seconds) * 1e3:.0f} ms, among {rows:,} rows")
    print(f"               {median(large) / median(small):.2f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has duckdb")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--small-rows", type=int, default=1_000_000)
    parser.add_argument("--late-sales", type=int, default=100)
    options = parser.parse_args()
    sizes = options.rows, options.small_rows
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        folders = Path(first), Path(second)
        # A process can open only one data folder.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            windows, _ = pool.map(make, folders, sizes)
        peers = [peer(options.peer_python.absolute(), folder) for folder in folders]
        for folder, rows, theirs in zip(folders, sizes, peers, strict=True):
            print(f"{rows:,} rows")
            # In a service of its own, so that the peak of memory is these reports'.
            with Command(folder).serve() as api:
                time_economics(open_brand(api), theirs)

        print(f"{options.rows:,} rows of {ledger.customers_in(options.rows):,} customers, in {windows[0]:,} windows")
        with Command(folders[0]).serve() as large, Command(folders[1]).serve() as small:
            brands = [open_brand(large), open_brand(small)]
            against_duckdb(brands[0], peers[0], windows)
            against_a_small_ledger(brands, sizes, options.late_sales)


if __name__ == "__main__":
    main()
