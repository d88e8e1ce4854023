"""Adding a client, and its settings: its zone, its currency, its connectors and its notifications."""

from collections.abc import Mapping

from fastapi import Request, Response
from msgspec.structs import replace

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
from app.notifications.sending import send_test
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


@router.post("/clients/{client}/notifications", dependencies=[OWN_FORM])
def save_notifications(request: Request, user: UserDep, client_account: PageClientDep, form: Form) -> Response:
    typed: dict[str, object] = {"weekly_summary": form.get("weekly_summary") == "true"}
    addresses = [line.strip() for line in form.get("notify", "").splitlines() if line.strip()]
    if addresses or "remove.notify" in form:
        typed["notify"] = addresses
    try:
        changes = validate_form(ClientChanges, typed).model_dump(exclude_unset=True)
        saved, _ = put_client(user.service.store, client_account.name, changes)
    except Problem as problem:
        as_typed = replace(client_account, weekly_summary=bool(typed["weekly_summary"]))
        return _render_settings(request, user, as_typed, _list_fields(client_account), problem=problem)
    return _render_settings(request, user, saved, _list_fields(saved), notes=("Saved.",))


@router.post("/clients/{client}/notifications/test", dependencies=[OWN_FORM])
def test_notifications(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    notes = tuple(
        f"Sent to {result.service}." if result.sent else f"{result.service} did not take it. Check its address."
        for result in send_test(user.service.store, client_account)
    )
    return _render_settings(request, user, client_account, _list_fields(client_account), notes=notes)


def _save(user: User, name: str, form: Mapping[str, str]) -> tuple[Client, list[str]]:
    typed = {field: form.get(field, "").strip() for field in ("display_name", "timezone", "currency")}
    changes = validate_form(ClientChanges, typed | {"display_name": typed["display_name"] or None})
    return put_client(user.service.store, name, changes.model_dump(exclude_unset=True))


def _list_notify_fields(client: Client) -> list[FormField]:
    services = ", ".join(destination.service for destination in client.notify)
    hint = "One Apprise URL on each line, such as a Slack webhook's address, or mailtos://USER:PASSWORD@example.com."
    hint += f" Stored: {services}." if services else ""
    is_weekly = str(client.weekly_summary).lower()
    return [
        FormField("notify", "Addresses", kind="secret lines", hint=hint, is_stored=bool(services)),
        FormField("weekly_summary", "Monday summary", is_weekly, choices=[("false", "No"), ("true", "Yes")]),
    ]


def _list_fields(client: Client | None) -> list[FormField]:
    zones = [(zone, zone) for zone in sorted(ZONES)]
    name = [] if client else [FormField("name", "Name", hint="It goes in addresses, such as acme-us.")]
    return [
        *name,
        FormField("display_name", "Shown as", (client and client.display_name) or "", hint="Optional."),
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
    request.state.client = client
    return render(
        request,
        "settings",
        problem.status if problem else 200,
        fields=fields,
        notify_fields=_list_notify_fields(client),
        problem=problem,
        notes=notes,
        connectors=read_health(user.service.store, client).connectors,
        vendors=group_by_key((vendor.kind, vendor) for vendor in map(describe_vendor, VENDORS)),
    )
