"""Connecting a vendor, and looking after the connector: its credentials, its webhooks and its pulls."""

from collections.abc import Mapping, Sequence

from fastapi import Request, Response

from app.connectors import VENDORS, can_pull
from app.dashboard.forms import FormField, keep_typed, list_connector_fields, read_connector_form, validate_form
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, PageClientDep, PageConnectorDep, User, UserDep
from app.errors import Conflict, NotFound, Problem
from app.ledger.accounts import Client, Connector, ConnectorAddress
from app.pipeline.pulls.check import CredentialCheck, check_credentials
from app.reports.health.report import read_health
from app.routers.common.schemas import check_name
from app.routers.connectors import ConnectorChanges, build_webhook_url, change_connector
from app.routers.pulls import register_webhooks
from app.routers.vendors import VendorReply, describe_vendor

router = create_page_router(dependencies=[ADMIN_ONLY])


@router.get("/connect/{vendor}")
def show_new_connector(request: Request, client_account: PageClientDep, vendor: str) -> Response:
    described = _describe(vendor)
    return render(request, "connect", vendor=described, fields=_list_new_fields(described), problem=None)


@router.post("/connect/{vendor}", dependencies=[OWN_FORM])
def add_connector(request: Request, user: UserDep, client_account: PageClientDep, vendor: str, form: Form) -> Response:
    described = _describe(vendor)
    try:
        name = check_name(form.get("name", "").strip())
        if any(other.name == name for other in user.service.store.accounts.list_connectors(client_account.name)):
            raise Conflict(f"This client already has a connector named {name}. Choose another name.")
        saved, warnings = _save(user, ConnectorAddress(client_account.name, name), described, form)
    except Problem as problem:
        fields = keep_typed(_list_new_fields(described), form)
        return render(request, "connect", problem.status, vendor=described, fields=fields, problem=problem)
    return _render_saved(request, user, client_account, saved, warnings)


@router.get("/connectors/{connector}")
def show_connector(
    request: Request, user: UserDep, client_account: PageClientDep, stored: PageConnectorDep
) -> Response:
    return _render(request, user, client_account, stored)


@router.post("/connectors/{connector}", dependencies=[OWN_FORM])
def save_connector(
    request: Request, user: UserDep, client_account: PageClientDep, stored: PageConnectorDep, form: Form
) -> Response:
    try:
        saved, warnings = _save(user, stored.address, describe_vendor(stored.vendor), form, stored)
    except Problem as problem:
        return _render(request, user, client_account, stored, problem=problem, typed=form)
    return _render_saved(request, user, client_account, saved, warnings)


@router.post("/connectors/{connector}/check", dependencies=[OWN_FORM])
def check(request: Request, user: UserDep, client_account: PageClientDep, stored: PageConnectorDep) -> Response:
    return _render(request, user, client_account, stored, checked=check_credentials(user.service.store, stored))


@router.post("/connectors/{connector}/subscribe", dependencies=[OWN_FORM])
def subscribe(request: Request, user: UserDep, client_account: PageClientDep, stored: PageConnectorDep) -> Response:
    try:
        made = register_webhooks(stored, user.service.settings.public_url)
    except Problem as problem:
        return _render(request, user, client_account, stored, problem=problem)
    return _render(request, user, client_account, stored, notes=[f"Registered: {', '.join(made.topics)}."])


@router.post("/connectors/{connector}/pause", dependencies=[OWN_FORM])
def pause_or_resume(user: UserDep, stored: PageConnectorDep, form: Form) -> Response:
    change_connector(user.service, stored.address, ConnectorChanges(paused=form.get("paused") == "true"))
    return redirect(f"/clients/{stored.client}/connectors/{stored.name}")


def _describe(vendor: str) -> VendorReply:
    if vendor not in VENDORS:
        raise NotFound("There is no such vendor. Choose one from the client's settings.")
    return describe_vendor(vendor)


def _list_new_fields(vendor: VendorReply) -> list[FormField]:
    name = FormField("name", "Name", vendor.name, hint="It goes in reports and addresses, and cannot be changed.")
    return [name, *list_connector_fields(vendor, None)]


def _save(
    user: User, address: ConnectorAddress, vendor: VendorReply, form: Mapping[str, str], stored: Connector | None = None
) -> tuple[Connector, list[str]]:
    changes = validate_form(ConnectorChanges, read_connector_form(vendor, form, stored))
    return change_connector(user.service, address, changes)


def _render_saved(request: Request, user: User, client: Client, saved: Connector, warnings: list[str]) -> Response:
    checked = check_credentials(user.service.store, saved) if can_pull(saved) else None
    return _render(request, user, client, saved, notes=["Saved.", *warnings], checked=checked)


def _render(
    request: Request,
    user: User,
    client: Client,
    connector: Connector,
    *,
    notes: Sequence[str] = (),
    checked: CredentialCheck | None = None,
    problem: Problem | None = None,
    typed: Mapping[str, str] | None = None,
) -> Response:
    vendor = describe_vendor(connector.vendor)
    fields = list(list_connector_fields(vendor, connector))
    connectors = read_health(user.service.store, client).connectors
    return render(
        request,
        "connector",
        problem.status if problem else 200,
        connector=connector,
        vendor=vendor,
        health=next(health for health in connectors if health.connector == connector.name),
        can_pull=can_pull(connector),
        webhook_url=build_webhook_url(request, user.service, connector),
        has_public_url=bool(user.service.settings.public_url),
        fields=keep_typed(fields, typed) if typed else fields,
        notes=notes,
        checked=checked,
        problem=problem,
    )
