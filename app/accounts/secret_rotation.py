"""Changing the secret that signs a connector's webhooks.

Nobody can change it here and at the vendor in the same instant, so the old one is accepted for a while.
"""

from datetime import datetime

from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import Connector, RetiredSecret

# Enough for a mistyped secret or two. Each one costs a refused delivery another check.
MAX_RETIRED_SECRETS = 3


def retire_old_secret(old: Connector, new: Connector, now: datetime) -> Connector:
    """Keep the old signing secret on the changed connector, if the change replaces it.

    Removing a secret ends it and all earlier ones at once, which is the way to stop one that has leaked.
    """
    old_secret = _get_signing_secret(old)
    new_secret = _get_signing_secret(new)
    if old_secret == new_secret:
        return new
    is_removed = new_secret is None or (old.secrets.webhook_secret and not new.secrets.webhook_secret)
    retired = []
    if old_secret and not is_removed:
        retired = [*old.secrets.list_still_accepted(now), RetiredSecret(old_secret, now)]
    kept = [earlier for earlier in retired if earlier.secret != new_secret]
    if len(kept) > MAX_RETIRED_SECRETS:
        # The oldest stays, since it is the one that the vendor is most likely to be using still.
        del kept[1]
    return replace(new, secrets=replace(new.secrets, retired=tuple(kept)), secret_changed_at=now)


def _get_signing_secret(connector: Connector) -> str | None:
    credential = VENDORS[connector.vendor].signing_credential
    return connector.secrets.webhook_secret or connector.secrets.credentials.get(credential or "")
