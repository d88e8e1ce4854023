"""Serving the API and the dashboard over a runtime."""

import socket
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import uvicorn

from app.errors import Conflict
from app.pipeline.webhooks.intake import Intake
from app.runtime import ProcessRole, Runtime, is_redis_up, run_in_background

# The routes take half a second to load. A command loads them while ClickHouse opens, or not at all.
if TYPE_CHECKING:
    from fastapi import FastAPI

_REACHABLE_HOSTS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@asynccontextmanager
async def attach_service(app: "FastAPI", runtime: Runtime, role: ProcessRole) -> AsyncIterator[None]:
    """Give the routes what they work with, and run the role's background loops meanwhile."""
    from app.routers.common.dependencies import Service

    async with run_in_background(runtime, role) as enqueue:
        intake = Intake(runtime.store, enqueue)
        ping_redis = partial(is_redis_up, runtime.settings)
        app.state.service = Service(runtime.settings, runtime.store, intake, enqueue, runtime.admin_key, ping_redis)
        yield


@contextmanager
def serve_in_thread(
    runtime: Runtime, role: ProcessRole, host: str = "127.0.0.1", port: int = 0, *, pages: bool = True
) -> Iterator[str]:
    """Serve the API, and with `pages` the dashboard, from a thread. Yield its URL."""
    from app.routers.api import create_app

    app = create_app(lambda app: attach_service(app, runtime, role))
    if pages:
        from app.dashboard.site import add_dashboard

        app = add_dashboard(app)
    # No access log: a vendor's postback carries its secret in the URL.
    config = uvicorn.Config(
        app,
        lifespan="on",
        access_log=False,
        log_config=None,
        log_level="warning",
        timeout_graceful_shutdown=20,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="api")
        thread.start()
        try:
            yield _build_url(host, listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


def _build_url(host: str, port: int) -> str:
    reachable = _REACHABLE_HOSTS.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Conflict(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host.") from None
    # Connections inherit this. Without it, each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
