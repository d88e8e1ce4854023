"""Sending tasks through arq, and running an arq worker. A message holds only ids, so losing Redis loses only time."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from arq.connections import ArqRedis
from arq.worker import Function, Worker, func
from redis import RedisError

from app.ledger.accounts import ConnectorAddress
from app.logs import log, log_fault
from app.pipeline.queue import TaskCall, TaskName
from workers.connection import build_options
from workers.dispatcher import JOB_THREADS, PULL_THREADS, WEBHOOK_THREADS, Dispatcher
from workers.tasks import TASKS

# arq holds a dead worker's job until it times out, so the timeout must be short. An arq job therefore waits only this
# long for our task, which carries on in its thread afterwards.
_WAIT_SECONDS = 25
_BATCH_SECONDS = 0.05
_RETRY_SECONDS = 1


class TaskFailed(Exception):
    """Marks an arq job as failed. The cause has been logged, without any value that it may quote."""


def _make_arq_function(name: TaskName) -> Function:
    async def run_task(ctx: dict[Any, Any], /, *ids: Any, **_: Any) -> None:
        client, connector, job_id = ids
        running = ctx["dispatcher"].submit(TaskCall(name, ConnectorAddress(client, connector), job_id))
        finished, _waiting = await asyncio.wait([asyncio.wrap_future(running)], timeout=_WAIT_SECONDS)
        if finished and not running.cancelled() and not running.result():
            raise TaskFailed(name)

    return func(run_task, name=name)  # type: ignore[arg-type]


def _serialize(job: dict[str, Any]) -> bytes:
    return json.dumps(job, default=str).encode()


WORKER_OPTIONS: dict[str, Any] = {
    "functions": [_make_arq_function(name) for name in TASKS],
    # arq pickles by default, which would let whoever can write to Redis run code here.
    "job_serializer": _serialize,
    "job_deserializer": json.loads,
    # Jobs that wait for a thread must not keep webhooks from being taken off the queue.
    "max_jobs": 10 * (WEBHOOK_THREADS + JOB_THREADS + PULL_THREADS),
    "job_timeout": _WAIT_SECONDS + 5,
    "keep_result": 0,
    "poll_delay": _BATCH_SECONDS,
}
"""The arguments of arq's `Worker` that do not depend on the installation."""


def connect_arq(url: str, prefix: str) -> ArqRedis:
    pool = ArqRedis.from_url(url, **build_options(url)).connection_pool
    return ArqRedis(pool, job_serializer=_serialize, job_deserializer=json.loads, default_queue_name=f"{prefix}:queue")


class ArqQueue:
    def __init__(self, url: str, prefix: str) -> None:
        self._url = url
        self._prefix = prefix
        self._loop = asyncio.get_running_loop()
        self._unsent: set[TaskCall] = set()
        self._has_unsent = asyncio.Event()

    def enqueue(self, call: TaskCall) -> None:
        def add() -> None:
            self._unsent.add(call)
            self._has_unsent.set()

        self._loop.call_soon_threadsafe(add)

    async def send_forever(self) -> None:
        """Send the calls in batches, so that a burst of webhooks costs one arq job."""
        async with connect_arq(self._url, self._prefix) as redis:
            while True:
                await self._has_unsent.wait()
                self._has_unsent.clear()
                calls = self._unsent
                self._unsent = set()
                try:
                    for name, address, job_id in calls:
                        await redis.enqueue_job(name, address.client, address.connector, job_id, _expires=60)
                except Exception as error:
                    await _back_off(error)
                await asyncio.sleep(_BATCH_SECONDS)

    async def work_forever(self, dispatcher: Dispatcher) -> None:
        """Run an arq worker, and start it again whenever Redis has been away."""
        while True:
            redis = connect_arq(self._url, self._prefix)
            worker = Worker(
                **WORKER_OPTIONS,
                redis_pool=redis,
                queue_name=redis.default_queue_name,
                ctx={"dispatcher": dispatcher},
                handle_signals=False,
            )
            try:
                await worker.async_run()
            except Exception as error:
                await _back_off(error)
            finally:
                for task in worker.tasks.values():
                    task.cancel()
                with suppress(RedisError, OSError):
                    await asyncio.gather(*worker.tasks.values(), return_exceptions=True)
                    await redis.aclose(close_connection_pool=True)


async def _back_off(error: Exception) -> None:
    if isinstance(error, RedisError | OSError):
        log.warning("Redis unavailable", cause=type(error).__name__)
    else:
        log_fault(error)
    await asyncio.sleep(_RETRY_SECONDS)
