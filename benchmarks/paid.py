"""The 30-day campaign report, against the 30-day lifecycle report on the same ledger."""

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

from app.accounts.changes import put_connector
from app.ledger.accounts import ConnectorAddress
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath, Snapshot
from app.runtime import act_as_command, open_runtime
from app.server import serve_in_thread
from app.settings import Settings

ADS, CAMPAIGNS = 400, 40
"""As many as the ledger's UTM values name."""
SPEND = Decimal("12.34")
LAST = ledger.END.date() - timedelta(1)
DAYS = {"from": str(LAST - timedelta(29)), "to": str(LAST)}


def add_ads(store, ad_days):
    address = ConnectorAddress(ledger.ADDRESS.client, "meta")
    put_connector(store, address, {"vendor": "meta_ads"})
    places = [
        AdPath(
            platform="meta",
            account_id="1",
            campaign_id=str(1000 + n % CAMPAIGNS),
            campaign_name=f"campaign-{n % CAMPAIGNS}",
            adset_id=str(2000 + n % (2 * CAMPAIGNS)),
            adset_name=f"adset-{n % (2 * CAMPAIGNS)}",
            ad_id=str(3000 + n),
            ad_name=f"ad-{n}",
        )
        for n in range(ADS)
    ]
    facts = tuple(AdMetrics(ad_path=place, currency="USD", spend=SPEND, revenue=2 * SPEND) for place in places)
    days = [
        Snapshot(account="1", level=AdLevel.AD, day=LAST - timedelta(n), facts=facts) for n in range(ad_days // ADS)
    ]
    store.snapshots(address).save(days, "generated", ledger.END)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--ad-days", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, open_runtime(Settings.model_construct(data_dir=Path(folder))) as runtime:
        ledger.fill(runtime.store, options.rows)
        add_ads(runtime.store, options.ad_days)
        headers = {"Authorization": f"Bearer {runtime.admin_key}"}
        with (
            serve_in_thread(runtime, act_as_command) as url,
            httpx.Client(base_url=url, headers=headers, timeout=120) as http,
        ):
            queries = {"lifecycle": DAYS} | dict.fromkeys(
                ("attribution", "paid-acquisition"), DAYS | {"grain": "campaign"}
            )
            seconds, totals = {name: [] for name in queries}, {}
            for _ in range(options.rounds):
                for name, query in queries.items():
                    began = time.perf_counter()
                    reply = http.get(f"/v1/clients/{ledger.ADDRESS.client}/reports/{name}", params=query)
                    seconds[name].append(time.perf_counter() - began)
                    totals[name] = reply.raise_for_status().json()["totals"]

    taken, credited, paid = totals.values()
    is_right = (
        (credited["revenue"], credited["purchases"]) == (taken["net_revenue"], taken["initial_sales"])
        and Decimal(paid["spend"]) == SPEND * ADS * min(30, options.ad_days // ADS)
        and 0 < Decimal(paid["crm_revenue"]) < Decimal(credited["revenue"])
    )
    if not is_right:
        sys.exit(f"The reports disagree: {totals}")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    print(f"{options.rows:,} ledger rows and {options.ad_days:,} ad days; median of {options.rounds}")
    for name, median in medians.items():
        print(f"{name:17} {median * 1000:6.0f} ms  {median / medians['lifecycle']:.1f} times the lifecycle report")


if __name__ == "__main__":
    main()
