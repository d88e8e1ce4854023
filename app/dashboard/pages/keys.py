"""Making and revoking keys."""

from datetime import UTC

from fastapi import Request, Response

from app.dashboard.forms import FormField, keep_typed, validate_form
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, User, UserDep
from app.errors import Invalid, Problem
from app.routers.keys import KeyRequest, NewKey, issue_key

router = create_page_router("/keys", dependencies=[ADMIN_ONLY])


@router.get("")
def show_keys(request: Request, user: UserDep) -> Response:
    return _render(request, user, _list_fields(user))


@router.post("", dependencies=[OWN_FORM])
def add_key(request: Request, user: UserDep, form: Form) -> Response:
    kind, _, client = form.get("access", "").partition(":")
    try:
        if not kind:
            raise Invalid("Choose what the key can do.")
        wanted = validate_form(
            KeyRequest, {"label": form.get("label", "").strip(), "kind": kind, "client": client or None}
        )
        made = issue_key(user.service.store, wanted)
    except Problem as problem:
        return _render(request, user, keep_typed(_list_fields(user), form), problem=problem)
    return _render(request, user, _list_fields(user), made=made)


@router.post("/{id}/revoke", dependencies=[OWN_FORM])
def revoke_key(user: UserDep, id: str) -> Response:
    user.service.store.keys.revoke(id)
    return redirect("/keys")


def _list_fields(user: User) -> list[FormField]:
    of_clients = ((f"read:{client.name}", f"Read {client.name}") for client in user.clients)
    access = [("", "Choose…"), *of_clients, ("read:", "Read every client"), ("admin:", "Everything, as an admin")]
    return [FormField("label", "Label", hint="Who or what it is for."), FormField("access", "It can", choices=access)]


def _render(
    request: Request, user: User, fields: list[FormField], *, made: NewKey | None = None, problem: Problem | None = None
) -> Response:
    keys = user.service.store.keys.list_live()
    status = problem.status if problem else 200
    return render(request, "keys", status, keys=keys, zone=UTC, fields=fields, made=made, problem=problem)
