"""Converge, as the table of vendors lists it. It has no API to pull from."""

from app.connectors import postbacks
from app.connectors.contract import Vendor
from app.connectors.converge.feeds import FILES, read_push
from app.connectors.converge.options import ConvergeOptions
from app.connectors.converge.restating import restate

CONVERGE = Vendor(
    verify=postbacks.verify,
    read=read_push,
    restate=restate,
    files=FILES,
    is_tracker=True,
    usual_zone="UTC",
    options=ConvergeOptions,
)
