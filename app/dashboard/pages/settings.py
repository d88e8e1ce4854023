"""Adding a client, and its settings: its zone, its currency and its connectors."""

from collections.abc import Mapping

from fastapi import Request, Response

from app.accounts.changes import put_client
from app.connectors import VENDORS
from app.dashboard.forms import FormField, keep_typed, validate_form
from app.dashboard.links import Links
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, PageClientDep, User, UserDep
from app.errors import Conflict, Problem
from app.grouping import group_by_key
from app.ledger.accounts import Client
from app.reports.health.report import read_health
from app.routers.clients import ClientChanges
from app.routers.common.schemas import ZONES, check_name
from app.routers.vendors import describe_vendor

router = create_page_router("", dependencies=[ADMIN_ONLY])


@router.get("/new-client")
def show_new_client(request: Request) -> Response:
    return render(request, "new_client", fields=_list_fields(None), problem=None)


@router.post("/new-client", dependencies=[OWN_FORM])
def add_client(request: Request, user: UserDep, form: Form) -> Response:
    try:
        name = check_name(form.get("name", "").strip())
        if user.service.store.accounts.list_clients(name):
            raise Conflict(f"There is already a client named {name}. Choose another name.")
        _save(user, name, form)
    except Problem as problem:
        return render(
            request, "new_client", problem.status, fields=keep_typed(_list_fields(None), form), problem=problem
        )
    return redirect(Links(name).to("settings"))


@router.get("/clients/{client}/settings")
def show_settings(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    return _render_settings(request, user, client_account, _list_fields(client_account))


@router.post("/clients/{client}/settings", dependencies=[OWN_FORM])
def save_settings(request: Request, user: UserDep, client_account: PageClientDep, form: Form) -> Response:
    try:
        saved, warnings = _save(user, client_account.name, form)
    except Problem as problem:
        typed = keep_typed(_list_fields(client_account), form)
        return _render_settings(request, user, client_account, typed, problem=problem)
    return _render_settings(request, user, saved, _list_fields(saved), notes=("Saved.", *warnings))


def _save(user: User, name: str, form: Mapping[str, str]) -> tuple[Client, list[str]]:
    changes = validate_form(ClientChanges, {field: form.get(field, "").strip() for field in ("timezone", "currency")})
    return put_client(user.service.store, name, changes.model_dump(exclude_unset=True))


def _list_fields(client: Client | None) -> list[FormField]:
    zones = [(zone, zone) for zone in sorted(ZONES)]
    name = [] if client else [FormField("name", "Name", hint="It goes in addresses, such as acme-us.")]
    return [
        *name,
        FormField("timezone", "Time zone", client.timezone if client else "UTC", choices=zones, hint="Sets its days."),
        FormField("currency", "Currency", client.currency if client else "USD", hint="A code, such as USD or EUR."),
    ]


def _render_settings(
    request: Request,
    user: User,
    client: Client,
    fields: list[FormField],
    problem: Problem | None = None,
    notes: tuple[str, ...] = (),
) -> Response:
    return render(
        request,
        "settings",
        problem.status if problem else 200,
        fields=fields,
        problem=problem,
        notes=notes,
        connectors=read_health(user.service.store, client).connectors,
        vendors=group_by_key((vendor.kind, vendor) for vendor in map(describe_vendor, VENDORS)),
    )
