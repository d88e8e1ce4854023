"""A thread pool in which equal calls that are still waiting share one run."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from app.pipeline.queue import TaskCall


class KeyedPool:
    def __init__(self, name: str, threads: int, run: Callable[[TaskCall], bool]) -> None:
        self._run = run
        self._threads = threads
        self._executor = ThreadPoolExecutor(threads, name)
        self._waiting: dict[TaskCall, Future[bool]] = {}
        self._running = 0
        self._is_closed = False
        self._lock = threading.Lock()

    @property
    def is_full(self) -> bool:
        """Tell whether a new call would have to wait for a thread."""
        return self._running + len(self._waiting) >= self._threads

    def submit(self, call: TaskCall) -> Future[bool]:
        """Queue a call, unless an equal one is waiting. Once the pool is closed, the future never finishes."""
        with self._lock:
            if call not in self._waiting:
                self._waiting[call] = Future() if self._is_closed else self._executor.submit(self._start, call)
            return self._waiting[call]

    def close(self) -> None:
        """Drop the calls that are waiting, and take no more."""
        with self._lock:
            self._is_closed = True
            self._executor.shutdown(wait=False, cancel_futures=True)

    def join(self) -> None:
        self._executor.shutdown()

    def _start(self, call: TaskCall) -> bool:
        with self._lock:
            del self._waiting[call]
            self._running += 1
        try:
            return self._run(call)
        finally:
            with self._lock:
                self._running -= 1
