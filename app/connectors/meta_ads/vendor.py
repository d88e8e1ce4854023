"""Meta Ads, as the table of vendors lists it."""

from app.connectors.contract import Pulling, Vendor
from app.connectors.meta_ads import access
from app.connectors.meta_ads.files import REPORT
from app.connectors.meta_ads.insights import INSIGHTS
from app.connectors.meta_ads.rows import PLATFORM

META_ADS = Vendor(
    files=(REPORT,),
    pulling=Pulling(access.origin, None, needs=access.NEEDS, figures=INSIGHTS),
    has_orders=False,
    platform=PLATFORM,
    options=access.MetaOptions,
    credentials=access.NAMES,
    check_secrets=access.check_secrets,
)
