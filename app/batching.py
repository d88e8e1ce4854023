"""Working through a long sequence in batches."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def split_by_weight(items: Iterable[T], target: int, weigh: Callable[[T], int] = lambda item: 1) -> Iterator[list[T]]:
    """Split items into lists. Each ends with the item that brings its weight to `target`."""
    batch: list[T] = []
    weight = 0
    for item in items:
        batch.append(item)
        weight += weigh(item)
        if weight >= target:
            yield batch
            batch = []
            weight = 0
    if batch:
        yield batch


def prefetch(work: Callable[[T], R], items: Iterable[T], threads: int = 1) -> Iterator[tuple[T, R]]:
    """Yield each item with its result, while other threads already work on the next items."""
    with ThreadPoolExecutor(threads) as pool:
        started = []
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) > threads:
                first, future = started.pop(0)
                yield first, future.result()
        for item, future in started:
            yield item, future.result()
