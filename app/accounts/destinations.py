"""The addresses that notifications go to. Apprise reads and calls them, and is loaded only when one is used."""

from app.errors import Invalid
from app.ledger.accounts import Destination

_TIMEOUT_SECONDS = 20


def parse_destination(url: str, position: int) -> Destination:
    from apprise import Apprise

    service = Apprise.instantiate(url)
    if service is None:
        raise Invalid(
            f"Notification address {position} is not an Apprise URL. A Slack webhook's own address works, "
            "and so does mailtos://USER:PASSWORD@example.com?to=team@example.com."
        )
    return Destination(str(service.service_name), url)


def send_message(destination: Destination, title: str, body: str) -> bool:
    """Send plain text, and tell whether the destination took it."""
    from apprise import Apprise, AppriseAsset

    sender = Apprise(asset=AppriseAsset(app_id="salesledger", app_desc="salesledger"))
    sender.add(destination.url)
    return bool(sender.notify(body, title, body_format="text", timeout=_TIMEOUT_SECONDS))
