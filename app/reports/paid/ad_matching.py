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


def assign_keys(paths: Collection[AdPath], level: AdLevel) -> dict[AdPath, Hashable]:
    """Give each path that ends at this level a key, which paths to the same campaign, ad set or ad share."""

    def build_key(path: AdPath) -> tuple[str, ...]:
        own_id = path.get_id_and_name(level)[0]
        if own_id:
            # Google uses one ad in several ad groups.
            return path.platform, own_id, path.adset_id if level is AdLevel.AD else ""
        return (
            path.platform,
            "",
            path.get_id_and_name(level)[1],
            *(path.get_id_and_name(above)[1] or path.get_id_and_name(above)[0] for above in LEVELS_BELOW_ACCOUNT),
        )

    whole = {path for path in paths if path.get_id_and_name(level)[0] and (level is not AdLevel.AD or path.adset_id)}
    by_id = group_by_key(((path.platform, path.get_id_and_name(level)[0]), path) for path in whole)
    by_name = group_by_key(
        (path.get_id_and_name(level)[1].casefold(), path) for path in paths if all(path.get_id_and_name(level))
    )
    keys: dict[AdPath, Hashable] = {path: build_key(path) for path in whole}
    # Those with an id first, since a name may lead to one of them.
    for path in sorted(set(paths) - whole, key=lambda path: not path.get_id_and_name(level)[0]):
        own_id, name = path.get_id_and_name(level)
        namesakes = by_id.get((path.platform, own_id), []) if own_id else by_name.get(name.casefold(), [])
        agreeing = [other for other in namesakes if path.agrees_with(other)]
        closest = agreeing if own_id else [other for other in agreeing if other.get_id_and_name(level)[1] == name]
        # An id still holds when a parent has been renamed.
        found = {keys[other] for other in closest or (namesakes if own_id else agreeing)}
        keys[path] = found.pop() if len(found) == 1 else build_key(path)
    return keys


def merge_paths(paths: Sequence[AdPath]) -> AdPath:
    """Merge paths into one, with each id that they agree on and the last name given."""
    if len(paths) == 1:
        return paths[0]
    columns = ([value for value in column if value] for column in zip(*map(astuple, paths), strict=True))
    said = (
        given[-1] if given and (is_name or len(set(given)) == 1) else ""
        for given, is_name in zip(columns, _IS_NAME, strict=True)
    )
    return AdPath(**dict(zip(AdPath.__struct_fields__, said, strict=True)))


def filter_facts(facts: Iterable[AdMetrics], filters: Mapping[str, str], known: Collection[AdPath]) -> list[AdMetrics]:
    """Keep the facts that pass every filter.

    `known` pairs ids with names, so that a filter by either finds a source that gives only the other.
    """
    for level in AdLevel:
        wanted = filters.get(level)
        if not wanted:
            continue
        if level is AdLevel.PLATFORM:
            facts = [fact for fact in facts if normalize_platform(fact.ad_path.platform) == normalize_platform(wanted)]
            continue
        spellings = {wanted, normalize_account_id(wanted) or wanted} if level is AdLevel.ACCOUNT else {wanted}
        pairs = {path.get_id_and_name(level) for path in known if spellings.intersection(path.get_id_and_name(level))}
        ids = {own_id for own_id, _ in pairs} - {""}
        names = {name.casefold() for _, name in pairs} - {""}
        if not ids:
            ids = {
                path.get_id_and_name(level)[0] for path in known if path.get_id_and_name(level)[1].casefold() in names
            } - {""}
        facts = [fact for fact in facts if _has_id_or_name(fact.ad_path, level, ids, names)]
    return list(facts)


def _has_id_or_name(path: AdPath, level: AdLevel, ids: Collection[str], names: Collection[str]) -> bool:
    own_id, name = path.get_id_and_name(level)
    return own_id in ids if own_id else name.casefold() in names


def group_by_path(
    facts: Iterable[AdMetrics], keys: Mapping[AdPath, Hashable], level: AdLevel
) -> dict[Hashable, list[AdMetrics]]:
    return group_by_key((keys[fact.ad_path.truncate(level)], fact) for fact in facts)


def find_unmatched(first: Iterable[AdMetrics], second: Iterable[AdMetrics], level: AdLevel) -> set[AdPath]:
    """Find the paths that only one source has and that could still be the other's. Only two ids prove a difference."""
    sources = [
        {fact.ad_path.truncate(level) for fact in facts if any(fact.ad_path.get_id_and_name(level))}
        for facts in (first, second)
    ]
    keys = assign_keys(sources[0] | sources[1], level)
    shared = {keys[path] for path in sources[0]} & {keys[path] for path in sources[1]}
    alone = [[path for path in paths if keys[path] not in shared] for paths in sources]
    found: set[AdPath] = set()
    for mine, theirs in alone, alone[::-1]:
        platforms = {path.platform for path in theirs}
        without_ids = {path.platform for path in theirs if not path.get_id_and_name(level)[0]}
        found.update(
            path for path in mine if path.platform in (without_ids if path.get_id_and_name(level)[0] else platforms)
        )
    return found
