"""One writer for each connector. `docs/development/architecture.md` says why a stalled one does no harm."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol


class LeaseLost(Exception):
    """Another writer may have taken over, or nobody can tell."""


@dataclass
class Lease:
    is_held: Callable[[], bool]
    after_lapse: bool
    """An earlier holder left work unfinished without handing over, and its write may yet land."""
    is_clean: bool = False
    """The holder sets this when the next one has nothing to fear."""

    def check(self) -> None:
        if not self.is_held():
            raise LeaseLost


class Leases(Protocol):
    def hold(self, name: str) -> AbstractContextManager[Lease | None]:
        """Hold the lease, or yield None at once if another has it."""


class LocalLeases:
    """For a single process, where a lease cannot lapse. An insert that timed out can still land."""

    def __init__(self) -> None:
        self._locks: dict[str, threading.Lock] = {}
        self._unclean: set[str] = set()

    @contextmanager
    def hold(self, name: str) -> Iterator[Lease | None]:
        lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(blocking=False):
            yield None
            return
        lease = Lease(lambda: True, after_lapse=name in self._unclean)
        try:
            yield lease
        finally:
            if lease.is_clean:
                self._unclean.discard(name)
            else:
                self._unclean.add(name)
            lock.release()
