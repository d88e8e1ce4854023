"""Limits on how many requests of each kind run at once, so that no kind can take the machine from intake.

A request past a limit waits for its turn, holding neither a thread nor its body. It is refused only when the queue
is full too.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from enum import StrEnum
from typing import NamedTuple

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from app.routers.common.dependencies import KeyScope

_RETRY_AFTER = {"Retry-After": "5"}


class RequestKind(StrEnum):
    """What a request asks for, as a refusal names it."""

    REPORT = "reports"
    DOWNLOAD = "downloads"
    PREVIEW = "previews and checks"
    UPLOAD = "uploads"
    OTHER = "requests"


class Limit(NamedTuple):
    running: int
    waiting: int


# Together these stay under the 40 threads on which routes run. `docs/reference/api.md` states them.
LIMITS = {
    RequestKind.REPORT: Limit(running=4, waiting=60),
    RequestKind.DOWNLOAD: Limit(running=4, waiting=20),
    RequestKind.PREVIEW: Limit(running=2, waiting=30),
    RequestKind.UPLOAD: Limit(running=4, waiting=60),
    RequestKind.OTHER: Limit(running=8, waiting=400),
}


class Queue:
    """Lets requests run in the order of their arrival, up to a limit."""

    def __init__(self, limit: Limit, status: int, refusal: str) -> None:
        self.length = 0
        self._capacity = limit.running + limit.waiting
        self._status = status
        self._refusal = refusal
        self._running = asyncio.Semaphore(limit.running)

    @asynccontextmanager
    async def take_turn(self) -> AsyncIterator[None]:
        """Wait for a turn, or refuse at once if the queue is full."""
        if self.length >= self._capacity:
            raise HTTPException(self._status, self._refusal, _RETRY_AFTER)
        self.length += 1
        try:
            async with self._running:
                yield
        finally:
            self.length -= 1


class Queues(dict[tuple[RequestKind, str | None], Queue]):
    """One process's queues: by kind of request for everybody (None), and by kind and client for read keys."""

    def __missing__(self, key: tuple[RequestKind, str | None]) -> Queue:
        kind, client = key
        limit = LIMITS[kind]
        if client is None:
            queue = Queue(limit, 503, f"The service is busy with too many {kind}. Try again in a few seconds.")
        else:
            # Half, so that one client's program cannot shut out everybody else.
            share = Limit(limit.running // 2, limit.waiting // 2)
            refusal = f"This client already has {sum(share)} {kind} under way. Let some finish, then try again."
            queue = Queue(share, 429, refusal)
        self[key] = queue
        return queue


@asynccontextmanager
async def admit(request: Request, default_kind: RequestKind, only_client: str | None) -> AsyncIterator[None]:
    """Hold a turn for a request whose key has been checked. `only_client` is the client of a read key."""
    queues: Queues = request.app.state.queues
    kind = _classify(request, default_kind)
    async with AsyncExitStack() as turns:
        if only_client is not None:
            await turns.enter_async_context(queues[kind, only_client].take_turn())
        await turns.enter_async_context(queues[kind, None].take_turn())
        # People reload a slow page. Only a GET is checked, because looking consumes part of a body.
        if request.method == "GET" and await request.is_disconnected():
            raise ClientDisconnect
        yield


class ApiLimit:
    """A dependency that holds a turn until the last byte of the reply is sent."""

    def __init__(self, default_kind: RequestKind) -> None:
        self._default_kind = default_kind

    async def __call__(self, request: Request, only: KeyScope) -> AsyncIterator[None]:
        async with admit(request, self._default_kind, only):
            yield


def _classify(request: Request, default_kind: RequestKind) -> RequestKind:
    """Choose a request's kind. One that carries a file or calls a vendor is slow, so it leaves its router's queue."""
    last_segment = request.url.path.rpartition("/")[2]
    if request.method == "POST" and last_segment in ("preview", "check", "test"):
        return RequestKind.PREVIEW
    if request.method == "POST" and last_segment in ("imports", "import"):
        return RequestKind.UPLOAD
    query = request.query_params
    if query.get("csv") or query.get("format") in ("csv", "ndjson", "parquet"):
        return RequestKind.DOWNLOAD
    return default_kind
