"""Read keys, and further admin keys."""

from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from app.errors import Invalid
from app.routers.common.body_limits import JsonRoute
from app.routers.common.dependencies import ADMIN, ClientDep, ServiceDep
from app.routers.common.paging import Page
from app.routers.common.schemas import NAME, NO_QUERY, Strict
from app.store.store import Store
from app.store.tables.keys import EVERY_CLIENT, IssuedKey

router = APIRouter(prefix="/v1", tags=["Keys"], dependencies=ADMIN + NO_QUERY, route_class=JsonRoute)


class KeyLabel(Strict):
    label: str = Field("", max_length=100, pattern=r"^\P{C}*$", description="Who or what the key is for.")


class KeyRequest(KeyLabel):
    kind: Literal["read", "admin"] = "read"
    client: str | None = Field(pattern=NAME, description="The one client that it reads. Null for every client.")


class Key(KeyRequest):
    id: str
    created_at: datetime
    last_used_at: datetime | None = Field(description="To within five minutes.")


class NewKey(Key):
    key: str = Field(description="Shown only here.")


@router.post("/clients/{client}/keys")
def create_key(service: ServiceDep, client_account: ClientDep, wanted: KeyLabel | None = None) -> NewKey:
    """Make a key that can read this client and nothing else."""
    return issue_key(service.store, KeyRequest(client=client_account.name, label=wanted.label if wanted else ""))


@router.get("/clients/{client}/keys")
def list_keys(service: ServiceDep, client_account: ClientDep) -> Page[Key]:
    return Page(items=[Key(**_describe(key)) for key in service.store.keys.list_live(client_account.name)])


@router.delete("/clients/{client}/keys/{id}", status_code=204)
def revoke_key(service: ServiceDep, client_account: ClientDep, id: str) -> None:
    service.store.keys.revoke(id, client_account.name)


@router.post("/keys")
def create_any_key(service: ServiceDep, wanted: KeyRequest) -> NewKey:
    """Make a read key for one client or for all, or a further admin key."""
    return issue_key(service.store, wanted)


@router.get("/keys")
def list_all_keys(service: ServiceDep) -> Page[Key]:
    """Every issued key. The installation's own admin key is not among them."""
    return Page(items=[Key(**_describe(key)) for key in service.store.keys.list_live()])


@router.delete("/keys/{id}", status_code=204)
def revoke_any_key(service: ServiceDep, id: str) -> None:
    service.store.keys.revoke(id)


def issue_key(store: Store, wanted: KeyRequest) -> NewKey:
    if wanted.client and wanted.kind == "admin":
        raise Invalid("An admin key is for every client. Name no client, or make a read key.")
    client = store.accounts.get_client(wanted.client).name if wanted.client else EVERY_CLIENT
    record, key = store.keys.issue(client, wanted.label, is_admin=wanted.kind == "admin")
    return NewKey(**_describe(record), key=key)


def _describe(key: IssuedKey) -> dict[str, Any]:
    return {
        "id": key.id,
        "label": key.label,
        "kind": "admin" if key.is_admin else "read",
        "client": key.client or None,
        "created_at": key.created_at,
        "last_used_at": key.last_used_at,
    }
