"""A Shopify connector's options, and its credentials: a fixed token, or an app's id and secret."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from app.connectors.base.contract import SalesOptions
from app.errors import Invalid
from app.ledger.accounts import Secrets


class ShopifyOptions(SalesOptions):
    """Each entry is a whole source name, tag or title in any case, where `*` stands for any text."""

    renewal_sources: tuple[str, ...] = ("subscription_contract*",)
    renewal_tags: tuple[str, ...] = ("Subscription Recurring Order", "Firmhouse-Recurring-Order", "Recurring Order #*")
    mirrored_sources: tuple[str, ...] = ()
    mirrored_tags: tuple[str, ...] = ()
    ocu_app_titles: tuple[str, ...] = ("One Click Upsell", "One Click Upsell \u2011 Zipify OCU", "OneClickUpsell")


def matches_any(values: Iterable[str], patterns: Iterable[str]) -> bool:
    # Only the star is special: real tags hold brackets and question marks.
    literal = [pattern.casefold().replace("[", "[[]").replace("?", "[?]") for pattern in patterns]
    return any(fnmatchcase(value.casefold(), pattern) for value in values for pattern in literal)


CREDENTIALS = frozenset({"shop", "access_token", "client_id", "client_secret"})
NEEDS = "shop, and either access_token or client_id with client_secret"
TOKEN = re.compile(r"[!-~]+")
_SHOP = re.compile(r"[a-z0-9][a-z0-9-]{0,62}\.myshopify\.com", re.ASCII | re.IGNORECASE)


def check_secrets(secrets: Secrets) -> None:
    shop = secrets.credentials.get("shop")
    token = secrets.credentials.get("access_token")
    if shop and not _SHOP.fullmatch(shop):
        raise Invalid("shop must be the store's whole myshopify.com name, like acme.myshopify.com, without https://.")
    if token and not TOKEN.fullmatch(token):
        raise Invalid("access_token holds a space or another character that no token has. Copy it again.")


def get_origin(credentials: Mapping[str, str]) -> str | None:
    shop = credentials.get("shop", "")
    has_access = credentials.get("access_token") or (credentials.get("client_id") and credentials.get("client_secret"))
    # A connector may have been saved before its shop was checked.
    return f"https://{shop.lower()}" if has_access and _SHOP.fullmatch(shop) else None
