"""Running the service, or a worker, until it is interrupted."""

import asyncio
import signal
from contextlib import ExitStack

from app.cli import console
from app.logs import configure_service_logs
from app.runtime import (
    Runtime,
    act_as_service,
    act_as_worker,
    load_worker_settings,
    open_runtime,
    open_service_runtime,
    run_in_background,
)
from app.server import serve_in_thread
from app.settings import load_settings
from app.store.data_dir import DataDir


def run_service(host: str, port: int) -> None:
    configure_service_logs()
    settings = load_settings()
    data_dir = DataDir(settings.data_dir)
    with ExitStack() as stack:
        runtime = stack.enter_context(open_service_runtime(data_dir, settings, on_wait=console.print_line))
        url = stack.enter_context(serve_in_thread(runtime, act_as_service, host, port))
        if not settings.is_scaled:
            data_dir.announce(url)
            stack.callback(data_dir.end_service)
        console.print_line(f"Serving on {url}, with the API reference at {url}/docs")
        if not settings.admin_key:
            console.print_line(f"The admin key is in {settings.data_dir / 'admin_key'}")
        asyncio.run(wait_for_interrupt())


def run_worker() -> None:
    configure_service_logs()
    with open_runtime(load_worker_settings()) as runtime:
        console.print_line("Waiting for work.")
        asyncio.run(_work(runtime))


async def _work(runtime: Runtime) -> None:
    async with run_in_background(runtime, act_as_worker):
        await wait_for_interrupt()


async def wait_for_interrupt() -> None:
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    await interrupted.wait()
