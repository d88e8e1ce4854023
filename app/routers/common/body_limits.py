"""Request bodies, read within a limit."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

MAX_JSON_BYTES = 1 << 20


async def read_within_limit(request: Request, limit: int, remedy: str) -> AsyncIterator[bytes]:
    """Yield the body's blocks, and raise once they pass the limit."""
    too_large = HTTPException(413, f"The body is larger than {limit:,} bytes. {remedy}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0
    async for block in request.stream():
        received += len(block)
        if received > limit:
            raise too_large
        yield block


def describe_raw_body(media_type: str) -> dict[str, Any]:
    """Build the OpenAPI entry for a body that the route reads by itself."""
    schema = {"type": "string", "format": "binary"}
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


class _LimitedRequest(Request):
    def __init__(self, request: Request) -> None:
        super().__init__(request.scope, request.receive)
        self._unlimited = request

    async def stream(self) -> AsyncGenerator[bytes, None]:
        async for block in read_within_limit(self._unlimited, MAX_JSON_BYTES, "Send only the settings."):
            yield block


class JsonRoute(APIRoute):
    """A route that limits the size of its JSON body, which FastAPI would read whole before it checks the key."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_limited(request: Request) -> Response:
            if self.body_field:
                request = _LimitedRequest(request)
            return await handle(request)

        return handle_limited
