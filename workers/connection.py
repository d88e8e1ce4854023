"""Opening a connection to Redis, and checking that it answers."""

from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from arq.connections import RedisSettings
from redis import Redis, RedisError


def build_options(url: str, timeout_seconds: float = 5) -> dict[str, Any]:
    """Build the options for `from_url`. Those in the URL's own query win over them."""
    options: dict[str, Any] = {"socket_timeout": timeout_seconds, "socket_connect_timeout": timeout_seconds}
    if url.startswith("rediss://"):
        # By default redis-py 5 sends the password to whoever has a valid certificate for any host at all.
        options["ssl_check_hostname"] = True
    return options


def ping_redis(url: str) -> bool:
    try:
        with Redis.from_url(url, **build_options(url, timeout_seconds=1)) as redis:
            return bool(redis.ping())
    except RedisError:
        return False


def build_arq_settings(url: str) -> RedisSettings:
    settings = RedisSettings.from_dsn(url)
    # arq leaves these percent-encoded.
    username = settings.username and unquote(settings.username)
    password = settings.password and unquote(settings.password)
    return replace(settings, username=username, password=password, ssl_check_hostname=True)
