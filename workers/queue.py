"""Wakes sent through arq. They carry no data, so losing Redis loses only time."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from arq.connections import ArqRedis
from arq.worker import Worker, func
from redis import RedisError

from app.ledger.accounts import ConnectorAddress
from app.logs import log, log_fault
from workers.connection import build_options
from workers.tasks import THREADS, Crew

_JOB = "wake"
# arq keeps a dead worker's job until it times out, so a job waits only this long for its turn to end.
_WAIT_SECONDS = 25
_GATHER_SECONDS = 0.05
_RETRY_SECONDS = 1


class ArqQueue:
    def __init__(self, url: str, prefix: str) -> None:
        self._url = url
        self._name = f"{prefix}:queue"
        self._loop = asyncio.get_running_loop()
        self._unsent: set[ConnectorAddress] = set()
        self._any_unsent = asyncio.Event()

    def wake(self, address: ConnectorAddress) -> None:
        def note() -> None:
            self._unsent.add(address)
            self._any_unsent.set()

        self._loop.call_soon_threadsafe(note)

    async def send(self) -> None:
        """Send wakes for ever, at most one for each connector in each short while."""
        async with self._connect() as redis:
            while await self._any_unsent.wait():
                self._any_unsent.clear()
                addresses = self._unsent
                self._unsent = set()
                try:
                    for address in addresses:
                        await redis.enqueue_job(_JOB, address.client, address.connector, _expires=60)
                except Exception as error:
                    await _wait_out(error)
                await asyncio.sleep(_GATHER_SECONDS)

    async def work(self, crew: Crew) -> None:
        """Run an arq worker for ever, through any absence of Redis."""

        async def wake(_: dict[Any, Any], /, *names: Any, **__: Any) -> None:
            turn = crew.wake(ConnectorAddress(*names))
            await asyncio.wait([asyncio.wrap_future(turn)], timeout=_WAIT_SECONDS)

        while True:
            redis = self._connect()
            worker = Worker(
                [func(wake, name=_JOB)],  # type: ignore[arg-type]
                redis_pool=redis,
                queue_name=self._name,
                job_serializer=_serialize,
                job_deserializer=json.loads,
                max_jobs=THREADS,
                job_timeout=_WAIT_SECONDS + 5,
                keep_result=0,
                poll_delay=_GATHER_SECONDS,
                handle_signals=False,
            )
            try:
                await worker.async_run()
            except Exception as error:
                await _wait_out(error)
            finally:
                for task in worker.tasks.values():
                    task.cancel()
                with suppress(RedisError, OSError):
                    await asyncio.gather(*worker.tasks.values(), return_exceptions=True)
                    await redis.aclose(close_connection_pool=True)

    def _connect(self) -> ArqRedis:
        pool = ArqRedis.from_url(self._url, **build_options(self._url)).connection_pool
        # arq pickles by default, which would let whoever can write to Redis run code here.
        return ArqRedis(pool, job_serializer=_serialize, job_deserializer=json.loads, default_queue_name=self._name)


def _serialize(job: dict[str, Any]) -> bytes:
    return json.dumps(job, default=str).encode()


async def _wait_out(error: Exception) -> None:
    if isinstance(error, RedisError | OSError):
        log.warning("Redis unavailable", cause=type(error).__name__)
    else:
        log_fault(error)
    await asyncio.sleep(_RETRY_SECONDS)
