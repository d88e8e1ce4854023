"""Reports on every client at once. One query covers hundreds of clients."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from app.batching import split_by_weight
from app.grouping import group_by_key
from app.ledger.accounts import Client, Role
from app.ledger.aliases import CustomerAliases
from app.reports.common.measures import SELECT_MEASURES
from app.reports.common.scope import IS_REVERSAL, MEASURED, REPORTABLE, Dates, Scope, check_dates
from app.reports.health.report import ClientHealth
from app.reports.lifecycle import TIME_BY_BASIS, Lifecycle, RefundBasis, assemble_lifecycle
from app.store.clickhouse.client import Database
from app.store.store import Store

# A server refuses a bound value of over 128 KiB. This many names of clients and connectors stay under that.
_NAMES_AT_ONCE = 700
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_IS_COUNTED = f"concat(client, '/', connector) IN {{addresses:Array(String)}} AND {MEASURED}"
# Clients are in different time zones, so each has its own start and end for the same days.
_START = "transform(toString(client), {clients:Array(String)}, {starts:Array(Int64)}, toInt64(0))"
_END = "transform(toString(client), {clients:Array(String)}, {ends:Array(Int64)}, toInt64(0))"


def build_scopes(store: Store, clients: Sequence[Client], dates: Dates) -> list[Scope]:
    """Build each client's default scope: its `revenue` connectors, in its own currency."""
    check_dates(dates)
    connectors = store.accounts.list_connectors(clients[0].name if len(clients) == 1 else None)
    counted = group_by_key(
        (connector.client, connector.name) for connector in connectors if connector.role is Role.REVENUE
    )
    return [
        Scope(
            client=client,
            connectors=counted.get(client.name, []),
            currency=client.currency,
            start=dates.start,
            end=dates.end,
            aliases=CustomerAliases(store.keyring.identity_key, client.name),
        )
        for client in clients
    ]


def build_lifecycles(
    db: Database, scopes: Sequence[Scope], health: Mapping[str, ClientHealth], basis: RefundBasis = "event"
) -> list[Lifecycle]:
    """Build each scope's lifecycle report, without groups. The scopes must all have the same days."""
    moment = f"toUnixTimestamp64Micro({TIME_BY_BASIS[basis]})"
    rows = _build_rows_sql("1")
    if scopes and scopes[0].is_bounded:
        # The index can use only the range that holds for every client.
        widest = scopes[0].build_range_sql(TIME_BY_BASIS[basis])
        rows = _build_rows_sql(f"{moment} >= {_START} AND {moment} < {_END}", indexed=widest)
    sql = f"""
        SELECT client, currency, countIf({REPORTABLE}), {SELECT_MEASURES} FROM {rows}
        GROUP BY client, currency ORDER BY client, currency
    """
    totals = group_by_key((row[0], row[1:]) for bound in _bind(scopes) for row in db.select(list[Any], sql, **bound))
    return [
        assemble_lifecycle(scope, health[scope.client.name], basis, totals.get(scope.client.name, []), groups=[])
        for scope in scopes
    ]


def find_last_sales(db: Database, scopes: Sequence[Scope]) -> dict[str, date | None]:
    """Find the day of the last sale of each client that has any. It is None if none of them has a date."""
    zones = {scope.client.name: scope.client.zone for scope in scopes}
    sql = f"SELECT client, max(transaction_at) FROM {_build_rows_sql(f'NOT {IS_REVERSAL}')} GROUP BY client"
    return {
        client: at.astimezone(zones[client]).date() if at else None
        for bound in _bind(scopes)
        for client, at in db.select(tuple[str, datetime | None], sql, **bound)
    }


def _build_rows_sql(condition: str, indexed: str = "1") -> str:
    """Build the source of the counted rows that meet a condition. `indexed` must hold for all of them.

    ClickHouse plans a step for each part of an AND in each partition, which for hundreds of clients takes longer than
    reading them. So the filter is one expression, and what the indexes can use is given apart. That hint does not
    reach through the view `v_sales`.
    """
    hint = f"indexHint(client IN {{clients:Array(String)}} AND {indexed})"
    return f"marketing_sales FINAL WHERE {hint} AND ifNull(NOT removed AND {_IS_COUNTED} AND {condition}, false)"


def _bind(scopes: Sequence[Scope]) -> Iterator[dict[str, Any]]:
    for batch in split_by_weight(scopes, _NAMES_AT_ONCE, weigh=lambda scope: 1 + len(scope.connectors)):
        yield {
            "clients": [scope.client.name for scope in batch],
            "addresses": [f"{scope.client.name}/{name}" for scope in batch for name in scope.connectors],
            "start": min(scope.parameters["start"] for scope in batch),
            "end": max(scope.parameters["end"] for scope in batch),
            "starts": [_count_microseconds(scope.parameters["start"]) for scope in batch],
            "ends": [_count_microseconds(scope.parameters["end"]) for scope in batch],
        }


def _count_microseconds(at: datetime) -> int:
    return (at - _EPOCH) // timedelta(microseconds=1)
