"""GA4 as a vendor: files of its BigQuery export, with no webhooks and no pulls."""

from app.connectors.base.contract import Vendor
from app.connectors.ga4.files import EXPORT
from app.connectors.ga4.normalize.postprocess import postprocess
from app.connectors.ga4.options import Ga4Options

GA4 = Vendor(
    files=(EXPORT,),
    postprocess=postprocess,
    postprocess_options=frozenset(Ga4Options.model_fields),
    is_tracker=True,
    options=Ga4Options,
)
