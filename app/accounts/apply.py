"""Making many clients and connectors match one document. Every change is tried in memory before any is saved."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, Literal, NamedTuple

from msgspec.structs import fields
from pydantic import BaseModel, Field, ValidationError

from app.accounts.changes import put_client, put_connector
from app.connectors import VENDORS
from app.errors import Invalid, Problem
from app.ledger.accounts import METRICS_PULL_MINUTES, Client, Connector, ConnectorAddress, Role
from app.store.store import Store
from app.store.tables.accounts import Accounts
from app.store.tables.jobs import Job, Jobs

AccountSettings = Mapping[str, Any]
"""The fields of a PUT that were given. A client's also hold its `connectors`, by name."""

_PLAIN_CLIENT_FIELDS = "timezone", "currency", "dispute_threshold", "display_name", "weekly_summary"
_CLIENT_FIELDS = *_PLAIN_CLIENT_FIELDS, "attribution_connector", "notify"
_CONNECTOR_FIELDS = "vendor", "role", "timezone", "base_url", "pull_every", "paused"
_SECRET_FIELDS = "webhook_secret", "credentials", "notify"
_DEFAULT_PULL_MINUTES = next(field.default for field in fields(Connector) if field.name == "pull_every")


class SettingChange(BaseModel):
    field: str
    before: Any = Field(description="Null if unset. A secret is only ever `(secret)`.")
    after: Any


class AccountChange(BaseModel):
    client: str
    connector: str | None
    action: Literal["create", "change"]
    settings: list[SettingChange]


class Applied(BaseModel):
    dry_run: bool
    changes: list[AccountChange]
    unlisted: list[str] = Field(description="Clients, connectors and secrets that are stored and not listed. Kept.")
    warnings: list[str] = Field(description="What the changes leave out of date.")


class _Outcome(NamedTuple):
    problems: list[str]
    warnings: list[str]


class _DraftAccounts(Accounts):
    """One client and its connectors, whose changes are kept in memory and never stored."""

    def __init__(self, stored: Accounts, name: str) -> None:
        self._clients = stored.list_clients(name)
        self._connectors = {connector.name: connector for connector in stored.list_connectors(name)}

    @contextmanager
    def lock(self) -> Iterator[None]:
        yield

    def list_clients(self, name: str | None = None) -> list[Client]:
        return self._clients

    def list_connectors(self, client: str | None = None) -> list[Connector]:
        return list(self._connectors.values())

    def save_client(self, client: Client) -> None:
        self._clients = [client]

    def save_connector(self, connector: Connector) -> None:
        self._connectors[connector.name] = connector


class _DraftJobs(Jobs):
    """The jobs table, except that a job which a change would queue is dropped."""

    def save(self, job: Job) -> Job:
        return job


def apply_settings(store: Store, clients: Mapping[str, AccountSettings], *, dry_run: bool) -> Applied:
    """Make the stored clients and connectors match `clients`, or with `dry_run` only list the changes.

    An error has a line for each problem, which starts with its position in the document, such as `clients.acme: `.
    """
    problems: list[str] = []
    changes: list[AccountChange] = []
    warnings: list[str] = []
    for name, wanted in clients.items():
        draft = copy(store)
        draft.accounts = _DraftAccounts(store.accounts, name)
        draft.jobs = _DraftJobs(store.db)
        outcome = _apply_client(draft, name, wanted)
        problems += outcome.problems
        warnings += [f"{name}: {warning}" for warning in outcome.warnings]
        changes += _list_changes(name, store.accounts, draft.accounts)
    if not (dry_run or problems):
        for name in dict.fromkeys(change.client for change in changes):
            problems += _apply_client(store, name, clients[name]).problems
    if problems:
        raise Invalid("\n".join(problems))
    return Applied(dry_run=dry_run, changes=changes, unlisted=list(_find_unlisted(store, clients)), warnings=warnings)


def _apply_client(store: Store, name: str, wanted: AccountSettings) -> _Outcome:
    """Save one client and its connectors. It carries on after a problem, so that all of them can be reported."""
    problems: list[str] = []
    _, warnings = put_client(store, name, {field: wanted[field] for field in _PLAIN_CLIENT_FIELDS})
    stored = {connector.name: connector for connector in store.accounts.list_connectors(name)}
    if "notify" in wanted:
        problems += _apply_client_field(store, name, "notify", wanted["notify"])
    listed = wanted["connectors"]
    # Whichever stops counting goes first, so that a crash in between counts nothing twice.
    demoted = {
        connector for connector in listed if connector in stored and listed[connector].get("role") is Role.EVIDENCE
    }
    for connector in sorted(listed, key=lambda connector: connector not in demoted):
        try:
            changes = _build_changes(stored.get(connector), listed[connector])
            _, connector_warnings = put_connector(store, ConnectorAddress(name, connector), changes)
            warnings += connector_warnings
        except Problem as problem:
            problems.append(f"clients.{name}.connectors.{connector}: {problem}")
    if not problems:
        problems += _apply_client_field(store, name, "attribution_connector", wanted["attribution_connector"])
    return _Outcome(problems, warnings)


