"""Signing in and out."""

import re

from fastapi import Request, Response

from app.dashboard import sessions
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import OWN_FORM, Form
from app.errors import Unauthorized
from app.routers.common.dependencies import ServiceDep

router = create_page_router("")

_OUR_PAGE = re.compile(r"/(\?|clients/|deletions/|keys|new-client|upload)[!-~]*")


@router.get("/sign-in")
def show_sign_in_form(request: Request, next: str = "/") -> Response:
    return render(request, "sign_in", next=_keep_if_local(next), is_refused=False)


@router.post("/sign-in")
def sign_in(request: Request, service: ServiceDep, form: Form) -> Response:
    wanted = _keep_if_local(form.get("next", "/"))
    response = redirect(wanted)
    try:
        sessions.start_session(service, form.get("key", "").strip(), request, response)
    except Unauthorized:
        return render(request, "sign_in", 403, next=wanted, is_refused=True)
    return response


@router.post("/sign-out", dependencies=[OWN_FORM])
def sign_out() -> Response:
    response = redirect("/sign-in")
    response.delete_cookie(sessions.COOKIE, httponly=True)
    return response


def _keep_if_local(address: str) -> str:
    return address if _OUR_PAGE.fullmatch(address) else "/"
