"""The commands that read: report, health and failures."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from app.cli import console, views
from app.cli.api import ApiClient, Json, build_path, connect
from app.cli.console import print_json
from app.cli.options import AnyClient, AnyConnector, AnyCurrency, AsJson, ClientOption, End, RefundBasis, Start
from app.errors import Invalid


def report(
    client: AnyClient = None,
    start: Start = None,
    end: End = None,
    connector: AnyConnector = None,
    currency: AnyCurrency = None,
    group_by: Annotated[
        str | None,
        typer.Option(
            help="hour, day, week, month, connector, product, upsell_sequence, funnel, affiliate or card_brand."
        ),
    ] = None,
    refund_basis: RefundBasis = "event",
    as_json: AsJson = False,
) -> None:
    """Revenue by class: initial sales, upsells, rebills, refunds and chargebacks."""
    if client is None and (connector or currency or group_by):
        raise Invalid("--connector, --currency and --group-by are about one client. Add --client.")
    filters = {"from": start, "to": end, "connector": connector, "currency": currency}
    shape = {"group_by": group_by, "refund_basis": refund_basis}
    with connect() as api:
        if as_json:
            path = "/v1" if client is None else build_path(client)
            print_json(api.call("GET", f"{path}/reports/lifecycle", filters | shape))
        elif client is None:
            views.print_clients(api.call("GET", "/v1/reports/lifecycle", filters | shape)["items"])
        else:
            show_report(api, client, filters, shape)


def show_report(api: ApiClient, client: str, filters: Json, shape: Json) -> None:
    path = f"{build_path(client)}/reports"
    with ThreadPoolExecutor(1) as pool:
        coverage = pool.submit(api.call, "GET", f"{path}/coverage", filters)
        lifecycle = api.call("GET", f"{path}/lifecycle", filters | shape)
    views.print_lifecycle(lifecycle, shape.get("group_by"))
    views.print_coverage(coverage.result())


def health(client: AnyClient = None, as_json: AsJson = False) -> None:
    """Sync Health. Exits with 1 when a connector needs attention."""
    with connect() as api:
        path = "/v1" if client is None else build_path(client)
        reply = api.call("GET", f"{path}/sync-health")
    clients = reply.get("items", [reply])
    if as_json:
        print_json(reply)
    else:
        views.print_health(clients)
    raise typer.Exit(any(client_health["status"] not in ("ok", "backfilling") for client_health in clients))


def failures(
    client: ClientOption,
    connector: AnyConnector = None,
    retry: Annotated[bool, typer.Option("--retry", help="Read them again first.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Give up on them.")] = False,
    limit: Annotated[int, typer.Option(help="How many to list for each connector.")] = 50,
) -> None:
    """Deliveries and file lines that could not be read, each with its cause."""
    with connect() as api:
        names = api.list_connector_names(client) if connector is None else [connector]
        for name in names:
            path = f"{build_path(client, name)}/failures"
            if retry:
                api.wait_for_job(api.call("POST", f"{path}/retry"), f"Retrying {name}")
            if dismiss:
                api.call("DELETE", path)
            page = api.call("GET", path, {"limit": limit})
            console.print_line(f"{name}:" if page["items"] else f"{name}: no failures.")
            views.print_failures(page)
