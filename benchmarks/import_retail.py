"""Imports the UCI Online Retail file, and has dlt load it into DuckDB row by row, in the same run."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SALESLEDGER = Path(sys.executable).with_name("salesledger")
COLUMNS = {
    "order_id": "InvoiceNo",
    "customer_id": "CustomerID",
    "transaction_at": "InvoiceDate",
    "unit_price": "UnitPrice",
    "quantity": "Quantity",
    "product_id": "StockCode",
}


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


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


def ours(file):
    with TemporaryDirectory() as folder:
        options = ["--client=retail", "--currency=GBP", "--timezone=Europe/London"]
        maps = [f"--map={field}={column}" for field, column in COLUMNS.items()]
        run = measure([SALESLEDGER, "import", file, *options, *maps], folder, SALESLEDGER_DATA_DIR=folder)
        report = measure([SALESLEDGER, "report", "--client=retail", "--json"], folder, SALESLEDGER_DATA_DIR=folder)
        return run, Decimal(json.loads(report.output)["totals"]["net_revenue"])


def peer(file, python):
    with TemporaryDirectory() as folder:
        settings = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": folder}
        run = measure([python, HERE / "dlt_peer.py", file, folder], folder, **settings)
        return run, json.loads(run.output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=HERE / "../../shared/samples/retail/online_retail.csv.gz")
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has dlt[duckdb]")
    arguments = parser.parse_args()
    file = arguments.file.resolve()
    if not file.exists():
        print(f"Skipped: there is no {file}. docs/benchmarks.md says where to get it.")
        return

    # The peer runs in the middle, so that a machine whose speed drifts treats both alike.
    before = [ours(file) for _ in range(2)]
    theirs, loaded = peer(file, arguments.peer_python.absolute())
    runs, totals = zip(*before, *(ours(file) for _ in range(2)), strict=True)
    if set(totals) != {Decimal(loaded["total"])}:
        sys.exit(f"The answers differ: {totals} against {loaded['total']}.")

    lines, median = loaded["lines"], statistics.median(run.seconds for run in runs)
    print(f"{lines:,} lines on {os.cpu_count()} cores; both add up to {totals[0]:,}")
    for name, seconds, peak in [
        ("salesledger import", median, max(run.peak_mb for run in runs)),
        ("dlt, row by row", theirs.seconds, theirs.peak_mb),
    ]:
        print(f"{name:20}{seconds:7.1f} s{lines / seconds:10,.0f} lines/s{peak:8,.0f} MB at peak")
    each = ", ".join(f"{run.seconds:.1f}" for run in runs)
    print(f"salesledger is {theirs.seconds / median:.1f} times as fast (the median of {each} s)")


if __name__ == "__main__":
    main()
