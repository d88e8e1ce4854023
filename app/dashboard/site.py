"""Puts the dashboard's pages on the HTTP application."""

from collections.abc import AsyncIterator

from fastapi import Depends, FastAPI, Request
from fastapi.staticfiles import StaticFiles

from app.dashboard.pages import (
    changes,
    clients,
    cohorts,
    connector,
    deleting,
    funnels,
    health,
    keys,
    order,
    overview,
    paid,
    reconciliation,
    risk,
    rows,
    settings,
    signin,
    upload,
    upsell_paths,
)
from app.dashboard.rendering import STATIC, STATIC_URL
from app.dashboard.routes import reply_not_found
from app.dashboard.sessions import UserDep
from app.routers.common.concurrency import RequestKind, admit

# `clients` is last, since it answers for any address that no other page has.
PAGES = (
    *(signin, overview, funnels, upsell_paths, cohorts, risk),
    *(rows, order, paid, reconciliation, changes, health, upload, settings, connector, deleting, keys, clients),
)
# Every other page is a report. Those who are signing in have no key yet, and count against no limit.
_KINDS = {signin: None} | dict.fromkeys((health, upload, settings, connector, deleting, keys), RequestKind.OTHER)


class _PageLimit:
    """A dependency that holds a turn in the queues that the pages share with the API."""

    def __init__(self, default_kind: RequestKind) -> None:
        self._default_kind = default_kind

    async def __call__(self, request: Request, user: UserDep) -> AsyncIterator[None]:
        async with admit(request, self._default_kind, user.only_client):
            yield


def add_dashboard(app: FastAPI) -> FastAPI:
    for page in PAGES:
        kind = _KINDS.get(page, RequestKind.REPORT)
        limits = [Depends(_PageLimit(kind))] if kind else []
        app.include_router(page.router, include_in_schema=False, dependencies=limits)
    app.add_exception_handler(404, reply_not_found)
    app.mount(STATIC_URL, StaticFiles(directory=STATIC))
    return app
