"""One writer for each connector. `docs/architecture.md` says why a stalled one does no harm."""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol, cast

from redis import Redis, RedisError


class LeaseLost(Exception):
    """Another writer may have taken over."""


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
        """The lease, or None at once if another has it."""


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
            (self._unclean.discard if lease.is_clean else self._unclean.add)(name)
            lock.release()


class RedisLeases:
    def __init__(self, url: str, prefix: str, seconds: float) -> None:
        self._redis = Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5)
        self._prefix = prefix
        self._seconds = seconds

    @contextmanager
    def hold(self, name: str) -> Iterator[Lease | None]:
        key, token = f"{self._prefix}:lease:{name}", uuid.uuid4().hex.encode()
        lock = self._redis.lock(key, timeout=self._seconds, blocking=False, thread_local=False)
        if not lock.acquire(token=token):
            yield None
            return
        # A clean handover must be proved, so an emptied Redis counts as a lapse.
        previous = cast(bytes | None, self._redis.getset(f"{key}:last", token))
        lease = Lease(lock.owned, after_lapse=previous is None or previous != self._redis.get(f"{key}:clean"))
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(self._seconds / 4):
                with suppress(RedisError):
                    lock.reacquire()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield lease
        finally:
            finished.set()
            with suppress(RedisError):
                if lease.is_clean:
                    self._redis.set(f"{key}:clean", token)
                lock.release()
