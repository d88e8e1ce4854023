"""Tying a UTM set to the paid hierarchy: by an exact id or a unique exact name in the ad facts, and by nothing else."""

from collections.abc import Iterable, Sequence

from app.grouping import grouped
from app.ledger.ad_metrics import Level, Place, account_of
from app.reports.paid.ad_matching import common, keys_of
from app.reports.paid.utm import Utm


class Directory:
    def __init__(self, places: Sequence[Place]) -> None:
        self._by_id = {level: grouped((place.at(level)[0], place) for place in places) for level in Level}
        self._by_name = {level: grouped((place.at(level)[1], place) for place in places) for level in Level}

    def tie(self, utm: Utm) -> Place | None:
        """The deepest place that the set names. An id counts in any field, and overrules a name."""
        source, medium, campaign, content, term = utm
        accounts = _found(self._by_id, Level.ACCOUNT, map(account_of, utm))
        tied = _sole(accounts, Level.ACCOUNT)
        for level, names in (Level.CAMPAIGN, [campaign]), (Level.ADSET, [term, content]), (Level.AD, [content, term]):
            by_id = _found(self._by_id, level, (source, medium, campaign, content, term))
            if by_id:
                inside = _within(by_id, tied) or by_id
                # One ad in several ad groups is still one ad.
                if len({(place.platform, place.at(level)[0]) for place in inside}) == 1:
                    tied = common(inside)
            # Under a campaign that no ad account has, a namesake is a coincidence.
            elif level is Level.CAMPAIGN or not campaign or (tied and any(tied.at(Level.CAMPAIGN))):
                tied = _sole(_within(_found(self._by_name, level, names), tied), level) or tied
        return tied


def _found(index: dict[Level, dict[str, list[Place]]], level: Level, values: Iterable[str]) -> list[Place]:
    return list({place.down_to(level): None for value in values if value for place in index[level].get(value, ())})


def _within(places: list[Place], above: Place | None) -> list[Place]:
    return [place for place in places if above is None or place.agrees_with(above)]


def _sole(places: list[Place], level: Level) -> Place | None:
    return common(places) if len(set(keys_of(places, level).values())) == 1 else None
