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
READINGS_SECONDS = 30
PATIENCE_SECONDS = 4


class CachedProbe(Generic[T]):
    """Runs one probe at a time, and keeps its answer for a while. The answer is None if storage fails or hangs."""

    def __init__(self, probe: Callable[[], T], seconds: float, serves_for: float = 0) -> None:
        """Keep an answer for `seconds`. While a new probe is slow, the last answer `serves_for` that many seconds."""
        self._probe = probe
        self._serves_for = serves_for
        self._last: tuple[float, T | None] = 0.0, None
        self._seconds = seconds
        self._latest: asyncio.Task[T | None] | None = None
        self._expires = 0.0

    async def get(self) -> T | None:
        """Get the answer, probing again if it has expired."""
        if self._latest is None or (self._latest.done() and time.monotonic() >= self._expires):
            self._latest = asyncio.create_task(asyncio.to_thread(self._run))
        done, _ = await asyncio.wait([self._latest], timeout=PATIENCE_SECONDS)
        until, last = self._last
        return done.pop().result() if done else last if time.monotonic() < until else None

    def _run(self) -> T | None:
        try:
            found = self._probe()
        except (StorageUnavailable, Problem) as error:
            log.warning("storage unavailable", cause=str(error))
            self._expires = time.monotonic() + min(self._seconds, PROBE_SECONDS)
            return None
        self._expires = time.monotonic() + self._seconds
        self._last = time.monotonic() + self._serves_for, found
        return found


class Probes:
    def __init__(self, service: Service) -> None:
        def is_writable() -> bool:
            try_writing(service.store.db)
            return True

        self.is_writable = CachedProbe(is_writable, PROBE_SECONDS)
        self.redis_answers = CachedProbe(service.redis_answers, PROBE_SECONDS)
        self.readings = CachedProbe(lambda: list(read_samples(service.store)), READINGS_SECONDS, serves_for=300)


async def _get_probes(request: Request, service: ServiceDep) -> Probes:
    if not hasattr(request.app.state, "vitals"):
        request.app.state.vitals = Probes(service)
    vitals: Probes = request.app.state.vitals
    return vitals


ProbesDep = Annotated[Probes, Depends(_get_probes)]
