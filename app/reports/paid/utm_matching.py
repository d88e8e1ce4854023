"""Matching a UTM set to a campaign, ad set or ad. Only an exact id or a unique exact name is a match."""

from collections.abc import Iterable, Sequence

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel, AdPath, normalize_account_id
from app.reports.paid.ad_matching import assign_keys, deduplicate_paths, merge_paths
from app.reports.paid.utm import Utm


class AdDirectory:
    def __init__(self, paths: Sequence[AdPath]) -> None:
        self._by_id = {level: group_by_key((path.get_id(level), path) for path in paths) for level in AdLevel}
        self._by_name = {level: group_by_key((path.get_name(level), path) for path in paths) for level in AdLevel}

    def match(self, utm: Utm) -> AdPath | None:
        """Find the deepest path that the set names. An id counts in any field, and overrules a name."""
        _, _, campaign, content, term = utm
        accounts = _look_up(self._by_id, AdLevel.ACCOUNT, map(normalize_account_id, utm))
        tied = _merge_if_unique(accounts, AdLevel.ACCOUNT)
        for level, names in (
            (AdLevel.CAMPAIGN, [campaign]),
            (AdLevel.ADSET, [term, content]),
            (AdLevel.AD, [content, term]),
        ):
            by_id = _look_up(self._by_id, level, utm)
            if by_id:
                inside = _keep_within(by_id, tied) or by_id
                # One ad in several ad groups is still one ad.
                if len({(path.platform, path.get_id(level)) for path in inside}) == 1:
                    tied = merge_paths(inside)
            # If the set names a campaign that no ad account has, an ad set or ad of the same name is a coincidence.
            elif level is AdLevel.CAMPAIGN or not campaign or (tied and any(tied.get_id_and_name(AdLevel.CAMPAIGN))):
                by_name = _keep_within(_look_up(self._by_name, level, names), tied)
                tied = _merge_if_unique(by_name, level) or tied
        return tied


def _look_up(index: dict[AdLevel, dict[str, list[AdPath]]], level: AdLevel, values: Iterable[str]) -> list[AdPath]:
    paths = [path.truncate(level) for value in values if value for path in index[level].get(value, ())]
    return deduplicate_paths(paths)


def _keep_within(paths: list[AdPath], above: AdPath | None) -> list[AdPath]:
    return [path for path in paths if above is None or path.agrees_with(above)]


def _merge_if_unique(paths: list[AdPath], level: AdLevel) -> AdPath | None:
    """Merge the paths if they all lead to one account, campaign, ad set or ad."""
    keys = set(assign_keys(paths, level).values())
    return merge_paths(paths) if len(keys) == 1 else None
