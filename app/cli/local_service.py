"""The service that a command starts for itself when none is running."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib import import_module

from app.cli import console
from app.runtime import DataDirBusy, Runtime, act_as_command, open_runtime
from app.server import serve_in_thread
from app.settings import Settings
from app.store.data_dir import DataDir
from workers.scheduler import find_unfinished, run_maintenance

_POLL_SECONDS = 0.4


def start_service(settings: Settings, stack: ExitStack) -> str:
    """Start a service that lasts as long as the stack, and return its URL, or that of one which starts meanwhile."""
    with ExitStack() as waiting:
        # ClickHouse does not hold the GIL while it opens.
        waiting.enter_context(ThreadPoolExecutor(1)).submit(import_module, "app.routers.api")
        is_waiting = False
        while True:
            try:
                runtime = stack.enter_context(open_runtime(settings))
                break
            except DataDirBusy:
                url = DataDir(settings.data_dir).read_service_url()
                if url:
                    return url
                if not is_waiting:
                    waiting.enter_context(console.show_progress("Waiting for another salesledger command to finish"))
                    is_waiting = True
                time.sleep(_POLL_SECONDS)
    if not settings.is_scaled:
        _catch_up(runtime)
    return stack.enter_context(serve_in_thread(runtime, act_as_command, pages=False))


def _catch_up(runtime: Runtime) -> None:
    """Finish what an upgrade or an interrupted command left undone, since no service is running to do it."""
    run_maintenance(runtime.store, datetime.now(UTC), routine=False)
    for address in find_unfinished(runtime.store):
        with console.show_progress(f"Finishing earlier work for {address.client}"):
            runtime.dispatcher.catch_up(address)
