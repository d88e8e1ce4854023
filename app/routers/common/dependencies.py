"""What the routes work with, and who may use it."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.errors import Forbidden, Unauthorized
from app.ledger.accounts import Client, Connector, ConnectorAddress
from app.pipeline.queue import Enqueue
from app.pipeline.webhooks.intake import Intake
from app.settings import Settings
from app.store.store import Store


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    intake: Intake
    enqueue: Enqueue
    admin_key: str = field(repr=False)
    redis_answers: Callable[[], bool]


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
_bearer = HTTPBearer(auto_error=False, description="The admin key, or a read key for one client.")


def _only_client(
    service: TheService, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str | None:
    return client_of_key(service, given.credentials if given else "")


def client_of_key(service: Service, key: str) -> str | None:
    """The one client that a read key may read, or None for the admin key."""
    if key and hmac.compare_digest(key.encode(), service.admin_key.encode()):
        return None
    if key and (client := service.store.read_keys.find_client(key)):
        return client
    raise Unauthorized("The key is missing, wrong or revoked. Send the header `Authorization: Bearer KEY`.")


OnlyClient = Annotated[str | None, Depends(_only_client)]
"""The one client that the caller's key may read, or None for the admin key."""


def _may_name(
    service: TheService, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Callable[[str], bool] | None:
    only = given and _only_client(service, given)
    return (lambda client: only in (None, client)) if given else None


MayName = Annotated[Callable[[str], bool] | None, Depends(_may_name)]
"""Where a key is optional: whether the caller's may read a client, or None if it sent no key."""


async def _admin(only: OnlyClient) -> None:
    if only is not None:
        raise Forbidden("A read key cannot do this. Use the admin key.")


ADMIN = [Depends(_admin)]


def _client(service: TheService, only: OnlyClient, client: Annotated[str, Path()]) -> Client:
    if only not in (None, client):
        raise Forbidden("This key reads another client. Use a key for this one.")
    return service.store.accounts.get_client(client)


def _clients(service: TheService, only: OnlyClient) -> list[Client]:
    return service.store.accounts.list_clients(only)


TheClient = Annotated[Client, Depends(_client)]
VisibleClients = Annotated[list[Client], Depends(_clients)]


def _connector(service: TheService, owner: TheClient, connector: Annotated[str, Path()]) -> Connector:
    return service.store.accounts.get_connector(ConnectorAddress(owner.name, connector))


TheConnector = Annotated[Connector, Depends(_connector)]
