"""What holds for every page: its headers, the refusal of other sites' posts, and errors as pages."""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from app.dashboard.links import Links
from app.dashboard.rendering import render
from app.dashboard.sessions import refuse_other_sites
from app.errors import NotFound, Unauthorized
from app.routers.common.errors import reply_with_problem, translate_error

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
                response = _render_error(request, error)

            response.headers.update(_HEADERS)
            return response

        return handle_page


def create_page_router(prefix: str = "/clients/{client}", dependencies: Sequence[Any] = ()) -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_PageRoute, dependencies=dependencies)


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


def redirect_to_job(client: str, job_id: str) -> Response:
    return redirect(Links(client).to(f"jobs/{job_id}"))


async def reply_not_found(request: Request, error: Exception) -> Response:
    """Answer an unknown address with a page, unless it is one of the API's."""
    if request.url.path.startswith("/v1"):
        return await reply_with_problem(request, error)
    response = _render_error(request, NotFound("There is no page at this address."))
    response.headers.update(_HEADERS)
    return response


def _render_error(request: Request, error: Exception) -> Response:
    if isinstance(error, Unauthorized):
        # Signing in leads to a download's page. The download itself would leave the form on the screen.
        url = request.url.remove_query_params("csv")
        asked = f"{url.path}?{url.query}".removesuffix("?") if request.method == "GET" else "/"
        return redirect("/sign-in" if asked == "/" else f"/sign-in?{urlencode({'next': asked})}")
    status, message, headers = translate_error(request, error)
    title = _TITLES.get(status, "This page could not be shown")
    response = render(request, "error", status, title=title, message=message)
    response.headers.update(headers)
    return response
