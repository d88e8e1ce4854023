"""A WooCommerce connector's options, and its credentials."""

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from app.connectors.base.contract import SalesOptions
from app.connectors.base.http import is_safe_for_credentials, require_header_safe
from app.errors import Invalid
from app.ledger.accounts import Secrets

CREDENTIALS = frozenset({"store_url", "consumer_key", "consumer_secret"})


class WooCommerceOptions(SalesOptions):
    attribution_prefix: str = "_wc_order_attribution_"
    """The prefix of the meta keys that hold an order's UTM values. A plugin can change it."""
    key_in_query: bool = False
    """For a host that drops the Authorization header. The key then reaches the store's own logs."""


def check_secrets(secrets: Secrets) -> None:
    require_header_safe(secrets)
    url = secrets.credentials.get("store_url")
    if url and not _is_store_url(url):
        raise Invalid("store_url must be the store's home address over HTTPS, like https://shop.example.com.")


def get_origin(credentials: Mapping[str, str]) -> str | None:
    return credentials["store_url"] if all(map(credentials.get, CREDENTIALS)) else None


def _is_store_url(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        has_more = parts.username or parts.query or parts.fragment or parts.port == 0 or "/wp-" in parts.path
        return is_safe_for_credentials(url) and not has_more
    return False
