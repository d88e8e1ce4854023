"""Google Ads, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.google_ads import options
from app.connectors.google_ads.files import REPORT
from app.connectors.google_ads.metrics import METRICS
from app.connectors.google_ads.normalize import PLATFORM

GOOGLE_ADS = Vendor(
    files=(REPORT,),
    pull_spec=PullSpec(options.get_origin, None, required_credentials=options.NEEDS, metrics=METRICS),
    has_orders=False,
    platform=PLATFORM,
    options=options.GoogleOptions,
    credentials=options.CREDENTIALS,
    check_secrets=options.check_secrets,
)
