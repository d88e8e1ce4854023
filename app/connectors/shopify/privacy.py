"""Shopify's three privacy webhooks. They are set in an app's configuration, and cannot be subscribed to."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from app.connectors.base.contract import Erase, IngestSource, OperatorRequest, Outcome
from app.connectors.base.replies import UNDECODABLE
from app.errors import Invalid
from app.ledger.erasure import Buyer
from app.ledger.identity import hash_customer_id, hash_email, identify_by_phone

TOPICS = ("customers/redact", "customers/data_request", "shop/redact")
_ORDERS_NAMED = 100


class _Customer(Struct):
    id: int | None = None
    email: str | None = None
    phone: str | None = None


class _Notice(Struct):
    shop_domain: str
    customer: _Customer | None = None
    orders_to_redact: list[int] | None = None
    orders_requested: list[int] | None = None


def read(source: IngestSource, body: bytes) -> Iterator[Outcome]:
    """Read a notice by its fields, since the topic's header is not signed."""
    try:
        notice = msgspec.json.decode(body, type=_Notice)
    except UNDECODABLE:
        raise Invalid("The body is not one of Shopify's privacy notices. Check what sent it.") from None
    # An app has one address for these, whichever of its stores they are about.
    shop = source.connector.secrets.credentials.get("shop")
    if shop and shop.lower() != notice.shop_domain.lower():
        raise Invalid("The privacy notice is for another shop. Give each shop an app of its own.")
    if notice.orders_to_redact is not None:
        yield Erase(_build_buyer(source, notice.customer or _Customer(), notice.orders_to_redact))
    elif notice.customer:
        orders = ", ".join(map(str, (notice.orders_requested or [])[:_ORDERS_NAMED])) or "none named"
        yield OperatorRequest(
            f"A buyer has asked Shopify for their data. Send the merchant the rows of their orders: {orders}."
        )
    else:
        yield OperatorRequest(
            "Shopify asks for this shop's data to be erased, as its app is gone. Delete the connector."
        )


def _build_buyer(source: IngestSource, customer: _Customer, order_ids: list[int]) -> Buyer:
    key = source.identity_key
    ids = hash_customer_id(key, str(customer.id)), identify_by_phone(key, customer.phone or "").sha
    return Buyer(
        email_sha=hash_email(key, customer.email or ""),
        id_shas=tuple(filter(None, ids)),
        order_ids=tuple(map(str, order_ids)),
        connector=source.connector.name,
    )
