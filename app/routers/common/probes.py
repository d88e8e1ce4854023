"""What `/readyz` and `/metrics` look at. They need no key, so however often they are asked, they look seldom."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Request

from app.errors import Problem, StorageUnavailable
from app.logs import log
from app.reports.health.metrics import readings
from app.routers.common.dependencies import Service, TheService
from app.store.readiness import try_writing

T = TypeVar("T")

PROBE_SECONDS = 2
READINGS_SECONDS = 30
PATIENCE_SECONDS = 4


class Look(Generic[T]):
    """One look at a time, whose answer keeps for a while. It is None if storage fails or hangs."""

    def __init__(self, look: Callable[[], T], seconds: float, serves_for: float = 0) -> None:
        """While a look is slow, the answer before it `serves_for` that many seconds."""
        self._look = look
        self._serves_for = serves_for
        self._last: tuple[float, T | None] = 0.0, None
        self._seconds = seconds
        self._latest: asyncio.Task[T | None] | None = None
        self._expires = 0.0

    async def answer(self) -> T | None:
        if self._latest is None or (self._latest.done() and time.monotonic() >= self._expires):
            self._latest = asyncio.create_task(asyncio.to_thread(self._take))
        done, _ = await asyncio.wait([self._latest], timeout=PATIENCE_SECONDS)
        until, last = self._last
        return done.pop().result() if done else last if time.monotonic() < until else None

    def _take(self) -> T | None:
        try:
            found = self._look()
        except (StorageUnavailable, Problem) as error:
            log.warning("storage unavailable", cause=str(error))
            self._expires = time.monotonic() + min(self._seconds, PROBE_SECONDS)
            return None
        self._expires = time.monotonic() + self._seconds
        self._last = time.monotonic() + self._serves_for, found
        return found


class Vitals:
    def __init__(self, service: Service) -> None:
        def is_writable() -> bool:
            try_writing(service.store.db)
            return True

        self.is_writable = Look(is_writable, PROBE_SECONDS)
        self.redis_answers = Look(service.redis_answers, PROBE_SECONDS)
        self.readings = Look(lambda: list(readings(service.store)), READINGS_SECONDS, serves_for=300)


async def _vitals(request: Request, service: TheService) -> Vitals:
    if not hasattr(request.app.state, "vitals"):
        request.app.state.vitals = Vitals(service)
    vitals: Vitals = request.app.state.vitals
    return vitals


TheVitals = Annotated[Vitals, Depends(_vitals)]
