"""Ad facts and attribution, stored as a connector would store them."""

from datetime import UTC, date, datetime
from decimal import Decimal

from app.connectors import VENDORS
from app.ledger.accounts import ConnectorAddress
from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath, Snapshot
from app.ledger.ad_uploads import merge_with_stored

DAY = date(2026, 3, 2)


def fact(spend=0, revenue=0, purchases=0, currency="USD", is_paid=True, platform="meta", **levels):
    """Each level is given as `id:name`, of which either may be empty."""
    place = {}
    for level, given in levels.items():
        place[f"{level}_id"], _, place[f"{level}_name"] = given.partition(":")
    amounts = {"spend": spend, "revenue": revenue, "purchases": purchases}
    exact = {name: None if amount is None else Decimal(amount) for name, amount in amounts.items()}
    return AdMetrics(ad_path=AdPath(platform=platform, **place), currency=currency, is_paid=is_paid, **exact)


def snapshot(level, *facts, account="1", day=DAY, model="", mode=""):
    return Snapshot(account=account, level=AdLevel(level), day=day, model=model, mode=mode, facts=facts)


def store(runtime, brand, *snapshots, is_file=False, taken_at=None):
    snapshots_of = runtime.store.snapshots(ConnectorAddress(brand.name, brand.connector))
    if is_file:
        stored = snapshots_of.read_facts(snapshots)
        snapshots = [
            merge_with_stored(snapshot, stored.get(snapshot.key, []), keep_doubtful=False).snapshot
            for snapshot in snapshots
        ]
    return snapshots_of.save(snapshots, "test", taken_at or datetime.now(UTC))


def credit(runtime, connector, level, *facts, taken_at=None, **key):
    """Stores a snapshot under the model and mode that the connector serves, unless it names others."""
    found = runtime.store.accounts.get_connector(ConnectorAddress(connector.name, connector.connector))
    served = dict(zip(("model", "mode"), VENDORS[found.vendor].get_attribution_model(found), strict=True))
    store(runtime, connector, snapshot(level, *facts, **served | key), taken_at=taken_at)
