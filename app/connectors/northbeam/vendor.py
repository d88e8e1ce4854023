"""Northbeam, as the table of vendors lists it. It gives credit alone, and never a sale."""

from app.connectors.contract import Pulling, Vendor
from app.connectors.http import Rate
from app.connectors.northbeam import account
from app.connectors.northbeam.files import EXPORT
from app.connectors.northbeam.options import NorthbeamOptions, served
from app.connectors.northbeam.pulling import ATTRIBUTION

NORTHBEAM = Vendor(
    files=(EXPORT,),
    pulling=Pulling(account.origin, api=None, needs="api_key and client_id", figures=ATTRIBUTION, rate=Rate(100, 1)),
    has_orders=False,
    credits=served,
    options=NorthbeamOptions,
    credentials=frozenset(account.HEADERS),
    check_secrets=account.check_secrets,
)
