"""The commands that keep running: serve and worker."""

import asyncio
import signal
import time
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from app.cli import console
from app.errors import Conflict, Invalid
from app.logs import configure_service_logs
from app.runtime import FolderBusy, Runtime, as_service, as_worker, open_runtime, running, serving
from app.settings import Settings, load_settings
from app.store.data_dir import DataDir

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65_535)]

# More often than a command looks, so that a queue of commands cannot keep the service out.
_POLL_SECONDS = 0.02


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API. With embedded data, it runs the jobs too."""
    configure_service_logs()
    settings = load_settings()
    folder = DataDir(settings.data_dir)
    with ExitStack() as stack:
        if not settings.is_scaled and not folder.reserve_for_service():
            raise Conflict(f"Another salesledger is using {folder.path}. Stop it, or set SALESLEDGER_DATA_DIR.")
        runtime = _wait_for_runtime(settings, stack)
        url = stack.enter_context(serving(runtime, as_service, host, port))
        if not settings.is_scaled:
            folder.announce(url)
            stack.callback(folder.end_service)
        console.say(f"Serving on {url}, with the API reference at {url}/docs")
        if not settings.admin_key:
            console.say(f"The admin key is in {settings.data_dir / 'admin_key'}")
        asyncio.run(until_interrupted())


def _wait_for_runtime(settings: Settings, stack: ExitStack) -> Runtime:
    """Open the data as soon as no command, and no service that is stopping, has the folder."""
    with suppress(FolderBusy):
        return stack.enter_context(open_runtime(settings))
    console.say(f"Waiting for another salesledger to finish with {settings.data_dir}")
    while True:
        time.sleep(_POLL_SECONDS)
        with suppress(FolderBusy):
            return stack.enter_context(open_runtime(settings))


def worker() -> None:
    """Run an arq worker."""
    configure_service_logs()
    settings = load_settings()
    if not settings.is_scaled:
        raise Invalid(
            "A worker needs both SALESLEDGER_CLICKHOUSE_URL and SALESLEDGER_REDIS_URL. "
            "Without them, `salesledger serve` runs the jobs itself."
        )
    with open_runtime(settings) as runtime:
        console.say("Waiting for work.")
        asyncio.run(_work(runtime))


async def _work(runtime: Runtime) -> None:
    async with running(runtime, as_worker):
        await until_interrupted()


async def until_interrupted() -> None:
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    await interrupted.wait()
