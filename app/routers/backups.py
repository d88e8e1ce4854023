"""How `salesledger backup` reads embedded data that a running service has open."""

from itertools import chain

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from app.routers.service import ADMIN, TheService
from app.routers.shapes import NO_QUERY
from app.store.backup import back_up

router = APIRouter(include_in_schema=False)


@router.get("/v1/backup", dependencies=ADMIN + NO_QUERY)
def read_backup(service: TheService) -> StreamingResponse:
    """Without the keys, which the command adds: no reply may hold what would open the stored secrets."""
    blocks = back_up(service.store.db)
    return StreamingResponse(chain([next(blocks)], blocks), media_type="application/zip")
