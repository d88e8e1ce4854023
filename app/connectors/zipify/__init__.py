"""Zipify, as the table of vendors lists it. Its sales come through Shopify."""

from app.connectors.base.contract import Vendor
from app.connectors.zipify.files import STATISTICS

ZIPIFY = Vendor(files=(STATISTICS,), has_orders=False)
