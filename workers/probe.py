"""Whether Redis answers."""

from redis import Redis, RedisError

from workers.connection import build_options


def redis_answers(url: str) -> bool:
    try:
        with Redis.from_url(url, **build_options(url, timeout_seconds=1)) as redis:
            return bool(redis.ping())
    except RedisError:
        return False
