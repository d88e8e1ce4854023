"""Registering the webhooks."""

from app.connectors.base.http import FatalVendorError, HttpClient
from app.connectors.shopify.client import queries
from app.connectors.shopify.client.admin import DISPUTES_SCOPE, AdminClient
from app.connectors.shopify.webhook import TOPICS
from app.ledger.accounts import Connector


def subscribe(connector: Connector, http: HttpClient, address: str) -> list[str]:
    """Subscribe an address to the topics, and return them. Disputes are left out unless the app may read them."""
    secrets = connector.secrets
    if not (secrets.webhook_secret or secrets.credentials.get("client_secret")):
        raise FatalVendorError(
            "No webhook could be verified.", "Set the connector's webhook_secret to the app's client secret."
        )
    if not address.startswith("https://"):
        raise FatalVendorError(
            "Shopify sends webhooks only over HTTPS.", "Give a public address that starts with https://."
        )
    admin = AdminClient(secrets.credentials, http)
    topics = [topic for topic in TOPICS if DISPUTES_SCOPE in admin.scopes or not topic.startswith("disputes/")]
    for topic in topics:
        reply = admin.query(queries.SUBSCRIBE, queries.Subscribed, topic=topic.upper().replace("/", "_"), uri=address)
        if any("already been taken" not in error.message for error in reply.result.user_errors):
            raise FatalVendorError(
                f"Shopify refused the subscription to {topic}.",
                "Check that the address is public and not the store's own, and that the app has the read_orders scope.",
            )
    return topics
