"""GA4 as a vendor: files of its BigQuery export, with no webhooks and no pulls."""

from app.connectors.base.contract import Vendor
from app.connectors.ga4.files import EXPORT
from app.connectors.ga4.normalize.postprocess import postprocess
from app.connectors.ga4.options import Ga4Options

_STEPS = (
    "In BigQuery, export the events tables as Parquet or newline-delimited JSON. Only purchases and refunds are read.",
    "Upload them. Google adds late events for three days, so upload the last four days again each day.",
)

GA4 = Vendor(
    title="GA4",
    steps=_STEPS,
    files=(EXPORT,),
    postprocess=postprocess,
    postprocess_options=frozenset(Ga4Options.model_fields),
    is_tracker=True,
    options=Ga4Options,
)
