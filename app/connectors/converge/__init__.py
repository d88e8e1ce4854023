"""Converge, as the table of vendors lists it. It has no API to pull from."""

from app.connectors.base import postbacks
from app.connectors.base.contract import Vendor
from app.connectors.converge.files import FILES
from app.connectors.converge.normalize.postprocess import postprocess
from app.connectors.converge.options import ConvergeOptions
from app.connectors.converge.webhook import read_push

_STEPS = (
    "Export the events table from BigQuery, and the table of profile merges if there is one. Upload both.",
    "To push events instead, make up a webhook secret, and send it in the header X-Webhook-Token, or after ?token= "
    "in the address.",
)

CONVERGE = Vendor(
    title="Converge",
    steps=_STEPS,
    verify=postbacks.verify,
    read=read_push,
    postprocess=postprocess,
    files=FILES,
    is_tracker=True,
    usual_zone="UTC",
    options=ConvergeOptions,
)
