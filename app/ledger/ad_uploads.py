"""Merging an uploaded ad report with what is stored for its day. The report may be filtered, or lack columns."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from app.grouping import group_by_key
from app.ledger.ad_metrics import AdMetrics, AdPath, Snapshot
from app.ledger.money import get_smallest_unit


class MergedUpload(NamedTuple):
    snapshot: Snapshot
    doubtful: list[AdMetrics]
    """Stored facts that the upload leaves out, and that may be some of its lines under other names."""


def merge_with_stored(new: Snapshot, old: Sequence[AdMetrics], *, keep_doubtful: bool) -> MergedUpload:
    """Add the stored ads that an uploaded report leaves out.

    An export may have been filtered, so a missing ad is not a deleted one. Only ids can show that it is another ad.
    """
    matches = _match_stored(new, old)
    claims = Counter(stored for found in matches for stored in found)
    if new.model:
        # A model's credit moves between ads, so one that has gone may have been either filtered out or restated.
        lost = [stored for stored in old if stored not in claims and (stored.revenue or stored.purchases)]
        return MergedUpload(replace(new, facts=(*new.facts, *lost)) if keep_doubtful else new, lost)
    facts = [
        _fill_from_stored(fact, found[0]) if len(found) == 1 and claims[found[0]] == 1 else fact
        for fact, found in zip(new.facts, matches, strict=True)
    ]
    left_out = [stored for stored in old if stored not in claims]
    new_ids = [fact.ad_path.get_id(new.level) for fact, found in zip(new.facts, matches, strict=True) if not found]
    has_ids = all(new_ids)

    def is_doubtful(stored: AdMetrics) -> bool:
        return bool(new_ids) and not (has_ids and stored.ad_path.get_id(new.level))

    facts += (stored for stored in left_out if keep_doubtful or not is_doubtful(stored))
    return MergedUpload(replace(new, facts=tuple(facts)), list(filter(is_doubtful, left_out)))


def _match_stored(new: Snapshot, old: Sequence[AdMetrics]) -> list[list[AdMetrics]]:
    """Find, for each uploaded line, the stored facts that it restates."""
    by_id = group_by_key((stored.ad_path.get_id(new.level), stored) for stored in old)
    by_name = group_by_key((stored.ad_path.get_name(new.level), stored) for stored in old)

    def find_matches(ad_path: AdPath) -> list[AdMetrics]:
        its_id, name = ad_path.get_id_and_name(new.level)
        if its_id:
            return [stored for stored in by_id.get(its_id, []) if ad_path.may_share_adset(stored.ad_path)]
        return [stored for stored in by_name.get(name, []) if ad_path.agrees_with(stored.ad_path)]

    return [find_matches(fact.ad_path) for fact in new.facts]


def _fill_from_stored(fact: AdMetrics, stored: AdMetrics) -> AdMetrics:
    """Fill in what an uploaded line lacks from the stored fact that it restates.

    Ids and names never go out of date. Revenue does, so it is kept only if the day's spend has not changed.
    """
    given = {field: value for field, value in asdict(fact.ad_path).items() if value}
    is_current = fact.currency == stored.currency and abs(fact.spend - stored.spend) < get_smallest_unit(fact.currency)
    lacked = [field for field in ("revenue", "purchases") if is_current and getattr(fact, field) is None]
    return replace(
        fact, ad_path=replace(stored.ad_path, **given), **{field: getattr(stored, field) for field in lacked}
    )
