"""Tying a UTM set to the paid hierarchy: by an exact id or a unique exact name in the ad facts, and by nothing else."""

from collections.abc import Iterable, Sequence

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdLevel, AdPath, normalize_account_id
from app.reports.paid.ad_matching import common, keys_of
from app.reports.paid.utm import Utm


class Directory:
    def __init__(self, places: Sequence[AdPath]) -> None:
        self._by_id = {
            level: group_by_key((place.get_id_and_name(level)[0], place) for place in places) for level in AdLevel
        }
        self._by_name = {
            level: group_by_key((place.get_id_and_name(level)[1], place) for place in places) for level in AdLevel
        }

    def tie(self, utm: Utm) -> AdPath | None:
        """The deepest place that the set names. An id counts in any field, and overrules a name."""
        source, medium, campaign, content, term = utm
        accounts = _found(self._by_id, AdLevel.ACCOUNT, map(normalize_account_id, utm))
        tied = _sole(accounts, AdLevel.ACCOUNT)
        for level, names in (
            (AdLevel.CAMPAIGN, [campaign]),
            (AdLevel.ADSET, [term, content]),
            (AdLevel.AD, [content, term]),
        ):
            by_id = _found(self._by_id, level, (source, medium, campaign, content, term))
            if by_id:
                inside = _within(by_id, tied) or by_id
                # One ad in several ad groups is still one ad.
                if len({(place.platform, place.get_id_and_name(level)[0]) for place in inside}) == 1:
                    tied = common(inside)
            # Under a campaign that no ad account has, a namesake is a coincidence.
            elif level is AdLevel.CAMPAIGN or not campaign or (tied and any(tied.get_id_and_name(AdLevel.CAMPAIGN))):
                tied = _sole(_within(_found(self._by_name, level, names), tied), level) or tied
        return tied


def _found(index: dict[AdLevel, dict[str, list[AdPath]]], level: AdLevel, values: Iterable[str]) -> list[AdPath]:
    return list({place.truncate(level): None for value in values if value for place in index[level].get(value, ())})


def _within(places: list[AdPath], above: AdPath | None) -> list[AdPath]:
    return [place for place in places if above is None or place.agrees_with(above)]


def _sole(places: list[AdPath], level: AdLevel) -> AdPath | None:
    return common(places) if len(set(keys_of(places, level).values())) == 1 else None
