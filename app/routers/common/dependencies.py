"""What the routes work with, and who may use it."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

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
    is_redis_up: Callable[[], bool]


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_get_service)]
_bearer = HTTPBearer(auto_error=False, description="An admin key, or a read key.")
_BearerDep = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


class Access(NamedTuple):
    """What a key may do."""

    is_admin: bool
    only_client: str | None
    """The one client that it may read, or None for every client."""

    def can_read(self, client: str) -> bool:
        return self.only_client in (None, client)


def authenticate_key(service: Service, key: str) -> Access:
    if key and hmac.compare_digest(key.encode(), service.admin_key.encode()):
        return Access(is_admin=True, only_client=None)
    issued = service.store.keys.use(key) if key else None
    if issued:
        return Access(issued.is_admin, issued.client or None)
    raise Unauthorized("The key is missing, wrong or revoked. Send the header `Authorization: Bearer KEY`.")


def _authenticate(service: ServiceDep, given: _BearerDep) -> Access:
    return authenticate_key(service, given.credentials if given else "")


_AccessDep = Annotated[Access, Depends(_authenticate)]


async def _get_only_client(access: _AccessDep) -> str | None:
    return access.only_client


KeyScope = Annotated[str | None, Depends(_get_only_client)]
"""The one client that the caller's key may read, or None for every client."""


def _authenticate_optional(service: ServiceDep, given: _BearerDep) -> Access | None:
    return _authenticate(service, given) if given else None


OptionalAccessDep = Annotated[Access | None, Depends(_authenticate_optional)]
"""For a route that needs no key: what the caller's key may do, or None if it sent none."""


async def _require_admin(access: _AccessDep) -> None:
    if not access.is_admin:
        raise Forbidden("A read key cannot do this. Use an admin key.")


ADMIN = [Depends(_require_admin)]


def _load_client(service: ServiceDep, access: _AccessDep, client: Annotated[str, Path()]) -> Client:
    if not access.can_read(client):
        raise Forbidden("This key reads another client. Use a key for this one.")
    return service.store.accounts.get_client(client)


def _load_clients(service: ServiceDep, only: KeyScope) -> list[Client]:
    return service.store.accounts.list_clients(only)


ClientDep = Annotated[Client, Depends(_load_client)]
ClientsDep = Annotated[list[Client], Depends(_load_clients)]


def _load_connector(service: ServiceDep, client_account: ClientDep, connector: Annotated[str, Path()]) -> Connector:
    return service.store.accounts.get_connector(ConnectorAddress(client_account.name, connector))


ConnectorDep = Annotated[Connector, Depends(_load_connector)]
