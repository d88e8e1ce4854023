"""WooCommerce's webhooks. Only the body is signed, and the id of a delivery is not unique."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import unescape

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Headers, IngestSource, Outcome, Reread
from app.connectors.base.fields import get_text
from app.connectors.base.replies import load_object
from app.connectors.base.signatures import is_base64_signed
from app.connectors.woocommerce.normalize.orders import normalize_order
from app.connectors.woocommerce.normalize.postprocess import list_refunds
from app.connectors.woocommerce.options import WooCommerceOptions, get_origin
from app.errors import Invalid
from app.ledger.accounts import Secrets
from app.ledger.models import WHOLE_ORDER

_PING = re.compile(rb"webhook_id=\d{1,20}")
_QUOTES = {"&quot;": '"', "&#039;": "'"}


def verify(secrets: Secrets, headers: Headers, body: bytes) -> bool:
    key = unescape(secrets.webhook_secret or "", _QUOTES)
    return is_base64_signed(key, headers.get("x-wc-webhook-signature", ""), body)


def is_ping(body: bytes) -> bool:
    return _PING.fullmatch(body) is not None


def select_headers(headers: Headers) -> Headers | None:
    topic = headers.get("x-wc-webhook-topic", "")
    return {"topic": topic} if not topic or topic.startswith("order.") else None


def read(source: IngestSource, headers: Headers, body: bytes) -> Iterator[Outcome]:
    topic = headers["topic"]
    if not topic:
        raise Invalid("The X-WC-Webhook-Topic header is missing. Check that no proxy strips it.")
    if topic == "order.deleted":
        outcome: Outcome | None = _read_deletion(source, body)
    else:
        outcome = normalize_order(source, WooCommerceOptions.model_validate(source.connector.options), body)
    if outcome:
        yield outcome
    # A webhook does not date a refund. Nor can it show whether a deletion or a restoring came last.
    is_in_doubt = topic in ("order.deleted", "order.restored")
    can_reread = get_origin(source.connector.secrets.credentials) is not None
    if can_reread and isinstance(outcome, Accepted) and (is_in_doubt or list_refunds(outcome.row)):
        yield Reread(outcome.row.order_id)


def _read_deletion(source: IngestSource, body: bytes) -> Accepted:
    document = load_object(body) or {}
    order_id = get_text(document, "id")
    if document.keys() != {"id"} or not re.fullmatch("[0-9]{1,20}", order_id):
        raise Invalid("The topic is order.deleted, but the body is not a deletion. Check what sent it.")
    return Accepted(rows.build_removal(rows.build_base_row(source, order_id, WHOLE_ORDER)))
