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


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_get_service)]
_bearer = HTTPBearer(auto_error=False, description="The admin key, or a read key for one client.")


def _authenticate(
    service: ServiceDep, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str | None:
    return authenticate_key(service, given.credentials if given else "")


def authenticate_key(service: Service, key: str) -> str | None:
    """Check a key. Return the one client that a read key may read, or None for the admin key."""
    if key and hmac.compare_digest(key.encode(), service.admin_key.encode()):
        return None
    client = service.store.read_keys.find_client(key) if key else None
    if client:
        return client
    raise Unauthorized("The key is missing, wrong or revoked. Send the header `Authorization: Bearer KEY`.")


KeyScope = Annotated[str | None, Depends(_authenticate)]
"""The one client that the caller's key may read, or None for the admin key."""


def _authenticate_optional(
    service: ServiceDep, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Callable[[str], bool] | None:
    only = given and _authenticate(service, given)
    return (lambda client: only in (None, client)) if given else None


OptionalKeyScope = Annotated[Callable[[str], bool] | None, Depends(_authenticate_optional)]
"""Where a key is optional: a test of whether the caller may read a client, or None if it sent no key."""


async def _require_admin(only: KeyScope) -> None:
    if only is not None:
        raise Forbidden("A read key cannot do this. Use the admin key.")


ADMIN = [Depends(_require_admin)]


def _load_client(service: ServiceDep, only: KeyScope, client: Annotated[str, Path()]) -> Client:
    if only not in (None, client):
        raise Forbidden("This key reads another client. Use a key for this one.")
    return service.store.accounts.get_client(client)


def _load_clients(service: ServiceDep, only: KeyScope) -> list[Client]:
    return service.store.accounts.list_clients(only)


ClientDep = Annotated[Client, Depends(_load_client)]
ClientsDep = Annotated[list[Client], Depends(_load_clients)]


def _load_connector(service: ServiceDep, client_account: ClientDep, connector: Annotated[str, Path()]) -> Connector:
    return service.store.accounts.get_connector(ConnectorAddress(client_account.name, connector))


ConnectorDep = Annotated[Connector, Depends(_load_connector)]
