"""What a connector holds, which is what clearing or deleting it would remove."""

from datetime import date
from decimal import Decimal

from msgspec.structs import asdict
from pydantic import BaseModel, Field

from app.ledger.accounts import ConnectorAddress
from app.ledger.money import quantize_for_display
from app.messages import format_count
from app.reports.common.formatting import format_money
from app.reports.common.scope import REPORTABLE
from app.reports.common.types import Money
from app.store.clickhouse.client import OF_CONNECTOR
from app.store.store import Store
from app.store.tables.failures import count_failures
from app.store.tables.pull_states import PullState

_DAILY_TABLES = ("marketing_snapshots", "vendor_reports")


class Holdings(BaseModel):
    client: str
    connector: str
    rows: int = Field(description="Excluded ones too.")
    net_revenue: dict[str, Money] = Field(description="By currency.")
    figure_days: int = Field(description="Days of ad figures, attribution or the vendor's own reports.")
    failures: int
    has_pulled: bool
    summary: str
    note: str = (
        "The connector, its settings and its secrets stay. Clearing cannot be undone: "
        "a sale comes back only if it is imported, pulled or sent again."
    )


def describe_contents(store: Store, address: ConnectorAddress) -> Holdings:
    """Count and sum what the connector holds."""
    sql = f"""
        SELECT currency, count(), sumIf(net_value, {REPORTABLE}) FROM v_sales WHERE {OF_CONNECTOR}
        GROUP BY currency ORDER BY currency
    """
    found = store.db.select(tuple[str, int, Decimal], sql, **asdict(address))
    rows = sum(rows for _, rows, _ in found)
    failures = count_failures(store.db).get(address, 0)
    sql = " UNION DISTINCT ".join(f"SELECT DISTINCT day FROM {table} WHERE {OF_CONNECTOR}" for table in _DAILY_TABLES)
    days = len(store.db.select_column(date, sql, **asdict(address)))

    has_pulled = store.pulls.get(address) != PullState()
    held = []
    if rows:
        worth = " and ".join(format_money(amount, currency) for currency, _, amount in found)
        held.append(f"{format_count(rows, 'ledger row')} worth {worth}")
    if days:
        held.append(f"figures for {format_count(days, 'day')}")
    if failures:
        held.append(format_count(failures, "failure"))
    if has_pulled:
        held.append("the record of what has been pulled")
    return Holdings(
        client=address.client,
        connector=address.connector,
        rows=rows,
        net_revenue={currency: quantize_for_display(amount, currency) for currency, _, amount in found},
        figure_days=days,
        failures=failures,
        has_pulled=has_pulled,
        summary=f"{address} holds {', '.join(held) or 'no sales'}.",
    )


def describe_deletion(store: Store, client: str, connector: str | None) -> str:
    """Describe what deleting one connector would remove, or deleting the whole client if none is named."""
    deleted = [found for found in store.accounts.list_connectors(client) if connector in (None, found.name)]
    held = [describe_contents(store, found.address).summary for found in deleted]
    what = "its connectors, its keys" if connector is None else "its settings and secrets"
    return " ".join([*held, f"Deleting {connector or client} removes {what}, and all its data and history, for good."])
