"""Google Ads, as the table of vendors lists it."""

from app.connectors.base.contract import Pulling, Vendor
from app.connectors.google_ads import options
from app.connectors.google_ads.files import REPORT
from app.connectors.google_ads.metrics import FIGURES
from app.connectors.google_ads.normalize import PLATFORM

GOOGLE_ADS = Vendor(
    files=(REPORT,),
    pulling=Pulling(options.origin, None, needs=options.NEEDS, figures=FIGURES),
    has_orders=False,
    platform=PLATFORM,
    options=options.GoogleOptions,
    credentials=options.NAMES,
    check_secrets=options.check_secrets,
)
