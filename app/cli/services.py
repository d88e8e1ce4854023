"""The commands that keep running: serve and worker."""

import asyncio
import signal
from typing import Annotated

import typer

from app.cli import screen
from app.cli.runtime import Runtime, as_service, as_worker, open_runtime, running, serving
from app.errors import Invalid
from app.logs import configure_service_logs
from app.settings import load_settings
from app.store.folder import Folder

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65_535)]


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Runs the API. Without both a ClickHouse server and Redis, it runs the jobs too."""
    configure_service_logs()
    settings = load_settings()
    with open_runtime(settings) as runtime, serving(runtime, as_service, host, port) as url:
        if not settings.is_scaled:
            Folder(settings.data_dir).announce(url)
        screen.say(f"Serving on {url}, with the API reference at {url}/docs")
        if not settings.admin_key:
            screen.say(f"The admin key is in {settings.data_dir / 'admin_key'}")
        asyncio.run(until_interrupted())


def worker() -> None:
    """Runs an arq worker."""
    configure_service_logs()
    settings = load_settings()
    if not settings.is_scaled:
        raise Invalid(
            "A worker needs both SALESLEDGER_CLICKHOUSE_URL and SALESLEDGER_REDIS_URL. "
            "Without them, `salesledger serve` runs the jobs itself."
        )
    with open_runtime(settings) as runtime:
        screen.say("Waiting for work.")
        asyncio.run(_work(runtime))


async def _work(runtime: Runtime) -> None:
    async with running(runtime, as_worker):
        await until_interrupted()


async def until_interrupted() -> None:
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    await interrupted.wait()
