"""Times the sales of 99 clients until they are in their reports: on a quiet service, and while a 100th backfills."""

import argparse
import itertools
import multiprocessing
import time
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from backfill import LAST_DAY, PER_DAY, simulate
from gauges import p99, require_same, wait_for

from tests.support.brand import Brand, ok, sale
from tests.support.processes import Command
from tests.vendors.checkout_champ import CheckoutChamp
from tests.vendors.generic import webhook


def sales(brands):
    """Each brand in turn makes a sale. Yields the seconds until its report has it, and has nothing else that is new."""
    for number in itertools.count():
        before, place = divmod(number, len(brands))
        started = time.perf_counter()
        ok(brands[place].post(*webhook(sale(f"order-{number}", "10.00", customer=f"customer-{number}"))))
        wait_for(lambda: brands[place].totals() == f"{(before + 1) * 10}.00", pause=0.02, seconds=60)  # noqa: B023
        yield time.perf_counter() - started


def measure(api, url, clients, days):
    access = {"base_url": url, "credentials": CheckoutChamp.credentials, "pull_every": 0}
    filling = Brand.create(api, "filling", CheckoutChamp.vendor, **access)
    timed = sales([Brand.create(api, f"brand-{number}") for number in range(clients - 1)])
    quiet = list(itertools.islice(timed, clients - 1))

    span = {"from": f"{LAST_DAY - timedelta(days=days - 1):%F}", "to": f"{LAST_DAY:%F}"}
    job, busy = ok(api.post(f"{filling.connector_path}/pulls", json=span)), []
    for seconds in itertools.islice(timed, 10_000):
        busy.append(seconds)
        if ok(api.get(f"/v1/jobs/{job['id']}"))["status"] not in ("queued", "running"):
            break
    require_same(Decimal(filling.totals()), days * PER_DAY * Decimal("19.99"))
    return quiet, busy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=100)
    parser.add_argument("--days", type=int, default=100, help=f"of the backfill, at {PER_DAY:,} sales a day")
    options = parser.parse_args()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=simulate, args=(CheckoutChamp, options.days, theirs), daemon=True).start()
    with TemporaryDirectory() as folder, Command(Path(folder)).serve() as api:
        quiet, busy = measure(api, ours.recv(), options.clients, options.days)
    ours.send("stop")

    print(f"{options.clients} clients, one of which backfills {options.days * PER_DAY:,} sales")
    for name, seconds in [("before it", quiet), ("during it", busy)]:
        print(f"{name}: {median(seconds) * 1e3:.0f} ms, p99 {p99(seconds) * 1e3:.0f} ms, of {len(seconds)} sales")
    print(f"A sale takes {median(busy) / median(quiet):.1f} times as long, and {max(busy):.2f} s at worst.")


if __name__ == "__main__":
    main()
