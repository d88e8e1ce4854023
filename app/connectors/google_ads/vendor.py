"""Google Ads, as the table of vendors lists it."""

from app.connectors.contract import Pulling, Vendor
from app.connectors.google_ads import access
from app.connectors.google_ads.files import REPORT
from app.connectors.google_ads.queries import FIGURES
from app.connectors.google_ads.rows import PLATFORM

GOOGLE_ADS = Vendor(
    files=(REPORT,),
    pulling=Pulling(access.origin, None, needs=access.NEEDS, figures=FIGURES),
    has_orders=False,
    platform=PLATFORM,
    options=access.GoogleOptions,
    credentials=access.NAMES,
    check_secrets=access.check_secrets,
)
