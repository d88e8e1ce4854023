"""Northbeam, as the table of vendors lists it. It gives credit alone, and never a sale."""

from app.connectors.base.contract import PullSpec, Vendor
from app.connectors.base.http import RateLimit
from app.connectors.northbeam import client
from app.connectors.northbeam.files import EXPORT
from app.connectors.northbeam.metrics import ATTRIBUTION
from app.connectors.northbeam.options import NorthbeamOptions, get_series

_STEPS = (
    "Get an API key for the Data Export API, and the account's client id.",
    "Or upload an export by day, with the breakdown Platform (Northbeam), ids, and rows without spend.",
)

NORTHBEAM = Vendor(
    title="Northbeam",
    steps=_STEPS,
    files=(EXPORT,),
    pull_spec=PullSpec(
        client.get_origin,
        api=None,
        required_credentials="api_key and client_id",
        metrics=ATTRIBUTION,
        rate=RateLimit(100, 1),
    ),
    has_orders=False,
    get_attribution_model=get_series,
    options=NorthbeamOptions,
    credentials=frozenset(client.HEADERS),
    public_credentials=frozenset({"client_id"}),
    check_secrets=client.check_secrets,
)
