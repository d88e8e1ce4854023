"""Naming the campaign that a customer came from."""

from collections.abc import Sequence

from app.ledger.ad_metrics import AdPath
from app.reports.paid.utm_matching import AdDirectory


class CampaignNames:
    """Gives each campaign its latest name. Campaigns that share a name are one cohort."""

    def __init__(self, oldest_first: Sequence[AdPath]) -> None:
        self._directory = AdDirectory(oldest_first)
        self._by_id = {
            (path.platform, path.campaign_id): path.campaign_name
            for path in oldest_first
            if path.campaign_id and path.campaign_name
        }
        self.known = {self.get_name(path) for path in oldest_first} - {None}

    def get_name(self, path: AdPath) -> str | None:
        return self._by_id.get((path.platform, path.campaign_id)) or path.campaign_name or path.campaign_id or None

    def match_name(self, values: Sequence[str]) -> str | None:
        """Find the name of the campaign that five UTM values are tied to, or else give their own `utm_campaign`."""
        source, medium, campaign, content, term = values
        tied = self._directory.match((source, medium, campaign, content, term))
        return (tied and self.get_name(tied)) or campaign or None
