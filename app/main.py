"""The ASGI application, for a server of your own: `uvicorn app.main:app`. It does what `salesledger serve` does."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI

from app.dashboard.site import add_dashboard
from app.errors import Problem
from app.logs import configure_service_logs, log
from app.routers.api import create_app
from app.runtime import act_as_command, act_as_service, open_service_runtime
from app.server import attach_service, serve_in_thread
from app.settings import load_settings
from app.store.data_dir import DataDir


@asynccontextmanager
async def _run_service(app: FastAPI) -> AsyncIterator[None]:
    configure_service_logs()
    async with AsyncExitStack() as stack:
        try:
            settings = load_settings()
            data_dir = DataDir(settings.data_dir)
            runtime = stack.enter_context(open_service_runtime(data_dir, settings, on_wait=log.info))
        except Problem as problem:
            log.error("cannot start", cause=str(problem))
            raise
        await stack.enter_async_context(attach_service(app, runtime, act_as_service))
        if not settings.is_scaled:
            # Commands reach embedded data through the service, and an application is not told its own port.
            data_dir.announce(stack.enter_context(serve_in_thread(runtime, act_as_command, pages=False)))
            stack.callback(data_dir.end_service)
        log.info("started")
        yield


app = add_dashboard(create_app(_run_service))
