"""A day's figures for the paid hierarchy: an ad platform's own, or the credit that an attribution vendor gives."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from app.errors import Invalid
from app.ledger.money import ZERO, parse_number, rounded
from app.ledger.times import FIRST_YEAR, LAST_YEAR


class Level(StrEnum):
    """Highest first. Each level is a separate report of the same money, so two are never added."""

    PLATFORM = "platform"
    ACCOUNT = "account"
    CAMPAIGN = "campaign"
    ADSET = "adset"
    AD = "ad"


IN_ACCOUNT = (Level.CAMPAIGN, Level.ADSET, Level.AD)


class Place(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """Where in the hierarchy. Whatever the source does not say is empty."""

    platform: str = ""
    account_id: str = ""
    account_name: str = ""
    campaign_id: str = ""
    campaign_name: str = ""
    adset_id: str = ""
    adset_name: str = ""
    ad_id: str = ""
    ad_name: str = ""

    def at(self, level: Level) -> tuple[str, str]:
        """The id and the name at a level."""
        if level is Level.PLATFORM:
            return self.platform, self.platform
        return getattr(self, f"{level}_id"), getattr(self, f"{level}_name")

    def down_to(self, level: Level) -> "Place":
        return replace(self, **_BELOW[level])

    def agrees_with(self, other: "Place") -> bool:
        """Whether nothing that both say differs. Names change, so they count only where an id is missing."""
        if self.platform != other.platform or len({self.account_id, other.account_id} - {""}) > 1:
            return False
        for level in IN_ACCOUNT:
            (id_1, name_1) = self.at(level)
            (id_2, name_2) = other.at(level)
            # HYROS gives names in lower case.
            if (id_1 != id_2) if id_1 and id_2 else (name_1 and name_2 and name_1.casefold() != name_2.casefold()):
                return False
        return True

    def may_share_adset(self, other: "Place") -> bool:
        """Google uses one ad in several ad groups, so an ad's id alone does not make two places one."""
        return len({self.adset_id, other.adset_id} - {""}) < 2


class Fact(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """Amounts are kept as finely as the source gives them, and rounded only once they are added up."""

    place: Place
    currency: str
    is_paid: bool = True
    """False for credit that goes to organic traffic, to email, or to nothing."""
    spend: Decimal = ZERO
    revenue: Decimal | None = ZERO
    """None where the source does not report it, as in a file without that column."""
    purchases: Decimal | None = ZERO


class Snapshot(Struct, frozen=True, kw_only=True):
    """All that a source says of one account, level and day. A source never yields one that it knows to be partial."""

    account: str
    """Its id. Empty if the source does not name the account, or speaks of all at once."""
    level: Level
    day: date
    model: str = ""
    """How credit is given. Empty for an ad platform's own figures."""
    mode: str = ""
    facts: tuple[Fact, ...]

    @property
    def key(self) -> tuple[str, Level, date, str, str]:
        return self.account, self.level, self.day, self.model, self.mode

    @property
    def levels(self) -> list[Level]:
        """Those that its facts can be told apart by."""
        return [level for level in Level if any(any(fact.place.at(level)) for fact in self.facts)]


_LEVELS = list(Level)
_BELOW = {
    level: {f"{lower}_{part}": "" for lower in _LEVELS[i + 1 :] for part in ("id", "name")}
    for i, level in enumerate(_LEVELS)
}
_PLATFORMS = {"facebook": "meta", "google_v2": "google", "bing": "microsoft", "twitter": "x"}
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+?\d+")


def figure(text: str, field: str) -> Decimal:
    """An amount or a count of a fact, to the twelve places that are stored."""
    number = parse_number(text, field)
    rounded(number, field)
    return round(number, 12)


def day_of(text: str, field: str) -> date:
    """The day that an ISO date or time starts with."""
    with suppress(ValueError):
        day = date.fromisoformat(text[:10])
        if FIRST_YEAR <= day.year <= LAST_YEAR:
            return day
    raise Invalid(f"{field} is not a day from {FIRST_YEAR} to {LAST_YEAR}. Export the report again, by day.")


def platform_of(name: str) -> str:
    """One spelling for FACEBOOK, Facebook Ads and meta_ads."""
    slug = re.sub(r"[\W_]+", "_", name.casefold()).strip("_").removesuffix("_ads")
    return _PLATFORMS.get(slug, slug)


def id_of(text: str) -> str:
    """An id to join on. A spreadsheet turns many into one 1.20253E+17, which is then no id at all."""
    text = text.strip()
    return "" if _ROUNDED_ID.fullmatch(text) else text


def account_of(text: str) -> str:
    """One spelling for act_123 and 123, and for 123-456-7890 and 1234567890."""
    bare = id_of(text).removeprefix("act_")
    digits = bare.replace("-", "")
    return digits if digits.isdecimal() else bare
