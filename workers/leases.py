"""Leases in Redis, for writers in several processes."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from redis import Redis, RedisError

from app.pipeline.leases import Lease, LeaseLost
from workers.connection import build_options


class RedisLeases:
    def __init__(self, url: str, prefix: str, seconds: float) -> None:
        self._redis = Redis.from_url(url, **build_options(url))
        self._prefix = prefix
        self._seconds = seconds

    @contextmanager
    def hold(self, name: str) -> Iterator[Lease | None]:
        try:
            yield from self._acquire(name)
        except RedisError as error:
            raise LeaseLost(type(error).__name__) from None

    def _acquire(self, name: str) -> Iterator[Lease | None]:
        key = f"{self._prefix}:lease:{name}"
        token = uuid.uuid4().hex.encode()
        lock = self._redis.lock(key, timeout=self._seconds, blocking=False, thread_local=False)
        if not lock.acquire(token=token):
            yield None
            return

        def is_held() -> bool:
            with suppress(RedisError):
                return bool(lock.owned())
            return False

        # Assume that the last holder stalled, unless it recorded a clean release on this same run of Redis. An emptied
        # Redis has no such record. One that restarted or failed over may have an old record, and have lost a later
        # holder.
        server = cast(dict[str, object], self._redis.info("server"))
        redis_run_id = str(server.get("run_id")).encode()
        previous_token = cast(bytes | None, self._redis.getset(f"{key}:last", token))
        was_clean = previous_token is not None and previous_token + redis_run_id == self._redis.get(f"{key}:clean")
        lease = Lease(is_held, after_lapse=not was_clean)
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
                    self._redis.set(f"{key}:clean", token + redis_run_id)
                lock.release()
