"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import Lifespan

from app.routers import (
    apply,
    backups,
    changes,
    clearing,
    clients,
    connectors,
    explanations,
    failures,
    health,
    imports,
    jobs,
    keys,
    metrics,
    offers,
    orders,
    paid,
    problems,
    pulls,
    reports,
    transactions,
    webhooks,
)

# In the order of the API reference.
_RESOURCES = (
    *(webhooks, clients, connectors, apply, clearing, keys, imports, jobs, pulls, failures),
    *(reports, paid, offers, transactions, orders, explanations, changes, health, metrics, backups),
)


def create_app(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """`lifespan` must set `app.state.service`."""
    # The stock reference page loads its scripts from a CDN, and admin keys are typed into it.
    app = FastAPIOffline(
        title="salesledger",
        version=version("salesledger"),
        summary="One ledger for every cart. Money is a string, and times are RFC 3339.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    for resource in _RESOURCES:
        app.include_router(resource.router, responses=problems.RESPONSES)
    problems.install(app)
    app.add_middleware(metrics.CountReplies)
    return app
