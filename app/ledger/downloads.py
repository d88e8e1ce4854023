"""A download beside what is stored for its day. It may have been filtered, or exported without some columns."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from app.grouping import grouped
from app.ledger.ads import Fact, Level, Place, Snapshot
from app.ledger.money import smallest_unit


def completed(new: Snapshot, old: Sequence[Fact]) -> Snapshot:
    """What it leaves out is kept, if that has an id and cannot be one of its lines under another name."""
    matches = _matches(new, old)
    claims = Counter(stored for found in matches for stored in found)
    facts = [
        _filled(fact, found[0]) if len(found) == 1 == claims[found[0]] else fact
        for fact, found in zip(new.facts, matches, strict=True)
    ]
    if all(found or _id(fact, new.level) for fact, found in zip(new.facts, matches, strict=True)):
        facts += (stored for stored in old if _id(stored, new.level) and stored not in claims)
    return replace(new, facts=tuple(facts))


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
