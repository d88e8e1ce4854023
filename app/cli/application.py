"""The `salesledger` command."""

import io
import logging
import signal
import sys

import typer

from app.cli import console
from app.cli.commands import (
    apply,
    backup,
    changes,
    connectors,
    damage,
    deleting,
    economics,
    explain,
    export,
    imports,
    offers,
    paid,
    pull,
    reconcile,
    replay,
    reports,
    serve,
)
from app.errors import Problem, StorageUnavailable

commands = typer.Typer(
    help="One ledger for every cart: initial sales, upsells, rebills, refunds and chargebacks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
commands.command()(serve.demo)
commands.command("import")(imports.import_files)
commands.command("imports")(imports.list_imports)
commands.command("undo")(imports.undo_import)
commands.command()(pull.pull)
commands.command()(pull.subscribe)
commands.command()(connectors.check)
commands.command()(connectors.notify)
commands.command()(connectors.vendors)
commands.command()(connectors.jobs)
commands.command()(reports.report)
commands.command()(economics.funnels)
commands.command()(economics.upsell_paths)
commands.command()(economics.cohorts)
commands.command()(economics.risk)
commands.command()(export.export)
commands.command()(explain.explain)
commands.command()(changes.changes)
commands.command()(reconcile.reconcile)
commands.command()(reconcile.overlap)
commands.command()(paid.attribution)
commands.command()(paid.paid_acquisition)
commands.command()(paid.ad_sales)
commands.command()(offers.offers)
commands.command()(reports.health)
commands.command()(reports.failures)
commands.command()(replay.replay)
commands.command()(apply.apply)
commands.command()(deleting.clear)
commands.command()(deleting.delete)
commands.command()(deleting.erase)
commands.command()(backup.backup)
commands.command()(backup.restore)
commands.command()(damage.damage)
commands.command()(serve.serve)
commands.command()(serve.worker)


@commands.callback()
def start_logging() -> None:
    # Typer calls this before any command, but not for `salesledger --help`.
    from app.logs import configure_logs

    configure_logs(logging.WARNING)


def run() -> None:
    # An ASCII terminal cannot show every product name, or the lines that tables are drawn with.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # So that a terminated command closes its data like an interrupted one.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        commands()
    except Problem as problem:
        console.print_error(str(problem))
        sys.exit(1)
    except StorageUnavailable as error:
        console.print_error(f"ClickHouse failed: {error}\nCheck SALESLEDGER_CLICKHOUSE_URL, or the data folder's disk.")
        sys.exit(1)
    except PermissionError as error:
        console.print_error(f"{error.filename} cannot be used. Check its permissions.")
        sys.exit(1)
