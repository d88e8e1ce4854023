"""Zipify, as the table of vendors lists it. Its sales come through Shopify."""

from app.connectors.base.contract import Options, Vendor
from app.connectors.zipify.files import STATISTICS
from app.ledger.vendor_reports import OFFERS_REPORT

_STEPS = (
    "Export the offer statistics with a line for each day.",
    "Upload the file, and say which columns hold the day, the views and the accepted offers.",
)

ZIPIFY = Vendor(
    title="Zipify", steps=_STEPS, day_report=OFFERS_REPORT, files=(STATISTICS,), has_orders=False, options=Options
)
