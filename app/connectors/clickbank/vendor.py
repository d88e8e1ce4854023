"""ClickBank as a vendor: encrypted notifications, and the Orders API."""

from app.connectors.clickbank import notifications
from app.connectors.clickbank.api import HISTORY_DAYS, OrdersApi
from app.connectors.clickbank.currency import ClickBankOptions
from app.connectors.clickbank.restating import restate
from app.connectors.contract import Pulling, Vendor
from app.connectors.http import Rate, require_fit_for_headers

CLICKBANK = Vendor(
    verify=notifications.verify,
    unwrap=notifications.decrypt,
    read=notifications.read,
    restate=restate,
    restated_options=frozenset(ClickBankOptions.model_fields),
    pulling=Pulling(
        origin=lambda credentials: "https://api.clickbank.com" if credentials.get("api_key") else None,
        api=OrdersApi,
        needs="api_key",
        # ClickBank allows ten a second from one address, as they arrive.
        rate=Rate(8, 1),
        history_days=HISTORY_DAYS,
        # ClickBank has no campaigns. What a key can lose sight of is a seller's nickname.
        campaign_key="vendor",
    ),
    usual_zone="America/Los_Angeles",
    options=ClickBankOptions,
    credentials=frozenset({"api_key"}),
    check_secrets=require_fit_for_headers,
)
