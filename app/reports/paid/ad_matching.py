"""Telling when two sources mean the same campaign or ad. One may give its id, and another only its name."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

from msgspec.structs import astuple

from app.grouping import group_by_key
from app.ledger.ad_metrics import (
    LEVELS_BELOW_ACCOUNT,
    AdLevel,
    AdMetrics,
    AdPath,
    normalize_account_id,
    normalize_platform,
)

_IS_NAME = [field.endswith("_name") for field in AdPath.__struct_fields__]


def keys_of(places: Collection[AdPath], level: AdLevel) -> dict[AdPath, Hashable]:
    """For places that end at a level, a key that those which are one and the same share."""

    def own_key(place: AdPath) -> tuple[str, ...]:
        its_id = place.get_id_and_name(level)[0]
        if its_id:
            # Google uses one ad in several ad groups.
            return place.platform, its_id, place.adset_id if level is AdLevel.AD else ""
        return (
            place.platform,
            "",
            place.get_id_and_name(level)[1],
            *(place.get_id_and_name(above)[1] or place.get_id_and_name(above)[0] for above in LEVELS_BELOW_ACCOUNT),
        )

    whole = {
        place for place in places if place.get_id_and_name(level)[0] and (level is not AdLevel.AD or place.adset_id)
    }
    by_id = group_by_key(((place.platform, place.get_id_and_name(level)[0]), place) for place in whole)
    by_name = group_by_key(
        (place.get_id_and_name(level)[1].casefold(), place) for place in places if all(place.get_id_and_name(level))
    )
    keys: dict[AdPath, Hashable] = {place: own_key(place) for place in whole}
    # Those with an id first, since a name may lead to one of them.
    for place in sorted(set(places) - whole, key=lambda place: not place.get_id_and_name(level)[0]):
        its_id, name = place.get_id_and_name(level)
        namesakes = by_id.get((place.platform, its_id), []) if its_id else by_name.get(name.casefold(), [])
        agreeing = [other for other in namesakes if place.agrees_with(other)]
        closest = agreeing if its_id else [other for other in agreeing if other.get_id_and_name(level)[1] == name]
        # An id still holds when a parent has been renamed.
        found = {keys[other] for other in closest or (namesakes if its_id else agreeing)}
        keys[place] = found.pop() if len(found) == 1 else own_key(place)
    return keys


def common(places: Sequence[AdPath]) -> AdPath:
    """What some places say of themselves together: each id that they agree on, and the last name given."""
    if len(places) == 1:
        return places[0]
    columns = ([value for value in column if value] for column in zip(*map(astuple, places), strict=True))
    said = (
        given[-1] if given and (is_name or len(set(given)) == 1) else ""
        for given, is_name in zip(columns, _IS_NAME, strict=True)
    )
    return AdPath(**dict(zip(AdPath.__struct_fields__, said, strict=True)))


def narrowed(facts: Iterable[AdMetrics], filters: Mapping[str, str], known: Collection[AdPath]) -> list[AdMetrics]:
    """The facts under each filter. `known` pairs ids with names, so that either finds a source with only the other."""
    for level in AdLevel:
        wanted = filters.get(level)
        if not wanted:
            continue
        if level is AdLevel.PLATFORM:
            facts = [fact for fact in facts if normalize_platform(fact.ad_path.platform) == normalize_platform(wanted)]
            continue
        spellings = {wanted, normalize_account_id(wanted) or wanted} if level is AdLevel.ACCOUNT else {wanted}
        pairs = {
            place.get_id_and_name(level) for place in known if spellings.intersection(place.get_id_and_name(level))
        }
        ids = {its_id for its_id, _ in pairs} - {""}
        names = {name.casefold() for _, name in pairs} - {""}
        if not ids:
            ids = {
                place.get_id_and_name(level)[0]
                for place in known
                if place.get_id_and_name(level)[1].casefold() in names
            } - {""}
        facts = [
            one
            for one in facts
            if (pair := one.ad_path.get_id_and_name(level))[0] in ids or (not pair[0] and pair[1].casefold() in names)
        ]
    return list(facts)


def by_place(
    facts: Iterable[AdMetrics], keys: Mapping[AdPath, Hashable], level: AdLevel
) -> dict[Hashable, list[AdMetrics]]:
    return group_by_key((keys[fact.ad_path.truncate(level)], fact) for fact in facts)


def unmatched(one: Iterable[AdMetrics], other: Iterable[AdMetrics], level: AdLevel) -> set[AdPath]:
    """The places of one source alone that may yet be the other's, since only two ids prove a difference."""
    sources = [
        {fact.ad_path.truncate(level) for fact in facts if any(fact.ad_path.get_id_and_name(level))}
        for facts in (one, other)
    ]
    keys = keys_of(sources[0] | sources[1], level)
    shared = {keys[place] for place in sources[0]} & {keys[place] for place in sources[1]}
    alone = [[place for place in places if keys[place] not in shared] for places in sources]
    found: set[AdPath] = set()
    for mine, theirs in alone, alone[::-1]:
        platforms = {place.platform for place in theirs}
        without_ids = {place.platform for place in theirs if not place.get_id_and_name(level)[0]}
        found.update(
            place for place in mine if place.platform in (without_ids if place.get_id_and_name(level)[0] else platforms)
        )
    return found
