"""Puts the dashboard's pages on the HTTP application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.dashboard.pages import changes, clients, health, order, overview, paid, reconciliation, rows, signin, upload
from app.dashboard.rendering import STATIC, STATIC_URL

# `clients` is last, since it answers for any address that no other page has.
PAGES = signin, overview, rows, order, paid, reconciliation, changes, health, upload, clients


def with_dashboard(app: FastAPI) -> FastAPI:
    for page in PAGES:
        app.include_router(page.router, include_in_schema=False)
    app.mount(STATIC_URL, StaticFiles(directory=STATIC))
    return app
