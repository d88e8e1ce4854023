"""How every connection to Redis is opened."""

from typing import Any


def build_options(url: str, timeout_seconds: float = 5) -> dict[str, Any]:
    """Build the options for `from_url`. Those in the URL's own query win over them."""
    options: dict[str, Any] = {"socket_timeout": timeout_seconds, "socket_connect_timeout": timeout_seconds}
    if url.startswith("rediss://"):
        # By default redis-py 5 sends the password to whoever has a valid certificate for any host at all.
        options["ssl_check_hostname"] = True
    return options
