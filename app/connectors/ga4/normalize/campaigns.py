"""An event's UTM values. `traffic_source` is never used: it is what first brought the user, not this order."""

from collections.abc import Mapping

from msgspec.structs import astuple

from app.connectors.base import rows
from app.connectors.ga4.schemas import Event, LastClick, Text
from app.ledger.models import UTM_FIELDS

_PLACEHOLDERS = frozenset({"(not set)", "(data deleted)", "<Other>"})
_NO_CAMPAIGN = frozenset({"(direct)", "(none)"})
_PARAMETERS = ("source", "medium", "campaign", "content", "term")


def build_utm_fields(event: Event, parameters: Mapping[str, str]) -> dict[str, str | None]:
    """Take the first whole set of UTM values: the event's own, its session's, or an old table's parameters."""
    session = event.session_traffic_source_last_click or LastClick()
    records = event.collected_traffic_source, session.manual_campaign, session.cross_channel_campaign
    candidates = *(astuple(record) for record in records if record), map(parameters.get, _PARAMETERS)
    for given in candidates:
        values = [None if value in _NO_CAMPAIGN else rows.clean_utm(clean_value(value)) for value in given]
        if any(values):
            return dict(zip(UTM_FIELDS, values, strict=True))
    return {}


def clean_value(value: Text) -> str | None:
    """Clean free text, and drop the placeholders that Google writes where it has none."""
    return None if value in _PLACEHOLDERS else rows.clean_text(value)
