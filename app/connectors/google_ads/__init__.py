"""Google Ads, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.google_ads import options
from app.connectors.google_ads.files import REPORT
from app.connectors.google_ads.metrics import METRICS
from app.connectors.google_ads.normalize import PLATFORM

_STEPS = (
    "In a Cloud project with access to the Google Ads API, make an OAuth client.",
    "Get a refresh token with the scope https://www.googleapis.com/auth/adwords.",
    "Give the ad account's id as the customer ID. If you reach it through a manager account, give that one's as the "
    "login customer ID.",
)

GOOGLE_ADS = Vendor(
    title="Google Ads",
    steps=_STEPS,
    files=(REPORT,),
    pull_spec=PullSpec(options.get_origin, None, required_credentials=options.REQUIRED_CREDENTIALS, metrics=METRICS),
    has_orders=False,
    platform=PLATFORM,
    options=options.GoogleOptions,
    credentials=options.CREDENTIALS,
    public_credentials=frozenset({"client_id"}),
    check_secrets=options.check_secrets,
)
