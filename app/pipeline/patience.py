"""How long a vendor is kept waiting for storage."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from app.errors import StorageUnavailable

A = TypeVar("A")
R = TypeVar("R")

SECONDS = 10

# Not the loop's own few threads: the sweep, upkeep and metrics can fill those with slow queries.
_INTAKE_THREADS = ThreadPoolExecutor(8, "intake")


async def promptly(call: Callable[[A], R], argument: A) -> R:
    """Call storage from a thread that is kept for intake. A call that is given up on goes on, and may still land."""
    calling = asyncio.get_running_loop().run_in_executor(_INTAKE_THREADS, call, argument)
    try:
        return await asyncio.wait_for(calling, SECONDS)
    except TimeoutError:
        raise StorageUnavailable(f"ClickHouse did not answer in {SECONDS} seconds") from None
