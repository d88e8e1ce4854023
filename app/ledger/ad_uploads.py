"""A download beside what is stored for its day. It may have been filtered, or exported without some columns."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from app.grouping import grouped
from app.ledger.ad_metrics import Fact, Level, Place, Snapshot
from app.ledger.money import smallest_unit


class MergedDownload(NamedTuple):
    snapshot: Snapshot
    doubtful: list[Fact]
    """Stored facts that the download leaves out, and that may be some of its lines under other names."""


def merge_with_stored(new: Snapshot, old: Sequence[Fact], *, keep_doubtful: bool) -> MergedDownload:
    """Add the stored ads that an uploaded report leaves out.

    An export may have been filtered, so a missing ad is not a deleted one. Only ids can show that it is another ad.
    """
    matches = _matches(new, old)
    claims = Counter(stored for found in matches for stored in found)
    facts = [
        _filled(fact, found[0]) if len(found) == 1 == claims[found[0]] else fact
        for fact, found in zip(new.facts, matches, strict=True)
    ]
    left_out = [stored for stored in old if stored not in claims]
    new_ids = [_id(fact, new.level) for fact, found in zip(new.facts, matches, strict=True) if not found]
    has_ids = all(new_ids)

    def is_doubtful(stored: Fact) -> bool:
        return bool(new_ids) and not (has_ids and _id(stored, new.level))

    facts += (stored for stored in left_out if keep_doubtful or not is_doubtful(stored))
    return MergedDownload(replace(new, facts=tuple(facts)), list(filter(is_doubtful, left_out)))


def _matches(new: Snapshot, old: Sequence[Fact]) -> list[list[Fact]]:
    """For each line, the stored facts that it states again."""
    by_id = grouped((_id(stored, new.level), stored) for stored in old)
    by_name = grouped((stored.place.at(new.level)[1], stored) for stored in old)

    def same_as(place: Place) -> list[Fact]:
        its_id, name = place.at(new.level)
        if its_id:
            return [stored for stored in by_id.get(its_id, []) if place.may_share_adset(stored.place)]
        return [stored for stored in by_name.get(name, []) if place.agrees_with(stored.place)]

    return [same_as(fact.place) for fact in new.facts]


def _filled(fact: Fact, stored: Fact) -> Fact:
    """Ids and names never go out of date. Revenue does, unless the spend shows that the day has not moved."""
    given = {field: value for field, value in asdict(fact.place).items() if value}
    is_current = fact.currency == stored.currency and abs(fact.spend - stored.spend) < smallest_unit(fact.currency)
    lacked = [field for field in ("revenue", "purchases") if is_current and getattr(fact, field) is None]
    return replace(fact, place=replace(stored.place, **given), **{field: getattr(stored, field) for field in lacked})


def _id(fact: Fact, level: Level) -> str:
    return fact.place.at(level)[0]
