"""What a Shopify connector can be told about its store."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from app.connectors.contract import Options


class ShopifyOptions(Options):
    """Each entry is a whole source name, tag or title in any case, where `*` stands for any text."""

    renewal_sources: tuple[str, ...] = ("subscription_contract*",)
    renewal_tags: tuple[str, ...] = ("Subscription Recurring Order", "Firmhouse-Recurring-Order", "Recurring Order #*")
    mirrored_sources: tuple[str, ...] = ()
    mirrored_tags: tuple[str, ...] = ()
    ocu_app_titles: tuple[str, ...] = ("One Click Upsell", "One Click Upsell \u2011 Zipify OCU", "OneClickUpsell")


def any_match(values: Iterable[str], patterns: Iterable[str]) -> bool:
    # Only the star is special: real tags hold brackets and question marks.
    literal = [pattern.casefold().replace("[", "[[]").replace("?", "[?]") for pattern in patterns]
    return any(fnmatchcase(value.casefold(), pattern) for value in values for pattern in literal)
