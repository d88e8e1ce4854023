"""Whether each paid source has data under a report's filters, and when having none means zero."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from app.ledger.ad_metrics import AdLevel, AdMetrics, AdPath
from app.reports.common.types import Unavailable
from app.reports.paid.ad_matching import filter_facts, find_unmatched
from app.reports.paid.snapshots import SourceFacts

UNMATCHED = "One source gives no id, and no name matches. Export its report again with the id columns."


class FilteredSource(NamedTuple):
    """The ad platforms' facts, or the attribution stream's, under a report's filters."""

    name: str
    facts: list[AdMetrics]
    missing: str | None
    platforms: set[str] | None
    """The platforms that it has any data for. None for UTM values, which may be tied to any."""

    def select(
        self, facts: Sequence[AdMetrics], platforms: Collection[str], currency: str
    ) -> Sequence[AdMetrics] | Unavailable:
        """Select the facts that are in the currency. Having none means zero only on a platform that it covers."""
        if self.missing:
            return Unavailable(self.missing)
        if platforms and self.platforms is not None and self.platforms.isdisjoint(platforms):
            names = ", ".join(sorted(platforms))
            return Unavailable(f"There are no figures of this kind for {names} from {self.name}.")
        selected = [fact for fact in facts if fact.currency == currency]
        if facts and not selected:
            return Unavailable(f"It is all in {format_currencies(facts)}, and nothing is converted.")
        return selected


def filter_sources(
    ads: SourceFacts, credit: SourceFacts, tracker: str | None, filters: Mapping[str, str], known: Collection[AdPath]
) -> tuple[FilteredSource, FilteredSource]:
    """Apply the filters to both sources. `tracker` is the connector of a direct stream."""
    spent, credited = (filter_facts(reading.facts, filters, known) for reading in (ads, credit))
    doubt = None
    if tracker and bool(spent) != bool(credited):
        for level in (level for level in AdLevel if level in filters):
            doubtful = find_unmatched(ads.facts, credit.facts, level)
            if any(fact.ad_path.truncate(level) in doubtful for fact in spent or credited):
                doubt = UNMATCHED
    of_ads, of_credit = ({fact.ad_path.platform for fact in reading.facts} for reading in (ads, credit))
    return (
        FilteredSource("the ad platforms", spent, ads.missing or (None if spent else doubt), of_ads),
        FilteredSource(
            tracker or "", credited, credit.missing or (None if credited else doubt), of_credit if tracker else None
        ),
    )


def format_currencies(facts: Sequence[AdMetrics]) -> str:
    return ", ".join(sorted({fact.currency for fact in facts}))
