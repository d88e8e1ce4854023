"""The entry point for arq's own command: `arq workers.main.WorkerSettings`.

`salesledger worker` runs the same tasks and schedule. It also waits for a Redis that is down, where arq exits.
"""

from contextlib import AsyncExitStack
from typing import Any

from app.logs import configure_service_logs
from app.runtime import act_as_scheduler, build_redis_prefix, load_worker_settings, open_runtime, run_in_background
from app.store.encryption import Keyring
from workers.connection import build_arq_settings
from workers.queue import WORKER_OPTIONS, connect_arq

_settings = load_worker_settings()
assert _settings.redis_url
assert _settings.secret_key
_url = _settings.redis_url.get_secret_value()
_redis = connect_arq(_url, build_redis_prefix(Keyring(_settings.secret_key.get_secret_value())))


async def start_worker(ctx: dict[str, Any]) -> None:
    configure_service_logs()
    ctx["stack"] = stack = AsyncExitStack()
    runtime = stack.enter_context(open_runtime(_settings))
    await stack.enter_async_context(run_in_background(runtime, act_as_scheduler))
    ctx["dispatcher"] = runtime.dispatcher


async def stop_worker(ctx: dict[str, Any]) -> None:
    if "stack" in ctx:
        await ctx["stack"].aclose()


WorkerSettings = WORKER_OPTIONS | {
    "redis_pool": _redis,
    "queue_name": _redis.default_queue_name,
    # Only `arq --check` reads this.
    "redis_settings": build_arq_settings(_url),
    "on_startup": start_worker,
    "on_shutdown": stop_worker,
}
