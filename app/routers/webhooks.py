"""Webhooks. Each vendor's own scheme protects them, not a key."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field

from app.connectors.base.contract import QUERY
from app.ledger.accounts import ConnectorAddress
from app.routers.common.body_limits import describe_raw_body, read_within_limit
from app.routers.common.dependencies import Service
from app.store.tables.webhook_incidents import IncidentKind


class _PlainRoute(APIRoute):
    """Calls the endpoint with the path's text. Validating two strings costs more than checking a signature."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        async def handle(request: Request) -> Any:
            return await self.endpoint(request, **request.path_params)

        return handle


router = APIRouter(prefix="/v1/webhooks", tags=["Intake"], route_class=_PlainRoute)


class Receipt(BaseModel):
    stored: bool = Field(description="False for a topic that carries no money.")


_PATH = "/{client}/{connector}"
_RECEIPTS = {stored: Receipt(stored=stored).model_dump_json() for stored in (True, False)}


# This is the hot path, so it takes no dependencies and its replies are ready-made.
@router.post(_PATH, response_model=Receipt, openapi_extra=describe_raw_body("application/json"))
@router.get(_PATH, response_model=Receipt, name="receive_postback_by_get")
@router.put(_PATH, response_model=Receipt, name="receive_postback_by_put")
async def receive_webhook(request: Request, client: str, connector: str) -> Response:
    """Answer 200 only once the delivery is on disk."""
    service: Service = request.app.state.service
    found = await service.intake.load_connector(ConnectorAddress(client, connector))
    blocks = read_within_limit(request, service.settings.max_webhook_bytes, "Send fewer records at a time.")
    try:
        body = b"".join([block async for block in blocks])
    except HTTPException:
        service.intake.count_incident(found, IncidentKind.TOO_LARGE)
        raise
    headers = dict(request.headers.items()) | {QUERY: request.scope["query_string"].decode("latin-1")}
    stored = await service.intake.accept(found, headers, body)
    return Response(_RECEIPTS[stored], media_type="application/json")
