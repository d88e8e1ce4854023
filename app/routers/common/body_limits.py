"""Request bodies, read within a limit."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

MAX_JSON_BYTES = 1 << 20


async def limited(request: Request, limit: int, remedy: str) -> AsyncIterator[bytes]:
    too_large = HTTPException(413, f"The body is larger than {limit:,} bytes. {remedy}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    async for block in request.stream():
        if len(block) > limit:
            raise too_large
        limit -= len(block)
        yield block


def raw_body(media_type: str) -> dict[str, Any]:
    """The OpenAPI entry for a body that the route reads by itself."""
    schema = {"type": "string", "format": "binary"}
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


class JsonRoute(APIRoute):
    """FastAPI reads a JSON body whole before it checks the key. Its own limit answers in plain text."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_limited(request: Request) -> Response:
            if self.body_field:
                blocks = [block async for block in limited(request, MAX_JSON_BYTES, "Send only the settings.")]
                request._body = b"".join(blocks)
            return await handle(request)

        return handle_limited
