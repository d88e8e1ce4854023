"""What holds for every page: its headers, the refusal of other sites' posts, and errors as pages."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.dashboard.rendering import render
from app.dashboard.sessions import refuse_other_sites
from app.errors import Problem, StorageUnavailable, Unauthorized
from app.logs import log, log_fault
from app.store.clickhouse.errors import describe_permanent_error

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TITLES = {
    403: "Not allowed",
    404: "Not found",
    409: "Nothing was done",
    413: "Too large",
    422: "Check what you entered",
    429: "Too much at once",
}


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            try:
                if request.method == "POST":
                    refuse_other_sites(request)
                response = await handle(request)
            except Exception as error:
                response = _instead(request, error)
                if isinstance(error, HTTPException):
                    response.headers.update(error.headers or {})
            response.headers.update(_HEADERS)
            return response

        return handle_page


def pages(prefix: str = "/clients/{client}") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_PageRoute)


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303)


def _instead(request: Request, error: Exception) -> Response:
    match error:
        case Unauthorized():
            asked = f"{request.url.path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
            return go_to("/sign-in" if asked == "/" else f"/sign-in?{urlencode({'next': asked})}")
        case Problem():
            status = error.status
            message = str(error)
        case HTTPException():
            status = error.status_code
            message = error.detail
        case ClientDisconnect():
            status = 400
            message = "The connection closed early. Send it again."
        case StorageUnavailable() if explanation := describe_permanent_error(error):
            log.error("storage refused", cause=str(error))
            status = 500
            message = explanation
        case StorageUnavailable():
            log.warning("storage unavailable", cause=str(error))
            status = 503
            message = "The ledger cannot be reached just now. Try again in a moment."
        case _:
            status = 500
            message = log_fault(error)
    return render(request, "error", status, title=_TITLES.get(status, "This page could not be shown"), message=message)
