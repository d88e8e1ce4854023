"""Sends single sales at a steady pace, and fails if active parts, memory or the inbox's backlog keep growing."""

import argparse
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from gauges import memory_mb, require_same

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from app.runtime import act_as_service, open_runtime
from app.server import serve_in_thread
from app.settings import Settings
from tests.support.brand import Brand, ok, sale
from tests.vendors.generic import webhook

SAMPLES = 60
NOISE = {"active parts": 10, "resident MB": 10, "backlog": 10}
"""A gauge may rise by this much, and by a twentieth, without being said to grow."""


def sample(store):
    [parts] = store.db.select_column(
        int, "SELECT count() FROM system.parts WHERE active AND database = currentDatabase()"
    )
    return (
        parts,
        memory_mb(os.getpid(), "VmRSS"),
        sum(waiting.entries for waiting in store.inbox.read_backlog().values()),
    )


def soak(store, brands, sales, rate):
    """The samples, taken at even steps."""
    started, samples = time.monotonic(), []
    for number in range(sales):
        time.sleep(max(started + number / rate - time.monotonic(), 0))
        if number * SAMPLES >= len(samples) * sales:
            samples.append(sample(store))
        document = sale(f"order-{number}", "10.00", datetime.now(UTC).isoformat(), f"customer-{number % 997}")
        ok(brands[number % len(brands)].post(*webhook(document)))
    for brand in brands:
        brand.settle()
    require_same(sum(brand.totals("unique_orders")[0] for brand in brands), sales)
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=float, default=1, help="sales a second, each a webhook of its own")
    parser.add_argument("--clients", type=int, default=5)
    options = parser.parse_args()
    if (sales := int(options.minutes * 60 * options.rate)) < SAMPLES:
        parser.error(f"That makes fewer than {SAMPLES} sales. Raise --minutes or --rate.")
    # The service runs in this process, since no other can ask an embedded ClickHouse about its parts.
    with (
        TemporaryDirectory() as folder,
        open_runtime(Settings.model_construct(data_dir=Path(folder))) as runtime,
        serve_in_thread(runtime, act_as_service) as url,
        httpx.Client(base_url=url, headers={"Authorization": f"Bearer {runtime.admin_key}"}, timeout=60) as api,
    ):
        brands = [Brand.create(api, f"brand-{number}") for number in range(options.clients)]
        samples = soak(runtime.store, brands, sales, options.rate)

    print(
        f"{sales:,} sales in {options.minutes:g} minutes, for {time.process_time():.0f} s of CPU. Medians by quarter:"
    )
    growing, quarter = [], SAMPLES // 4
    for (name, noise), values in zip(NOISE.items(), zip(*samples, strict=True), strict=True):
        quarters = [median(values[first : first + quarter]) for first in range(0, SAMPLES, quarter)]
        print(f"{name:14}{''.join(f'{value:8,.0f}' for value in quarters)}   at most {max(values):,.0f}")
        # The first quarter is left to caches and pools to fill.
        if quarters[3] > max(quarters[1] * 1.05 + noise, quarters[2]):
            growing.append(name)
    if growing:
        sys.exit(f"Still growing: {', '.join(growing)}.")


if __name__ == "__main__":
    main()
