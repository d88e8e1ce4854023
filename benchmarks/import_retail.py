"""Imports the UCI Online Retail file beside dlt, beside ten times the file, or with and without the audit log."""

import argparse
import csv
import gzip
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

HERE = Path(__file__).resolve().parent
SALESLEDGER = Path(sys.executable).with_name("salesledger")
ROUNDS = 4
COLUMNS = {
    "order_id": "InvoiceNo",
    "customer_id": "CustomerID",
    "transaction_at": "InvoiceDate",
    "unit_price": "UnitPrice",
    "quantity": "Quantity",
    "product_id": "StockCode",
}
# In a process of its own, since embedded ClickHouse keeps the folder until it exits.
_SQL = """
import sys
from app.runtime import open_runtime
from app.settings import load_settings
with open_runtime(load_settings()) as runtime:
    for statement in sys.argv[1:]:
        runtime.store.db.execute(statement)
"""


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


def ours(file, before=None, after=None):
    """`before` and `after` are SQL, which is not timed."""
    with TemporaryDirectory() as folder:
        run = partial(measure, folder=folder, SALESLEDGER_DATA_DIR=folder)
        options = ["--client=retail", "--currency=GBP", "--timezone=Europe/London"]
        maps = [f"--map={field}={column}" for field, column in COLUMNS.items()]
        if before:
            run([sys.executable, "-c", _SQL, before])
        imported = run([SALESLEDGER, "import", file, *options, *maps])
        if after:
            run([sys.executable, "-c", _SQL, after])
        report = json.loads(run([SALESLEDGER, "report", "--client=retail", "--json"]).output)
        return imported._replace(total=Decimal(report["totals"]["net_revenue"]))


def peer(file, python, way):
    with TemporaryDirectory() as folder:
        settings = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": folder}
        run = measure([python, HERE / "dlt_peer.py", file, folder, way], folder, **settings)
        return run._replace(total=Decimal(json.loads(run.output)["total"]))


def lines_of(file):
    with gzip.open(file, "rt", encoding="utf-8", newline="") as text:
        yield from csv.DictReader(text)


def show(name, runs, lines, total):
    """Returns the median time. Exits unless each run came to the total."""
    if wrong := {run.total for run in runs} - {total}:
        sys.exit(f"{name} came to {wrong.pop()}, not {total}.")
    seconds, peak = statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs)
    each = ", ".join(f"{run.seconds:.1f}" for run in runs)
    print(f"{name:20}{seconds:7.1f} s{lines / seconds:10,.0f} lines/s{peak:8,.0f} MB at peak   ({each} s)")
    return seconds


def beside_dlt(file, lines, total, python):
    # The slow peer runs in the middle, so that a machine whose speed drifts treats all alike.
    runs, by_arrow = [ours(file) for _ in range(2)], [peer(file, python, "arrow")]
    by_rows = [peer(file, python, "rows")]
    by_arrow.append(peer(file, python, "arrow"))
    seconds = show("salesledger import", runs + [ours(file) for _ in range(2)], lines, total)
    for name, theirs in [("dlt, row by row", by_rows), ("dlt, by Arrow", by_arrow)]:
        print(f"  salesledger is {show(name, theirs, lines, total) / seconds:.2f} times as fast")


def ten_times(file, lines, total):
    with TemporaryDirectory() as folder:
        with gzip.open(large := Path(folder, "large.csv.gz"), "wt", 1, encoding="utf-8", newline="") as text:
            writer = csv.DictWriter(text, list(next(lines_of(file))))
            writer.writeheader()
            for copy, line in ((copy, line) for copy in range(10) for line in lines_of(file)):
                ids = (COLUMNS["order_id"], COLUMNS["customer_id"])
                writer.writerow(line | {column: f"{copy}-{line[column]}" for column in ids if line[column]})
        first, tenfold, last = ours(file), ours(large), ours(file)
    once = show("the file", [first, last], lines, total)
    ratio = show("ten times the file", [tenfold], 10 * lines, 10 * total) / once
    print(f"That is {ratio:.1f} times as long.")


def audit_log(file, lines, total):
    """Both start from a folder whose tables are made, so that the view can be dropped from one."""
    check = "SELECT throwIf(count() != {}, 'The log has the wrong count of rows') FROM sales_log".format
    pairs = [
        (ours(file, "SELECT 1", check(lines)), ours(file, "DROP VIEW sales_logger", check(0))) for _ in range(ROUNDS)
    ]
    logged, bare = zip(*pairs, strict=True)
    ratio = show("with the log", logged, lines, total) / show("without it", bare, lines, total)
    print(f"The log adds {ratio - 1:.1%}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=HERE / "../../shared/samples/retail/online_retail.csv.gz")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--peer-python", type=Path, help="compare with dlt, in a Python that has requirements.txt")
    choice.add_argument("--ten-times", action="store_true", help="compare with ten times the orders and customers")
    choice.add_argument("--audit-log", action="store_true", help="compare with an import that is not logged")
    arguments = parser.parse_args()
    file = arguments.file.resolve()
    if not file.exists():
        print(f"Skipped: there is no {file}. docs/development/benchmarks.md says where to get it.")
        return

    lines, total = 0, Decimal(0)
    for line in lines_of(file):
        lines, total = lines + 1, total + Decimal(line[COLUMNS["unit_price"]]) * Decimal(line[COLUMNS["quantity"]])
    print(f"{lines:,} lines on {os.cpu_count()} cores. Every run must add up to {total:,}.")
    if arguments.peer_python:
        beside_dlt(file, lines, total, arguments.peer_python.absolute())
    else:
        (ten_times if arguments.ten_times else audit_log)(file, lines, total)


if __name__ == "__main__":
    main()
