"""Imports files as whole processes: beside dlt, a second time, in each format, and at ten times the size."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
import sales_files

HERE = Path(__file__).resolve().parent
SALESLEDGER = Path(sys.executable).with_name("salesledger")
ROUNDS = 3
RETAIL_OPTIONS = (
    *("--currency=GBP", "--timezone=Europe/London", "--map=order_id=InvoiceNo", "--map=customer_id=CustomerID"),
    *("--map=transaction_at=InvoiceDate", "--map=unit_price=UnitPrice", "--map=quantity=Quantity"),
    "--map=product_id=StockCode",
)
FORMATS = {
    "JSON Lines": sales_files.write_json_lines,
    "Parquet": sales_files.write_parquet,
    "XLSX": sales_files.write_xlsx,
    "Shopify's export": sales_files.write_shopify_export,
    "Stripe's export": sales_files.write_stripe_export,
}
OPTIONS = {"Stripe's export": ["--vendor=stripe"]}


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str
    total: Decimal | None = None


def measure(command, folder, **settings):
    """A whole process, from its start to its exit."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SALESLEDGER_")}
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment | settings, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(time.perf_counter() - started, usage.ru_maxrss * unit / 1e6, output)


def import_in_turn(*files, options=()):
    """Imports each file into one new data folder."""
    with TemporaryDirectory() as folder:
        run = partial(measure, folder=folder, SALESLEDGER_DATA_DIR=folder)
        runs = []
        for file in files:
            imported = run([SALESLEDGER, "import", file, "--client=bench", *options])
            report = json.loads(run([SALESLEDGER, "report", "--client=bench", "--json"]).output)
            runs.append(imported._replace(total=Decimal(report["totals"]["net_revenue"])))
        return runs


def load_with_dlt(file, python, amount):
    with TemporaryDirectory() as folder:
        settings = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": folder}
        run = measure([python, HERE / "dlt_peer.py", file, folder, amount], folder, **settings)
        return run._replace(total=Decimal(json.loads(run.output)["total"]))


def show(name, runs, lines, total):
    """Returns the median time. Exits unless each run came to the total."""
    if wrong := {run.total for run in runs} - {total}:
        sys.exit(f"{name} came to {wrong.pop()}, not {total}.")
    seconds, peak = statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs)
    each = ", ".join(f"{run.seconds:.1f}" for run in runs)
    print(f"{name:20}{seconds:7.1f} s{lines / seconds:10,.0f} lines/s{peak:8,.0f} MB at peak   ({each} s)")
    return seconds


def compare_with_dlt(name, file, lines, total, python, amount, options=()):
    """Returns salesledger's median time. The two take turns, so that a drifting machine treats both alike."""
    turns = [(*import_in_turn(file, options=options), load_with_dlt(file, python, amount)) for _ in range(ROUNDS)]
    ours, theirs = zip(*turns, strict=True)
    seconds = show(name, ours, lines, total)
    print(f"  {show('dlt, by Arrow', theirs, lines, total) / seconds:.2f} of its speed")
    return seconds


def compare_retail(file, python):
    if not file.exists():
        print(f"Skipped: there is no {file}. docs/development/benchmarks.md says where to get it.")
        return
    lines = pl.read_csv(file, infer_schema=False).select("UnitPrice", "Quantity").rows()
    total = sum(Decimal(price) * Decimal(quantity) for price, quantity in lines)
    amount = "quantity::DECIMAL(18, 0) * unit_price::DECIMAL(18, 4)"
    compare_with_dlt("the retail file", file, len(lines), total, python, amount, RETAIL_OPTIONS)


def compare_second_imports(file, count, total):
    """The overlapping file lacks the first twentieth of the orders, and has as many new ones."""
    later = list(sales_files.make_orders(count, first=count // 20))
    overlapping = file.with_name("overlapping.csv.gz")
    sales_files.write_csv(overlapping, later)
    first, again, overlapped = zip(*(import_in_turn(file, file, overlapping) for _ in range(ROUNDS)), strict=True)
    seconds = show("first", first, count, total)
    print(f"  {show('the same again', again, count, total) / seconds:.2f} times as long")
    grown = total + sales_files.add_up(later[-(count // 20) :])
    print(f"  {show('mostly overlapping', overlapped, count, grown) / seconds:.2f} times as long")


def compare_formats(folder, count):
    """The formats take turns, so that a drifting machine treats all alike."""
    orders = list(sales_files.make_orders(count))
    writers = {"CSV": sales_files.write_csv, **FORMATS}
    runs = {name: [] for name in writers}
    for name, write in writers.items():
        write(folder / name, orders)
    for _ in range(ROUNDS):
        for name in writers:
            runs[name] += import_in_turn(folder / name, options=OPTIONS.get(name, ()))
    times = {name: show(name, runs[name], count, sales_files.add_up(orders)) for name in writers}
    print("  " + ", ".join(f"{name} {times[name] / times['CSV']:.1f}" for name in FORMATS) + " times as long as CSV")


def compare_ten_times(folder, count, seconds):
    sales_files.write_csv(folder / "large.csv.gz", sales_files.make_orders(10 * count))
    total = sales_files.add_up(sales_files.make_orders(10 * count))
    large = show("ten times as many", import_in_turn(folder / "large.csv.gz"), 10 * count, total)
    print(f"  {large / seconds:.1f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has requirements.txt")
    parser.add_argument("--retail", type=Path, default=HERE / "../../shared/samples/retail/online_retail.csv.gz")
    parser.add_argument("--orders", type=int, default=500_000)
    options = parser.parse_args()
    python, count = options.peer_python.absolute(), options.orders
    with TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "orders.csv.gz"
        sales_files.write_csv(file, sales_files.make_orders(count))
        total = sales_files.add_up(sales_files.make_orders(count))
        seconds = compare_with_dlt("one-line orders", file, count, total, python, "amount::DECIMAL(18, 4)")
        compare_retail(options.retail.resolve(), python)
        compare_second_imports(file, count, total)
        compare_formats(folder, count * 2 // 5)
        compare_ten_times(folder, count, seconds)


if __name__ == "__main__":
    main()
