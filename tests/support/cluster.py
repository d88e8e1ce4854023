"""Two API processes and two workers, each with a front of its own on one ClickHouse, where tests can catch it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

from tests.support.clickhouse_http import Query, clickhouse_over_http
from tests.support.processes import KEYS, Command

APIS, WORKERS = ("api-1", "api-2"), ("worker-1", "worker-2")


class Caught(NamedTuple):
    node: str
    query: Query


class Trap:
    """Holds the first query that matches, unrun and unanswered, until it is told what to answer."""

    def __init__(self, matches):
        self.matches, self.caught, self.reply = matches, SimpleQueue(), SimpleQueue()


class Cluster(ExitStack):
    def __init__(self, folder, engine, redis):
        super().__init__()
        self.redis, self.is_cut_off = redis, False
        self.admins, self.processes, self.inserts = {}, {}, []
        self._lock, self._trap, self._commands = threading.Lock(), None, {}
        for node in APIS + WORKERS:
            url = self.enter_context(clickhouse_over_http(engine, partial(self._answer, node)))
            stores = {"clickhouse_url": f"{url}/cluster", "redis_url": redis.url}
            self._commands[node] = Command(folder, sweep_seconds=1, lease_seconds=2, **stores, **KEYS)

    def revive(self):
        """Starts, all at once, each process that is not running."""
        dead = [
            node for node in APIS + WORKERS if node not in self.processes or self.processes[node].poll() is not None
        ]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._start, dead))

    def signal(self, node, number):
        self.admins.pop(node, None)
        self.processes[node].send_signal(number)

    @contextmanager
    def catching(self, nodes, table, *, cause=lambda: None, answers=False):
        """Yields the next insert of these nodes into the table. Afterwards it is answered, or its connection is cut."""
        trap = self._trap = Trap(lambda node, query: node in nodes and query.into == table)
        cause()
        try:
            yield trap.caught.get(timeout=60)
        finally:
            trap.reply.put(answers)

    def _start(self, node):
        if node in APIS:
            self.admins[node] = self.enter_context(self._commands[node].serve())
            self.processes[node] = self.admins[node].process
        else:
            self.processes[node] = self.enter_context(self._commands[node].worker())

    def _answer(self, node, query):
        if self.is_cut_off:
            raise ConnectionError
        with self._lock:
            if trap := self._trap if self._trap and self._trap.matches(node, query) else None:
                self._trap = None
        if trap:
            trap.caught.put(Caught(node, query))
            if not trap.reply.get():
                raise ConnectionError
        reply = query.run()
        if query.into:
            self.inserts.append((node, query.into, query.text[:32_000]))
        return reply
