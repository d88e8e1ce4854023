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
    spent = filter_facts(ads.facts, filters, known)
    credited = filter_facts(credit.facts, filters, known)
    ads_missing = ads.missing
    credit_missing = credit.missing
    # If only one source passes the filters, the other may hold the same ads under no id and another name.
    if tracker and spent and not credited and _has_unmatched(spent, ads, credit, filters):
        credit_missing = credit_missing or UNMATCHED
    if tracker and credited and not spent and _has_unmatched(credited, ads, credit, filters):
        ads_missing = ads_missing or UNMATCHED
    ad_platforms = {fact.ad_path.platform for fact in ads.facts}
    credit_platforms = {fact.ad_path.platform for fact in credit.facts} if tracker else None
    return (
        FilteredSource("the ad platforms", spent, ads_missing, ad_platforms),
        FilteredSource(tracker or "", credited, credit_missing, credit_platforms),
    )


def _has_unmatched(facts: list[AdMetrics], ads: SourceFacts, credit: SourceFacts, filters: Mapping[str, str]) -> bool:
    """Tell whether any of the facts, at a level that is filtered, could still be the other source's."""
    for level in AdLevel:
        if level in filters:
            doubtful = find_unmatched(ads.facts, credit.facts, level)
            if any(fact.ad_path.truncate(level) in doubtful for fact in facts):
                return True
    return False


def format_currencies(facts: Sequence[AdMetrics]) -> str:
    return ", ".join(sorted({fact.currency for fact in facts}))
