"""Northbeam, as the table of vendors lists it. It gives credit alone, and never a sale."""

from app.connectors.base.contract import Pulling, Vendor
from app.connectors.base.http import Rate
from app.connectors.northbeam import client
from app.connectors.northbeam.files import EXPORT
from app.connectors.northbeam.metrics import ATTRIBUTION
from app.connectors.northbeam.options import NorthbeamOptions, served

NORTHBEAM = Vendor(
    files=(EXPORT,),
    pulling=Pulling(client.origin, api=None, needs="api_key and client_id", figures=ATTRIBUTION, rate=Rate(100, 1)),
    has_orders=False,
    credits=served,
    options=NorthbeamOptions,
    credentials=frozenset(client.HEADERS),
    check_secrets=client.check_secrets,
)
