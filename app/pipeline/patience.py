"""How long a vendor is kept waiting for storage."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from app.errors import StorageUnavailable

A = TypeVar("A")
R = TypeVar("R")

SECONDS = 10


async def promptly(call: Callable[[A], R], argument: A) -> R:
    """Calls storage from a thread. A call that is given up on goes on, so an insert may still land.

    The loop has only a few such threads, so long work, such as reading an upload, must use the routes' own.
    """
    try:
        return await asyncio.wait_for(asyncio.to_thread(call, argument), SECONDS)
    except TimeoutError:
        raise StorageUnavailable(f"ClickHouse did not answer in {SECONDS} seconds") from None