def _apply_client_field(store: Store, name: str, field: str, value: object) -> list[str]:
    """Save one of a client's settings, and return its problems."""
    try:
        put_client(store, name, {field: value})
    except Problem as problem:
        return [f"clients.{name}.{field}: {problem}"]
    return []


def _build_changes(old: Connector | None, wanted: AccountSettings) -> AccountSettings:
    """Build the changes that make a connector match `wanted`.

    A change keeps what it omits, so each setting that is not listed is given as its default.
    """
    vendor = VENDORS.get(wanted.get("vendor", ""))
    if vendor is None:
        raise Invalid(f"It needs a vendor, one of: {', '.join(VENDORS)}.")
    options = {name: value for name, value in wanted.get("options", {}).items() if value is not None}
    try:
        # A file gives every value as text.
        typed = vendor.options.model_validate(options)
    except ValidationError:
        # `put_connector` refuses these options, and says why.
        return wanted
    options = typed.model_dump(mode="json", exclude_unset=True)
    if old is None or old.vendor != wanted["vendor"]:
        return {**wanted, "options": options}
    if "role" not in wanted and old.role and old.role_is_stated and (vendor.is_tracker or old.role is Role.EVIDENCE):
        raise Invalid(f"Its role was stated, and a default could change the totals. Add `role: {old.role}`.")
    is_unchanged = typed == vendor.options.model_validate(old.options) and options.keys() == old.options.keys()
    options_patch = {} if is_unchanged else dict.fromkeys(old.options) | options
    pull_every = _DEFAULT_PULL_MINUTES if vendor.has_orders else METRICS_PULL_MINUTES
    defaults = {"timezone": None, "base_url": None, "pull_every": pull_every}
    return {**defaults, **wanted, "options": options_patch}


def _list_changes(name: str, stored: Accounts, drafted: Accounts) -> Iterator[AccountChange]:
    before = _read_settings(stored, name)
    for connector, new in _read_settings(drafted, name).items():
        old = before.get(connector, {})
        settings = [
            SettingChange(
                field=field, before=_mask_secret(field, old.get(field)), after=_mask_secret(field, new.get(field))
            )
            for field in new | old
            if old.get(field) != new.get(field)
        ]
        if settings:
            action: Literal["create", "change"] = "change" if old else "create"
            yield AccountChange(client=name, connector=connector, action=action, settings=settings)


def _read_settings(accounts: Accounts, name: str) -> dict[str | None, dict[str, Any]]:
    """Read each connector's settings by its name, and the client's own under None."""
    settings: dict[str | None, dict[str, Any]] = {}
    for client in accounts.list_clients(name):
        settings[None] = {field: getattr(client, field) or None for field in _CLIENT_FIELDS}
    for connector in accounts.list_connectors(name):
        settings[connector.name] = _flatten_settings(connector)
    return settings


def _flatten_settings(connector: Connector) -> dict[str, Any]:
    settings = {field: getattr(connector, field) for field in _CONNECTOR_FIELDS}
    if connector.role and not connector.role_is_stated:
        settings["role"] = f"{connector.role} (not stated)"
    options = {f"options.{name}": value for name, value in connector.options.items()}
    credentials = {f"credentials.{name}": value for name, value in connector.secrets.credentials.items()}
    return settings | options | {"webhook_secret": connector.secrets.webhook_secret} | credentials


def _mask_secret(field: str, value: object) -> object:
    section, _, _ = field.partition(".")
    return "(secret)" if value and section in _SECRET_FIELDS else value


def _find_unlisted(store: Store, clients: Mapping[str, AccountSettings]) -> Iterator[str]:
    for client in store.accounts.list_clients():
        if client.name not in clients:
            yield client.name
        elif client.notify and "notify" not in clients[client.name]:
            yield f"{client.name} notify"
    for connector in store.accounts.list_connectors():
        if connector.client not in clients:
            continue
        wanted = clients[connector.client]["connectors"].get(connector.name)
        if wanted is None:
            yield str(connector.address)
            continue
        if connector.secrets.webhook_secret and "webhook_secret" not in wanted:
            yield f"{connector.address} webhook_secret"
        for name in sorted(connector.secrets.credentials.keys() - wanted.get("credentials", {}).keys()):
            yield f"{connector.address} credentials.{name}"
