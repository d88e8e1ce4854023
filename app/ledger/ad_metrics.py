"""Daily ad metrics: an ad platform's own, or the credit that an attribution vendor gives to each ad."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from app.errors import Invalid
from app.ledger.money import ZERO, parse_number, round_amount
from app.ledger.times import FIRST_YEAR, LAST_YEAR


class AdLevel(StrEnum):
    """The levels of the ad hierarchy, highest first.

    Each level is a separate report of the same money, so two levels are never added together.
    """

    PLATFORM = "platform"
    ACCOUNT = "account"
    CAMPAIGN = "campaign"
    ADSET = "adset"
    AD = "ad"


LEVELS_BELOW_ACCOUNT = (AdLevel.CAMPAIGN, AdLevel.ADSET, AdLevel.AD)


class AdPath(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """A position in the ad hierarchy, from the platform down to the ad. Parts that the source omits are empty."""

    platform: str = ""
    account_id: str = ""
    account_name: str = ""
    campaign_id: str = ""
    campaign_name: str = ""
    adset_id: str = ""
    adset_name: str = ""
    ad_id: str = ""
    ad_name: str = ""

    def get_id_and_name(self, level: AdLevel) -> tuple[str, str]:
        """Get the id and the name at one level."""
        if level is AdLevel.PLATFORM:
            return self.platform, self.platform
        return getattr(self, f"{level}_id"), getattr(self, f"{level}_name")

    def get_id(self, level: AdLevel) -> str:
        its_id, _ = self.get_id_and_name(level)
        return its_id

    def get_name(self, level: AdLevel) -> str:
        _, name = self.get_id_and_name(level)
        return name

    def truncate(self, level: AdLevel) -> "AdPath":
        """Drop the levels below `level`."""
        return replace(self, **_BELOW[level])

    def agrees_with(self, other: "AdPath") -> bool:
        """Tell whether two paths agree wherever both say something.

        Names change, so they are compared only where an id is missing.
        """
        if self.platform != other.platform or _differ(self.account_id, other.account_id):
            return False
        for level in LEVELS_BELOW_ACCOUNT:
            own_id, own_name = self.get_id_and_name(level)
            other_id, other_name = other.get_id_and_name(level)
            if _differ(own_id, other_id):
                return False
            # HYROS gives names in lower case.
            if not (own_id and other_id) and _differ(own_name.casefold(), other_name.casefold()):
                return False
        return True

    def may_share_adset(self, other: "AdPath") -> bool:
        """Tell whether two paths could be in one ad set. Google uses the same ad id in several ad groups."""
        return not _differ(self.adset_id, other.adset_id)


class AdMetrics(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """One day's spend, revenue and purchases at one ad path.

    Amounts are kept as finely as the source gives them, and are rounded only after they are added up.
    """

    ad_path: AdPath
    currency: str
    is_paid: bool = True
    """False for credit that goes to organic traffic, to email, or to nothing."""
    spend: Decimal = ZERO
    revenue: Decimal | None = ZERO
    """None where the source does not report it, as in a file without that column."""
    purchases: Decimal | None = ZERO


class Snapshot(Struct, frozen=True, kw_only=True):
    """Everything that a source reports for one account, level and day. A partial one is never made."""

    account: str
    """The account's id. It is empty if the source names no account, or reports all of them together."""
    level: AdLevel
    day: date
    model: str = ""
    """The attribution model. It is empty for an ad platform's own metrics."""
    mode: str = ""
    facts: tuple[AdMetrics, ...]

    @property
    def key(self) -> tuple[str, AdLevel, date, str, str]:
        return self.account, self.level, self.day, self.model, self.mode

    @property
    def levels(self) -> list[AdLevel]:
        """List the levels for which at least one fact has an id or a name."""
        return [level for level in AdLevel if any(any(fact.ad_path.get_id_and_name(level)) for fact in self.facts)]


_LEVELS = list(AdLevel)
_BELOW = {
    level: {f"{lower}_{part}": "" for lower in _LEVELS[i + 1 :] for part in ("id", "name")}
    for i, level in enumerate(_LEVELS)
}
_PLATFORMS = {"facebook": "meta", "google_v2": "google", "bing": "microsoft", "twitter": "x"}
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+?\d+")


def parse_metric(text: str, field: str) -> Decimal:
    """Parse an amount or a count, to the twelve decimal places that are stored."""
    number = parse_number(text, field)
    round_amount(number, field)
    return round(number, 12)


def parse_day(text: str, field: str) -> date:
    """Parse the day with which an ISO date or time starts."""
    with suppress(ValueError):
        day = date.fromisoformat(text[:10])
        if FIRST_YEAR <= day.year <= LAST_YEAR:
            return day
    raise Invalid(f"{field} is not a day from {FIRST_YEAR} to {LAST_YEAR}. Export the report again, by day.")


def normalize_platform(name: str) -> str:
    """Give FACEBOOK, Facebook Ads and meta_ads the same spelling."""
    slug = re.sub(r"[\W_]+", "_", name.casefold()).strip("_").removesuffix("_ads")
    return _PLATFORMS.get(slug, slug)


def normalize_ad_id(text: str) -> str:
    """Trim an id. One that a spreadsheet has rounded, such as 1.20253E+17, becomes empty."""
    text = text.strip()
    return "" if _ROUNDED_ID.fullmatch(text) else text


def normalize_account_id(text: str) -> str:
    """Turn act_123 into 123, and 123-456-7890 into 1234567890."""
    bare = normalize_ad_id(text).removeprefix("act_")
    digits = bare.replace("-", "")
    return digits if digits.isdecimal() else bare


def _differ(first: str, second: str) -> bool:
    """Tell whether two values are both known, and are not the same."""
    return bool(first and second and first != second)
