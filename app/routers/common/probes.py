"""The probes behind `/readyz` and `/metrics`. Those routes need no key, so the answers are cached."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Request

from app.errors import Problem, StorageUnavailable
from app.logs import log
from app.reports.health.metrics import read_samples
from app.routers.common.dependencies import Service, ServiceDep
from app.store.readiness import try_writing

T = TypeVar("T")

PROBE_SECONDS = 2
SAMPLES_SECONDS = 30
TIMEOUT_SECONDS = 4


class CachedProbe(Generic[T]):
    """Runs one probe at a time, and keeps its answer for a while. The answer is None if storage fails or hangs."""

    def __init__(self, probe: Callable[[], T], fresh_seconds: float, stale_seconds: float = 0) -> None:
        """Probe again after `fresh_seconds`. While that is slow, an answer up to `stale_seconds` old is given."""
        self._probe = probe
        self._fresh_seconds = fresh_seconds
        self._stale_seconds = stale_seconds
        self._latest: asyncio.Task[T | None] | None = None
        self._expires = 0.0
        self._last_answer: T | None = None
        self._last_answer_expires = 0.0

    async def get(self) -> T | None:
        """Get the answer, probing again if it has expired."""
        if self._latest is None or (self._latest.done() and time.monotonic() >= self._expires):
            self._latest = asyncio.create_task(asyncio.to_thread(self._run))
        done, _ = await asyncio.wait([self._latest], timeout=TIMEOUT_SECONDS)
        if done:
            return done.pop().result()
        return self._last_answer if time.monotonic() < self._last_answer_expires else None

    def _run(self) -> T | None:
        try:
            answer = self._probe()
        except (StorageUnavailable, Problem) as error:
            log.warning("storage unavailable", cause=str(error))
            self._expires = time.monotonic() + min(self._fresh_seconds, PROBE_SECONDS)
            return None
        self._expires = time.monotonic() + self._fresh_seconds
        self._last_answer = answer
        self._last_answer_expires = time.monotonic() + self._stale_seconds
        return answer


class Probes:
    def __init__(self, service: Service) -> None:
        def is_writable() -> bool:
            try_writing(service.store.db)
            return True

        self.is_writable = CachedProbe(is_writable, PROBE_SECONDS)
        self.is_redis_up = CachedProbe(service.is_redis_up, PROBE_SECONDS)
        self.samples = CachedProbe(lambda: list(read_samples(service.store)), SAMPLES_SECONDS, stale_seconds=300)


async def _get_probes(request: Request, service: ServiceDep) -> Probes:
    if not hasattr(request.app.state, "probes"):
        request.app.state.probes = Probes(service)
    probes: Probes = request.app.state.probes
    return probes


ProbesDep = Annotated[Probes, Depends(_get_probes)]
