"""Read keys."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.routers.common.dependencies import ADMIN, ClientDep, ServiceDep
from app.routers.common.paging import Page
from app.routers.common.schemas import NO_QUERY

router = APIRouter(prefix="/v1/clients/{client}/keys", tags=["Keys"], dependencies=ADMIN + NO_QUERY)


class Key(BaseModel):
    id: str
    created_at: datetime


class NewKey(Key):
    key: str = Field(description="Shown only here.")


@router.post("")
def create_key(service: ServiceDep, client_account: ClientDep) -> NewKey:
    """Make a key that can read this client and nothing else."""
    record, key = service.store.read_keys.issue(client_account.name)
    return NewKey(id=record.id, created_at=record.created_at, key=key)


@router.get("")
def list_keys(service: ServiceDep, client_account: ClientDep) -> Page[Key]:
    return Page(
        items=[
            Key(id=key.id, created_at=key.created_at)
            for key in service.store.read_keys.list_for_client(client_account.name)
        ]
    )


@router.delete("/{id}", status_code=204)
def revoke_key(service: ServiceDep, client_account: ClientDep, id: str) -> None:
    service.store.read_keys.revoke(client_account.name, id)
