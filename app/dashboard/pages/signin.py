"""Signing in and out."""

import re

from fastapi import Request, Response

from app.dashboard import sessions
from app.dashboard.rendering import render
from app.dashboard.routes import go_to, pages
from app.dashboard.sessions import OWN_FORM, Form
from app.errors import Unauthorized
from app.routers.common.dependencies import TheService

router = pages("")

_OUR_PAGE = re.compile(r"/(\?|clients/)[!-~]*")


@router.get("/sign-in")
def sign_in_form(request: Request, next: str = "/") -> Response:
    return render(request, "sign_in", next=_ours(next), is_refused=False)


@router.post("/sign-in")
def sign_in(request: Request, service: TheService, form: Form) -> Response:
    wanted = _ours(form.get("next", "/"))
    response = go_to(wanted)
    try:
        sessions.begin(service, form.get("key", "").strip(), request, response)
    except Unauthorized:
        return render(request, "sign_in", 403, next=wanted, is_refused=True)
    return response


@router.post("/sign-out", dependencies=[OWN_FORM])
def sign_out() -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(sessions.COOKIE, httponly=True)
    return response


def _ours(address: str) -> str:
    return address if _OUR_PAGE.fullmatch(address) else "/"
