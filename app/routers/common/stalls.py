"""Ending an upload or a download whose other end has gone silent. It would hold its turn for ever."""

import asyncio

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.logs import log

STALL_SECONDS = 120
# A slow reader takes a piece of this size well in time, however large the reply's own blocks are.
_PIECE_BYTES = 256 << 10


class EndStalledTransfers:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A webhook holds no turn, and its path is the hot one.
        if scope["type"] != "http" or scope["path"].startswith("/v1/webhooks/"):
            await self._app(scope, receive, send)
            return
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                await self._app(scope, _watch_body(receive), _watch_reply(send, deadline))
        except TimeoutError:
            if not deadline.expired():
                raise
            # The server cuts the connection of an unfinished reply, so the download cannot look whole.
            log.warning("stalled download ended", seconds=STALL_SECONDS)


def _watch_body(receive: Receive) -> Receive:
    """Wrap `receive` so that it refuses a body which stops arriving."""
    has_more = True

    async def receive_in_time() -> Message:
        nonlocal has_more
        try:
            # After the body, the only message left is the disconnection, which may take any time.
            async with asyncio.timeout(STALL_SECONDS if has_more else None):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"No part of the body came for {STALL_SECONDS} seconds. Send it again.") from None
        has_more = message.get("more_body", False)
        return message

    return receive_in_time


def _watch_reply(send: Send, deadline: asyncio.Timeout) -> Send:
    """Wrap `send` so that the deadline runs only while the reader is being waited for."""

    async def send_in_time(message: Message) -> None:
        for piece in _split(message):
            deadline.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
            await send(piece)
            deadline.reschedule(None)

    return send_in_time


def _split(message: Message) -> list[Message]:
    body = message.get("body", b"")
    if len(body) <= _PIECE_BYTES:
        return [message]
    *firsts, last = (body[start : start + _PIECE_BYTES] for start in range(0, len(body), _PIECE_BYTES))
    return [*({**message, "body": piece, "more_body": True} for piece in firsts), {**message, "body": last}]
