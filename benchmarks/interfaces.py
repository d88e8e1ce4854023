"""Times the report on every client against one client's, and the command line against a running service."""

import argparse
import os
import re
import subprocess
import sys
import time
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from gauges import time_in_turn

SALESLEDGER = Path(sys.executable).with_name("salesledger")
MARCH = {"from": "2026-03-01", "to": "2026-03-31"}
ROUNDS = 7


def write_sales(count):
    lines = (f"{n},2026-03-{n % 28 + 1:02} 10:{n % 60:02},c{n % 50},{n % 90 + 1}.50" for n in range(count))
    return "\n".join(["order_id,transaction_at,customer_id,amount", *lines, ""])


def load_clients(http, clients, sales):
    for number in range(clients):
        http.post(f"/v1/clients/brand-{number}/imports", content=write_sales(sales)).raise_for_status()
    deadline = time.monotonic() + 600
    while any(health["pending"] for health in http.get("/v1/sync-health").json()["items"]):
        assert time.monotonic() < deadline, "the imports did not finish"
        time.sleep(1)


def compare_paths(http, name, of_all, of_one):
    def fetch(path):
        http.get(path, params=MARCH).raise_for_status()

    every, single = time_in_turn(partial(fetch, of_all), partial(fetch, of_one), rounds=ROUNDS)
    print(f"{name}: every client {every * 1000:.0f} ms, one client {single * 1000:.0f} ms: {every / single:.1f} times")


def compare_commands(environment):
    def run(*arguments):
        subprocess.run([SALESLEDGER, *arguments], env=environment, capture_output=True, check=True)

    helping, reporting = time_in_turn(partial(run, "--help"), partial(run, "report", "--client=brand-0"), rounds=ROUNDS)
    print(f"--help {helping:.2f} s, report {reporting:.2f} s: {reporting / helping:.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=300)
    parser.add_argument("--sales", type=int, default=200, help="for each client")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        clean = {name: value for name, value in os.environ.items() if not name.startswith("SALESLEDGER_")}
        environment = clean | {"SALESLEDGER_DATA_DIR": folder}
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([SALESLEDGER, "serve", "--port=0"], env=environment, cwd=folder, **quiet) as service:
            try:
                url = re.search(r"http://[\d.:]+", service.stdout.readline())[0]
                key = (Path(folder) / "admin_key").read_text()
                http = httpx.Client(
                    base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=False
                )
                http.post("/sign-in", data={"key": key})
                load_clients(http, options.clients, options.sales)

                reports = http.get("/v1/reports/lifecycle", params=MARCH).json()["items"]
                expected = sum(Decimal(f"{n % 90 + 1}.50") for n in range(options.sales))
                assert [Decimal(report["totals"]["net_revenue"]) for report in reports] == [expected] * options.clients

                print(f"{options.clients} clients with {options.sales} sales each; median of {ROUNDS}")
                compare_paths(http, "API", "/v1/reports/lifecycle", "/v1/clients/brand-0/reports/lifecycle")
                compare_paths(http, "page", "/", "/clients/brand-0")
                compare_commands(environment)
            finally:
                service.terminate()


if __name__ == "__main__":
    main()
