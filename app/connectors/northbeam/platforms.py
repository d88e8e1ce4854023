"""Which of Northbeam's platforms are paid. It lists organic traffic, email and unattributed sales among them."""

from collections.abc import Iterable
from functools import lru_cache

from app.ledger.ads import platform_of

_AD_PLATFORMS = {"meta", "google", "microsoft", "tiktok", "pinterest"}
_NEVER_PAID = {"unattributed", "excluded", "organic", "email", "klaviyo"}


@lru_cache(1024)
def platform_named(label: str) -> str:
    """Reports know unattributed credit by its having no platform."""
    return "" if (platform := platform_of(label)) == "unattributed" else platform


def is_paid(label: str, has_spend: bool, stated: Iterable[str]) -> bool:
    """`has_spend` is of the same day alone, so that the answer does not depend on the span of an export."""
    platform = platform_of(label)
    if platform in map(platform_of, stated):
        return True
    if not platform or _NEVER_PAID.intersection(platform.split("_")):
        return False
    return has_spend or platform in _AD_PLATFORMS or label.casefold().endswith(" ads")
