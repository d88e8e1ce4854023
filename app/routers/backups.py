"""How `salesledger backup` and `salesledger damage` reach embedded data that a running service has open."""

from itertools import chain

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app.routers.common.dependencies import ADMIN, ServiceDep
from app.routers.common.schemas import NO_QUERY
from app.store.backup.create import stream_backup
from app.store.clickhouse.damage import accept_damage, find_corrupt_parts, find_damage, name_partitions

router = APIRouter(include_in_schema=False)


@router.get("/v1/backup", dependencies=ADMIN + NO_QUERY)
def read_backup(service: ServiceDep) -> StreamingResponse:
    """Stream a backup without the keys, which the command adds. No reply may hold what opens the stored secrets."""
    blocks = stream_backup(service.store.db)
    return StreamingResponse(chain([next(blocks)], blocks), media_type="application/zip")


class DamagedPart(BaseModel):
    table: str
    name: str
    connector: str | None


class DamageReply(BaseModel):
    parts: list[DamagedPart]
    is_checked: bool


@router.get("/v1/damage", dependencies=ADMIN + NO_QUERY)
def read_damage(service: ServiceDep) -> DamageReply:
    """List broken parts. It reads all the data, so it is slow."""
    db = service.store.db
    damage = find_damage(db)
    broken = damage.parts + find_corrupt_parts(db)
    can_read_connectors = all(part.table != "connectors" for part in broken)
    connectors = name_partitions(db) if can_read_connectors else {}
    parts = [
        DamagedPart(table=part.table, name=part.name, connector=connectors.get(part.partition_id)) for part in broken
    ]
    return DamageReply(parts=parts, is_checked=damage.is_checked)


@router.delete("/v1/damage", dependencies=ADMIN + NO_QUERY, status_code=204)
def delete_damage(service: ServiceDep) -> None:
    accept_damage(service.store.db)
