"""Converge, as the table of vendors lists it. It has no API to pull from."""

from app.connectors.base import postbacks
from app.connectors.base.contract import Vendor
from app.connectors.converge.files import FILES, read_push
from app.connectors.converge.normalize.postprocess import restate
from app.connectors.converge.options import ConvergeOptions

CONVERGE = Vendor(
    verify=postbacks.verify,
    read=read_push,
    restate=restate,
    files=FILES,
    is_tracker=True,
    usual_zone="UTC",
    options=ConvergeOptions,
)
