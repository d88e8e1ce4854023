"""Threads that give connectors turns at one kind of work."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from app.ledger.accounts import Address
from app.logs import log, log_fault
from app.pipeline.jobs import INTERRUPTIONS, Postponed


class Lane:
    def __init__(self, name: str, threads: int, turn: Callable[[Address], None], stopping: threading.Event) -> None:
        self._turn = turn
        self._stopping = stopping
        self._pool = ThreadPoolExecutor(threads, name)
        self._waiting: dict[Address, Future[None]] = {}
        self._lock = threading.Lock()

    def wake(self, address: Address) -> Future[None]:
        """Gives the connector a turn. Wakes that come before the turn starts share it."""
        with self._lock:
            if address not in self._waiting:
                self._waiting[address] = Future() if self._stopping.is_set() else self._pool.submit(self._run, address)
            return self._waiting[address]

    def join(self) -> None:
        """Once `stopping` is set, waits for the turns in hand."""
        with self._lock:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._pool.shutdown()

    def _run(self, address: Address) -> None:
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
