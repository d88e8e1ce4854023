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


def assign_keys(paths: Collection[AdPath], level: AdLevel) -> dict[AdPath, Hashable]:
    """Give each path that ends at this level a key, which paths to the same campaign, ad set or ad share."""
    keys: dict[AdPath, Hashable] = {}
    by_id: dict[tuple[str, str], list[AdPath]] = {}
    by_name: dict[str, list[AdPath]] = {}
    without_adset = []
    without_id = []
    for path in paths:
        own_id, name = path.get_id_and_name(level)
        if own_id and name:
            by_name.setdefault(name.casefold(), []).append(path)
        if not own_id:
            without_id.append(path)
        elif level is AdLevel.AD and not path.adset_id:
            without_adset.append(path)
        else:
            keys[path] = _build_key(path, level)
            by_id.setdefault((path.platform, own_id), []).append(path)

    def choose_key(path: AdPath, matches: list[AdPath]) -> Hashable:
        found = {keys[match] for match in matches}
        return found.pop() if len(found) == 1 else _build_key(path, level)

    for path in without_adset:
        same_id = by_id.get((path.platform, path.ad_id), [])
        agreeing = [other for other in same_id if path.agrees_with(other)]
        # An id still holds when a parent has been renamed.
        keys[path] = choose_key(path, agreeing or same_id)
    # These come last, since a name may lead to any path that has an id.
    for path in without_id:
        name = path.get_name(level)
        agreeing = [other for other in by_name.get(name.casefold(), []) if path.agrees_with(other)]
        same_case = [other for other in agreeing if other.get_name(level) == name]
        keys[path] = choose_key(path, same_case or agreeing)
    return keys


def _build_key(path: AdPath, level: AdLevel) -> tuple[str, ...]:
    own_id, name = path.get_id_and_name(level)
    if own_id:
        # Google uses one ad in several ad groups.
        return path.platform, own_id, path.adset_id if level is AdLevel.AD else ""
    hierarchy = (part_name or part_id for part_id, part_name in map(path.get_id_and_name, LEVELS_BELOW_ACCOUNT))
    return path.platform, "", name, *hierarchy


def deduplicate_paths(oldest_first: Sequence[AdPath]) -> list[AdPath]:
    """Keep only the last of each path's repeats, so that the newest name still comes last."""
    newest_first = dict.fromkeys(reversed(oldest_first))
    return list(reversed(newest_first))


def merge_paths(paths: Sequence[AdPath]) -> AdPath:
    """Merge paths into one, with each id that they agree on and the last name given."""
    if len(paths) == 1:
        return paths[0]
    merged = {}
    columns = zip(*map(astuple, paths), strict=True)
    for field, column in zip(AdPath.__struct_fields__, columns, strict=True):
        given = [value for value in column if value]
        if given and (field.endswith("_name") or len(set(given)) == 1):
            merged[field] = given[-1]
    return AdPath(**merged)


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
        ids, names = _resolve_filter(wanted, level, known)
        facts = [fact for fact in facts if _has_id_or_name(fact.ad_path, level, ids, names)]
    return list(facts)


def _resolve_filter(wanted: str, level: AdLevel, known: Collection[AdPath]) -> tuple[set[str], set[str]]:
    """Find the ids, and the names in lower case, that a filter's value stands for."""
    spellings = {wanted, normalize_account_id(wanted) or wanted} if level is AdLevel.ACCOUNT else {wanted}
    pairs = {path.get_id_and_name(level) for path in known}
    matching = [pair for pair in pairs if not spellings.isdisjoint(pair)]
    ids = {own_id for own_id, _ in matching if own_id}
    names = {name.casefold() for _, name in matching if name}
    if not ids:
        ids = {own_id for own_id, name in pairs if own_id and name.casefold() in names}
    return ids, names


def _has_id_or_name(path: AdPath, level: AdLevel, ids: Collection[str], names: Collection[str]) -> bool:
    own_id, name = path.get_id_and_name(level)
    return own_id in ids if own_id else name.casefold() in names


def group_by_path(
    facts: Iterable[AdMetrics], keys: Mapping[AdPath, Hashable], level: AdLevel
) -> dict[Hashable, list[AdMetrics]]:
    return group_by_key((keys[fact.ad_path.truncate(level)], fact) for fact in facts)


def find_unmatched(first: Iterable[AdMetrics], second: Iterable[AdMetrics], level: AdLevel) -> set[AdPath]:
    """Find the paths that only one source has and that could still be the other's. Only two ids prove a difference."""
    first_paths = _collect_paths(first, level)
    second_paths = _collect_paths(second, level)
    keys = assign_keys(first_paths | second_paths, level)
    shared = {keys[path] for path in first_paths} & {keys[path] for path in second_paths}
    only_first = [path for path in first_paths if keys[path] not in shared]
    only_second = [path for path in second_paths if keys[path] not in shared]
    return _find_doubtful(only_first, only_second, level) | _find_doubtful(only_second, only_first, level)


def _collect_paths(facts: Iterable[AdMetrics], level: AdLevel) -> set[AdPath]:
    return {fact.ad_path.truncate(level) for fact in facts if any(fact.ad_path.get_id_and_name(level))}


def _find_doubtful(paths: list[AdPath], others: list[AdPath], level: AdLevel) -> set[AdPath]:
    """Find the paths that could be one of the others, because the two share a platform and either lacks an id."""
    platforms = {other.platform for other in others}
    platforms_without_ids = {other.platform for other in others if not other.get_id(level)}
    doubtful = set()
    for path in paths:
        if path.platform in (platforms_without_ids if path.get_id(level) else platforms):
            doubtful.add(path)
    return doubtful
