"""Erasing a buyer, and deleting a connector or a client."""

from fastapi import Request, Response

from app.dashboard.forms import FormField, keep_typed, validate_form
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect, redirect_to_job
from app.dashboard.sessions import ADMIN_ONLY, OWN_FORM, Form, PageClientDep, User, UserDep
from app.errors import Invalid, Problem
from app.ledger.accounts import INSTALLATION, Client, ConnectorAddress
from app.pipeline.deleting.accounts import start_deletion
from app.pipeline.deleting.buyers import start_erasure
from app.reports.connector_contents import describe_deletion
from app.routers.deleting import Erasure
from app.routers.jobs import build_job_reply, enqueue_job

router = create_page_router("", dependencies=[ADMIN_ONLY])


@router.get("/clients/{client}/erase")
def show_erasure(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    return render(request, "erase", fields=_list_erasure_fields(user, client_account), problem=None)


@router.post("/clients/{client}/erase", dependencies=[OWN_FORM])
def erase_buyer(request: Request, user: UserDep, client_account: PageClientDep, form: Form) -> Response:
    try:
        buyer = validate_form(Erasure, {name: form.get(name, "").strip() or None for name in Erasure.model_fields})
        _require_name(form, client_account.name)
        job = start_erasure(user.service.store, client_account.name, buyer.email, buyer.customer_id, buyer.connector)
    except Problem as problem:
        fields = keep_typed(_list_erasure_fields(user, client_account), form)
        return render(request, "erase", problem.status, fields=fields, problem=problem)
    enqueue_job(user.service, job)
    return redirect_to_job(client_account.name, job.id)


@router.get("/clients/{client}/delete")
@router.get("/clients/{client}/connectors/{connector}/delete")
def show_deletion(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    return _render_deletion(request, user, client_account, _get_connector_name(request, user, client_account))


@router.post("/clients/{client}/delete", dependencies=[OWN_FORM])
@router.post("/clients/{client}/connectors/{connector}/delete", dependencies=[OWN_FORM])
def delete(request: Request, user: UserDep, client_account: PageClientDep, form: Form) -> Response:
    connector = _get_connector_name(request, user, client_account)
    try:
        _require_name(form, connector or client_account.name)
    except Problem as problem:
        return _render_deletion(request, user, client_account, connector, problem)
    job = enqueue_job(user.service, start_deletion(user.service.store, client_account.name, connector))
    return redirect_to_job(client_account.name, job.id) if connector else redirect(f"/deletions/{job.id}")


@router.get("/deletions/{id}")
def show_client_deletion(request: Request, user: UserDep, id: str) -> Response:
    job = user.service.store.jobs.get(id, INSTALLATION.client)
    return render(request, "job", job=build_job_reply(job), error=job.error, warnings=job.warnings)


def _get_connector_name(request: Request, user: User, client: Client) -> str | None:
    name = request.path_params.get("connector")
    return user.service.store.accounts.get_connector(ConnectorAddress(client.name, name)).name if name else None


def _require_name(form: dict[str, str], name: str) -> None:
    if form.get("confirm", "").strip() != name:
        raise Invalid(f"Nothing was removed. To go on, type {name}.")


def _build_confirm_field(name: str) -> FormField:
    return FormField("confirm", f"Type {name} to confirm")


def _list_erasure_fields(user: User, client: Client) -> list[FormField]:
    names = [found.name for found in user.service.store.accounts.list_connectors(client.name) if found.role]
    return [
        FormField("email", "Email"),
        FormField("customer_id", "Or the vendor's customer id"),
        FormField("connector", "Whose id that is", choices=[("", "Any connector"), *zip(names, names, strict=True)]),
        _build_confirm_field(client.name),
    ]


def _render_deletion(
    request: Request, user: User, client: Client, connector: str | None, problem: Problem | None = None
) -> Response:
    name = connector or client.name
    return render(
        request,
        "delete",
        problem.status if problem else 200,
        name=name,
        contents=describe_deletion(user.service.store, client.name, connector),
        fields=[_build_confirm_field(name)],
        problem=problem,
    )
