"""The ad platforms and the attribution stream under a report's filters, and when the silence of either is a zero."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath
from app.reports.paid.ad_matching import narrowed, unmatched
from app.reports.paid.snapshots import Reading

UNMATCHED = "One source gives no id, and no name matches. Export its report again with the id columns."


class Side(NamedTuple):
    name: str
    facts: list[AdMetrics]
    missing: str | None
    platforms: set[str] | None
    """Those that it speaks of at all. None for UTM values, which may be tied to any."""

    def of(self, facts: Sequence[AdMetrics], platforms: Collection[str], currency: str) -> Sequence[AdMetrics] | str:
        """Those of its facts that are in the currency. Its silence is a zero only on a platform that it covers."""
        if self.missing:
            return self.missing
        if platforms and self.platforms is not None and self.platforms.isdisjoint(platforms):
            return f"There are no figures of this kind for {', '.join(sorted(platforms))} from {self.name}."
        ours = [fact for fact in facts if fact.currency == currency]
        return ours if ours or not facts else f"It is all in {currencies_of(facts)}, and nothing is converted."


def sides(
    ads: Reading, credit: Reading, tracker: str | None, filters: Mapping[str, str], known: Collection[AdPath]
) -> tuple[Side, Side]:
    """`tracker` is the connector of a direct stream."""
    spent, credited = (narrowed(reading.facts, filters, known) for reading in (ads, credit))
    doubt = None
    if tracker and bool(spent) != bool(credited):
        for level in (level for level in AdLevel if level in filters):
            doubtful = unmatched(ads.facts, credit.facts, level)
            if any(fact.ad_path.truncate(level) in doubtful for fact in spent or credited):
                doubt = UNMATCHED
    of_ads, of_credit = ({fact.ad_path.platform for fact in reading.facts} for reading in (ads, credit))
    return (
        Side("the ad platforms", spent, ads.missing or (None if spent else doubt), of_ads),
        Side(tracker or "", credited, credit.missing or (None if credited else doubt), of_credit if tracker else None),
    )


def currencies_of(facts: Sequence[AdMetrics]) -> str:
    return ", ".join(sorted({fact.currency for fact in facts}))
