"""Every error as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import Invalid, NotFound, Problem, StorageUnavailable, TooLarge, describe_validation_error
from app.logs import log, log_fault
from app.messages import Message, Option, list_parts, spell
from app.store.clickhouse.errors import describe_permanent_error
from app.store.data_dir import is_disk_full

_MEDIA_TYPE = "application/problem+json"
_CODES = {kind.status: kind.code for kind in (Problem, NotFound, TooLarge, Invalid)} | {
    405: "method_not_allowed",
    408: "timeout",
    429: "busy",
    503: "unavailable",
}


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="Stable, unlike `detail`. The manual's page on the API lists them.")
    options: list[str] = Field([], description="The query parameters that the remedy names, if any.")


RESPONSES: dict[int | str, dict[str, Any]] = {
    code: {
        "description": meaning,
        "content": {_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
    }
    for code, meaning in [("4XX", "The request was refused."), ("5XX", "The request may work later.")]
}


def install_error_handlers(app: FastAPI) -> None:
    for kind in (Problem, StorageUnavailable, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, reply_with_problem)
    app.add_middleware(_CatchFaults)
    describe = app.openapi

    def describe_with_problems() -> dict[str, Any]:
        document = describe()
        document["components"]["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
        return document

    app.openapi = describe_with_problems  # type: ignore[method-assign]


class ErrorReply(NamedTuple):
    status: int
    message: Message
    headers: Mapping[str, str] = {}


def translate_error(request: Request, error: Exception) -> ErrorReply:
    """Choose the status and the message for any error, on the API or on a page. Log those that are not the caller's."""
    match error:
        case Problem():
            headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
            return ErrorReply(error.status, error.message, headers)
        case HTTPException():
            return ErrorReply(error.status_code, error.detail, error.headers or {})
        case RequestValidationError():
            return ErrorReply(422, " ".join(map(_describe_invalid, error.errors()[:10])))
        case ClientDisconnect():
            return ErrorReply(400, "The connection closed before the body ended. Send it again.")
    # An upload passes through a temporary file, so a full disk is a failure of storage too.
    if not (isinstance(error, StorageUnavailable) or is_disk_full(error)):
        return ErrorReply(500, log_fault(error))
    explanation = describe_permanent_error(error)
    # A vendor must send its webhook again whatever the cause, and should learn nothing about our set-up.
    if explanation and not request.url.path.startswith("/v1/webhooks/"):
        log.error("storage refused", cause=str(error))
        return ErrorReply(500, explanation)
    log.warning("storage unavailable", cause=str(error))
    return ErrorReply(503, "Storage is unavailable. Try again shortly.", {"Retry-After": "5"})


async def reply_with_problem(request: Request, error: Exception) -> JSONResponse:
    status, message, headers = translate_error(request, error)
    detail = spell(message).encode(errors="replace").decode()
    code = error.code if isinstance(error, Problem) else _CODES.get(status, "fault")
    options = list(dict.fromkeys(part.name for part in list_parts(message) if isinstance(part, Option)))
    problem = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code, options=options)
    return JSONResponse(problem.model_dump(), status, headers, _MEDIA_TYPE)


def _describe_invalid(error: dict[str, Any]) -> str:
    """Describe one of a request's validation errors. It never includes the input, which may be a secret."""
    where = ".".join(map(str, error["loc"][1:] or error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"{where} is unknown here; /docs lists what this route takes."
    if error["type"] == "model_attributes_type":
        return "The body must be a JSON object, sent with the header `Content-Type: application/json`."
    if error["type"] == "string_pattern_mismatch" and error["loc"][0] == "path":
        return f"A {where}'s name is 1 to 64 letters, digits, dots, dashes and underscores, such as acme-us."
    return f"{where}: {describe_validation_error(error)}."


class _CatchFaults:
    """Keeps an unexpected exception from the server, which would log its message."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as fault:
            if scope["type"] != "http":
                raise
            reply = await reply_with_problem(Request(scope), fault)
            # Once a reply has begun this fails, which cuts the connection: a broken export cannot look whole.
            try:
                await reply(scope, receive, send)
            except RuntimeError:
                return
