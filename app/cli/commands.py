"""The `salesledger` command."""

import logging
import signal
import sys

import typer

from app.cli import (
    applying,
    backups,
    changes,
    clearing,
    damage,
    explaining,
    importing,
    offers,
    paid,
    pulling,
    reading,
    reconciling,
    screen,
    services,
    writing,
)
from app.cli.demo.command import demo
from app.errors import Problem, StorageUnavailable
from app.logs import configure_logs

commands = typer.Typer(
    help="One ledger for every cart: initial sales, upsells, rebills, refunds and chargebacks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
commands.command()(demo)
commands.command("import")(importing.import_files)
commands.command("imports")(importing.list_imports)
commands.command("undo")(importing.undo_import)
commands.command()(pulling.pull)
commands.command()(pulling.subscribe)
commands.command()(reading.report)
commands.command()(explaining.explain)
commands.command()(changes.changes)
commands.command()(reconciling.reconcile)
commands.command()(reconciling.overlap)
commands.command()(paid.attribution)
commands.command()(paid.paid_acquisition)
commands.command()(paid.ad_sales)
commands.command()(offers.offers)
commands.command()(reading.health)
commands.command()(reading.failures)
commands.command()(writing.replay)
commands.command()(applying.apply)
commands.command()(clearing.clear)
commands.command()(backups.backup)
commands.command()(backups.restore)
commands.command()(damage.damage)
commands.command()(services.serve)
commands.command()(services.worker)


def run() -> None:
    configure_logs(logging.WARNING)
    # So that a terminated command closes its data like an interrupted one.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        commands()
    except Problem as problem:
        screen.complain(str(problem))
        sys.exit(1)
    except StorageUnavailable as error:
        screen.complain(f"ClickHouse failed: {error}\nCheck SALESLEDGER_CLICKHOUSE_URL, or the data folder's disk.")
        sys.exit(1)
    except PermissionError as error:
        screen.complain(f"{error.filename} cannot be used. Check its permissions.")
        sys.exit(1)
