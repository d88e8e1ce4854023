"""What an import, an undo or a pull shows once its job has ended."""

from app.cli import console, views
from app.cli.api import ApiClient, Json, build_path
from app.cli.commands.offers import print_offers
from app.cli.commands.paid import print_acquisition
from app.cli.commands.reports import show_report


def show_rejected(api: ApiClient, job: Json) -> None:
    if job["rows_rejected"]:
        path = f"{build_path(job['client'], job['connector'])}/failures"
        views.print_failures(api.call("GET", path, {"delivery_id": job["id"], "limit": 10}))
    console.print_line()


def show_outcome(api: ApiClient, client: str, connectors: list[Json], filters: Json) -> None:
    """Show the report that holds what these connectors have just been given."""
    if any(connector["role"] for connector in connectors):
        show_report(api, client, filters, {})
        return
    # Imported here, or every command would wait for the connectors to load.
    from app.reports.offers import gives_offers

    path = f"{build_path(client)}/reports"
    if all(gives_offers(connector["vendor"]) for connector in connectors):
        print_offers(api.call("GET", f"{path}/offers"))
    else:
        print_acquisition(api.call("GET", f"{path}/paid-acquisition", filters | {"connector": None}))
