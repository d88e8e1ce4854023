"""Telling when two sources mean the same campaign or ad. One may give its id, and another only its name."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import astuple

from app.ledger.ads import Fact, Level, Place, account_of, platform_of

K = TypeVar("K")
V = TypeVar("V")

_NAMED = (Level.CAMPAIGN, Level.ADSET, Level.AD)
_IS_NAME = [field.endswith("_name") for field in Place.__struct_fields__]


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def agree(one: Place, other: Place) -> bool:
    """Whether nothing that both say differs. Names change, so they count only where an id is missing."""
    if one.platform != other.platform or len({one.account_id, other.account_id} - {""}) > 1:
        return False
    for level in _NAMED:
        (id_1, name_1), (id_2, name_2) = one.at(level), other.at(level)
        if (id_1 != id_2) if id_1 and id_2 else (name_1 and name_2 and name_1 != name_2):
            return False
    return True


def keys_of(places: Collection[Place], level: Level) -> dict[Place, Hashable]:
    """For places that end at a level, a key that those which are one and the same share."""

    def own_key(place: Place) -> tuple[str, ...]:
        if its_id := place.at(level)[0]:
            # Google uses one ad in several ad groups.
            return place.platform, its_id, place.adset_id if level is Level.AD else ""
        return place.platform, "", place.at(level)[1], *(place.at(above)[1] or place.at(above)[0] for above in _NAMED)

    whole = {place for place in places if place.at(level)[0] and (level is not Level.AD or place.adset_id)}
    by_id = grouped((place.at(level)[0], place) for place in whole)
    by_name = grouped((name, place) for place in places for its_id, name in [place.at(level)] if its_id and name)
    keys: dict[Place, Hashable] = {place: own_key(place) for place in whole}
    # Those with an id first, since a name may lead to one of them.
    for place in sorted(set(places) - whole, key=lambda place: not place.at(level)[0]):
        its_id, name = place.at(level)
        namesakes = by_id.get(its_id, []) if its_id else by_name.get(name, [])
        found = {keys[other] for other in namesakes if agree(place, other)}
        keys[place] = found.pop() if len(found) == 1 else own_key(place)
    return keys


def common(places: Sequence[Place]) -> Place:
    """What some places say of themselves together: each id that they agree on, and the last name given."""
    if len(places) == 1:
        return places[0]
    columns = ([value for value in column if value] for column in zip(*map(astuple, places), strict=True))
    said = (
        given[-1] if given and (is_name or len(set(given)) == 1) else ""
        for given, is_name in zip(columns, _IS_NAME, strict=True)
    )
    return Place(**dict(zip(Place.__struct_fields__, said, strict=True)))


def narrowed(facts: Iterable[Fact], filters: Mapping[str, str], known: Collection[Place]) -> list[Fact]:
    """The facts under each filter. `known` pairs ids with names, so that either finds a source with only the other."""
    for level in Level:
        if not (wanted := filters.get(level)):
            continue
        if level is Level.PLATFORM:
            facts = [fact for fact in facts if platform_of(fact.place.platform) == platform_of(wanted)]
            continue
        spellings = {wanted, account_of(wanted) or wanted} if level is Level.ACCOUNT else {wanted}
        pairs = {place.at(level) for place in known if spellings.intersection(place.at(level))}
        ids, names = ({pair[part] for pair in pairs} - {""} for part in (0, 1))
        facts = [one for one in facts if (pair := one.place.at(level))[0] in ids or (not pair[0] and pair[1] in names)]
    return list(facts)


def by_place(facts: Iterable[Fact], keys: Mapping[Place, Hashable], level: Level) -> dict[Hashable, list[Fact]]:
    return grouped((keys[fact.place.down_to(level)], fact) for fact in facts)
