"""Every error as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import Problem, StorageUnavailable
from app.logs import log, log_fault
from app.store.clickhouse.errors import describe_permanent_error
from app.store.data_dir import is_disk_full

_MEDIA_TYPE = "application/problem+json"


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    code: {
        "description": meaning,
        "content": {_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
    }
    for code, meaning in [("4XX", "The request was refused."), ("5XX", "The request may work later.")]
}


def install(app: FastAPI) -> None:
    for kind in (Problem, StorageUnavailable, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _handle)
    app.add_middleware(_Faults)
    describe = app.openapi

    def describe_with_problems() -> dict[str, Any]:
        document = describe()
        document["components"]["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
        return document

    app.openapi = describe_with_problems  # type: ignore[method-assign]


async def _handle(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Problem():
            return _reply(error.status, str(error), {"WWW-Authenticate": "Bearer"} if error.status == 401 else {})
        case HTTPException():
            return _reply(error.status_code, error.detail, dict(error.headers or {}))
        case RequestValidationError():
            return _reply(422, " ".join(map(_sentence, error.errors()[:10])), {})
        case ClientDisconnect():
            return _reply(400, "The connection closed before the body ended. Send it again.", {})
    explanation = describe_permanent_error(error)
    # A vendor must send its webhook again whatever the cause, and is no one to tell about our set-up.
    if explanation is None or request.url.path.startswith("/v1/webhooks/"):
        return _unavailable(error)
    log.error("storage refused", cause=str(error))
    return _reply(500, explanation, {})


def _unavailable(error: Exception) -> JSONResponse:
    log.warning("storage unavailable", cause=str(error))
    return _reply(503, "Storage is unavailable. Try again shortly.", {"Retry-After": "5"})


def _sentence(error: dict[str, Any]) -> str:
    # Never the input, which may be a secret.
    where = ".".join(map(str, error["loc"][1:] or error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"{where} is unknown here; /docs lists what this route takes."
    if error["type"] == "model_attributes_type":
        return "The body must be a JSON object, sent with the header `Content-Type: application/json`."
    if error["type"] == "string_pattern_mismatch" and error["loc"][0] == "path":
        return f"A {where}'s name is 1 to 64 letters, digits, dots, dashes and underscores, such as acme-us."
    return f"{where}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."


def _reply(status: int, detail: str, headers: dict[str, str]) -> JSONResponse:
    safe = detail.encode(errors="replace").decode()
    problem = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=safe)
    return JSONResponse(problem.model_dump(), status, headers, _MEDIA_TYPE)


class _Faults:
    """Keeps an unexpected exception from the server, which would log its message."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as fault:
            if scope["type"] != "http":
                raise
            # An upload passes through a temporary file.
            reply = _unavailable(fault) if is_disk_full(fault) else _reply(500, log_fault(fault), {})
            # Once a reply has begun this fails, which cuts the connection: a broken export cannot look whole.
            try:
                await reply(scope, receive, send)
            except RuntimeError:
                return
