"""The daily reports that some vendors give about their own sales. They are evidence, and never enter the ledger."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct

OFFERS_REPORT = "offers"
SUMMARY_REPORT = "summary report"


class OfferCounts(Struct, frozen=True, gc=False):
    """How often one offer was seen and accepted on one day. Whatever the vendor does not name is empty."""

    funnel: str
    offer: str
    device: str
    views: int
    accepted: int


class DaySummary(Struct, frozen=True):
    """The vendor's own totals for one day."""

    amounts: dict[str, Decimal]
    """Those that the vendor gave, with reversals negative. Empty for a day that its report has no line for."""
    read_at: datetime
