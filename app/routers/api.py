"""The HTTP application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import Lifespan

from app.routers import (
    apply,
    backups,
    changes,
    clients,
    connector_data,
    connectors,
    deleting,
    economics,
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
    pulls,
    reports,
    transactions,
    vendors,
    webhooks,
)
from app.routers.common import errors
from app.routers.common.concurrency import ApiLimit, Queues, RequestKind
from app.routers.common.openapi import use_published_names
from app.routers.common.schemas import refuse_repeats
from app.routers.common.stalls import EndStalledTransfers

# In the order of the API reference, each with the limit that its requests count against. Those without one need no key.
_RESOURCES = (
    (None, [webhooks]),
    (RequestKind.OTHER, [clients, vendors, connectors, apply, connector_data, keys, imports, jobs, pulls, failures]),
    (RequestKind.OTHER, [deleting]),
    (RequestKind.REPORT, [reports, economics, paid, offers, transactions, orders, explanations, changes]),
    (RequestKind.OTHER, [health]),
    (RequestKind.DOWNLOAD, [backups]),
    (None, [metrics]),
)


def create_app(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """Create the API. `lifespan` must set `app.state.service`."""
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
    app.state.queues = Queues()
    for kind, resources in _RESOURCES:
        limits = [Depends(ApiLimit(kind)), Depends(refuse_repeats)] if kind else []
        for resource in resources:
            app.include_router(resource.router, responses=errors.RESPONSES, dependencies=limits)
    app.include_router(health.probe_router, responses=errors.RESPONSES)
    errors.install_error_handlers(app)
    use_published_names(app)
    app.add_middleware(metrics.CountReplies)
    app.add_middleware(EndStalledTransfers)
    return app
