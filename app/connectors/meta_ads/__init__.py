"""Meta Ads, as the table of vendors lists it."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.meta_ads import options
from app.connectors.meta_ads.files import REPORT
from app.connectors.meta_ads.metrics import INSIGHTS
from app.connectors.meta_ads.normalize import PLATFORM

_STEPS = (
    "Get an access token with the permission ads_read, for a user who may see the ad account.",
    "Give the account's id, such as act_1234567890. Give the app secret only if the app requires a proof of it.",
)

META_ADS = Vendor(
    title="Meta Ads",
    steps=_STEPS,
    files=(REPORT,),
    pull_spec=PullSpec(options.get_origin, None, required_credentials=options.REQUIRED_CREDENTIALS, metrics=INSIGHTS),
    has_orders=False,
    platform=PLATFORM,
    options=options.MetaOptions,
    credentials=options.CREDENTIALS,
    check_secrets=options.check_secrets,
)
