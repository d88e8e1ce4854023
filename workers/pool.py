"""Threads that give connectors turns at one kind of work."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from app.ledger.accounts import ConnectorAddress
from app.logs import log, log_fault
from app.pipeline.jobs import INTERRUPTIONS, Postponed


class Lane:
    def __init__(
        self, name: str, threads: int, turn: Callable[[ConnectorAddress], None], stopping: threading.Event
    ) -> None:
        self._turn = turn
        self._stopping = stopping
        self._pool = ThreadPoolExecutor(threads, name)
        self._waiting: dict[ConnectorAddress, Future[None]] = {}
        self._lock = threading.Lock()

    def wake(self, address: ConnectorAddress) -> Future[None]:
        """Give the connector a turn. Wakes that come before the turn starts share it."""
        with self._lock:
            if address not in self._waiting:
                self._waiting[address] = Future() if self._stopping.is_set() else self._pool.submit(self._run, address)
            return self._waiting[address]

    def join(self) -> None:
        """Once `stopping` is set, waits for the turns in hand."""
        with self._lock:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._pool.shutdown()

    def _run(self, address: ConnectorAddress) -> None:
        with self._lock:
            del self._waiting[address]
        try:
            self._turn(address)
        except Postponed:
            return
        except INTERRUPTIONS as error:
            log.warning("work interrupted", client=address.client, connector=address.connector, cause=repr(error))
        except Exception as fault:
            log_fault(fault, client=address.client, connector=address.connector)


class JobSlots:
    """Limits how many jobs run at once. A connector that found no slot is woken when one is given back."""

    def __init__(self, count: int, wake: Callable[[ConnectorAddress], object]) -> None:
        self._free = count
        self._wake = wake
        self._turned_away: list[ConnectorAddress] = []
        self._lock = threading.Lock()

    @contextmanager
    def take(self, address: ConnectorAddress) -> Iterator[bool]:
        """Hold a slot if one is free, and say whether one was. It never waits."""
        with self._lock:
            has_slot = self._free > 0
            if has_slot:
                self._free -= 1
            elif address not in self._turned_away:
                self._turned_away.append(address)
        try:
            yield has_slot
        finally:
            if has_slot:
                self._give_back()

    def _give_back(self) -> None:
        with self._lock:
            self._free += 1
            waiting = self._turned_away
            self._turned_away = []
        for address in waiting:
            self._wake(address)
