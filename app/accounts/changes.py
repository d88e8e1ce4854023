"""Creating and changing clients and connectors. A change keeps whatever it omits."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace
from pydantic import ValidationError

from app.accounts import roles
from app.accounts.destinations import parse_destination
from app.accounts.secret_rotation import retire_old_secret
from app.connectors import VENDORS, get_attribution_model
from app.connectors.base.contract import SalesOptions
from app.errors import Conflict, Invalid
from app.ledger.accounts import METRICS_PULL_MINUTES, Client, Connector, ConnectorAddress, Role, get_client_address
from app.store.store import Store
from app.store.tables.jobs import DeleteTask, Job, ReplayTask


def put_client(store: Store, name: str, changes: Mapping[str, Any]) -> tuple[Client, list[str]]:
    """Create or change a client. Return it, with warnings about what the change has left out of date."""
    if "notify" in changes:
        numbered = enumerate(dict.fromkeys(changes["notify"]), 1)
        changes = {**changes, "notify": tuple(parse_destination(url, position) for position, url in numbered)}
    with store.accounts.lock():
        _refuse_during_deletion(store, get_client_address(name))
        old = next(iter(store.accounts.list_clients(name)), None)
        client = replace(old or Client(name=name, created_at=datetime.now(UTC)), **changes)
        if old and old.timezone != client.timezone:
            client = replace(client, past_timezones=(*old.past_timezones, (store.db.read_clock(), old.timezone)))
        if changes.get("attribution_connector"):
            _check_attribution_connector(store, client)
        if client != old:
            store.accounts.save_client(client)
    changed = [field for field in ("timezone", "currency") if old and getattr(old, field) != getattr(client, field)]
    return client, [
        warning
        for connector in store.accounts.list_connectors(name)
        for warning in _warn_of_outdated_rows(store, connector, changed)
    ]


def put_connector(store: Store, address: ConnectorAddress, changes: Mapping[str, Any]) -> tuple[Connector, list[str]]:
    """Create or change a connector. Return it, with warnings about what the change has left out of date."""
    with store.accounts.lock():
        _refuse_during_deletion(store, address)
        store.accounts.get_client(address.client)
        before = {connector.name: connector for connector in store.accounts.list_connectors(address.client)}
        old = before.get(address.connector)
        siblings = [sibling for sibling in before.values() if sibling is not old]
        with_sales = find_trackers_with_sales(store, before.values())
        base = old or _make_connector(address, changes, siblings, with_sales)
        wanted = retire_old_secret(base, _apply_changes(base, changes), datetime.now(UTC))
        *siblings, connector = roles.assign_default_roles([*siblings, wanted], with_sales)
        moved = [sibling for sibling in siblings if sibling != before[sibling.name]]
        unsaved = moved if connector == old else [*moved, connector]
        # Whichever stops counting is saved first, so that a crash in between counts nothing twice.
        for changed in sorted(unsaved, key=lambda changed: changed.role is Role.REVENUE):
            store.accounts.save_connector(_keep_past_role(store, before.get(changed.name), changed))

    warnings = [
        f"{sibling.name} has no stated role, and is now {sibling.role}. To choose, give it a role." for sibling in moved
    ]
    if old is None or old.role != connector.role:
        warnings += roles.warn_of_double_counting(connector, siblings)
    if old:
        warnings += _follow_up_change(store, old, connector)
    return connector, warnings


def _keep_past_role(store: Store, old: Connector | None, new: Connector) -> Connector:
    """Record the role that a change replaces, so that a report can be rebuilt as it was at an earlier time."""
    if old is None or old.role == new.role:
        return new
    return replace(new, past_roles=(*old.past_roles, (store.db.read_clock(), old.role)))


def _refuse_during_deletion(store: Store, address: ConnectorAddress) -> None:
    """Refuse a name whose data is still being deleted. A new owner would see that data, and lose its own."""
    for job in store.jobs.list_unfinished_removals():
        if isinstance(job.task, DeleteTask) and job.task.covers(address):
            raise Conflict(f"{address.connector or address.client} is being deleted. Try again when that has ended.")


def _follow_up_change(store: Store, old: Connector, new: Connector) -> list[str]:
    """Queue a replay for the options that it can apply, and warn of the changes that it cannot."""
    changed_options = {name for name in old.options | new.options if old.options.get(name) != new.options.get(name)}
    classifier_options = SalesOptions.model_fields.keys()
    postprocess_options = VENDORS[new.vendor].postprocess_options - classifier_options
    replayable = postprocess_options | classifier_options
    if changed_options & replayable:
        task = ReplayTask(full=True, restates=bool(changed_options & postprocess_options))
        store.jobs.save(Job(address=new.address, task=task))
    changed = []
    if old.timezone != new.timezone:
        changed.append("timezone")
    if changed_options - replayable:
        changed.append("options")
    warnings = _warn_of_outdated_rows(store, new, changed)
    if new.secrets.retired and new.secrets.retired != old.secrets.retired:
        warnings.append(
            f"{new.name} accepts its old webhook secret for 24 more hours. "
            "If that one has leaked, set the secret to null, and then to the new one again."
        )
    return warnings


def find_trackers_with_sales(store: Store, connectors: Iterable[Connector]) -> set[str]:
    """Find the names of the trackers that have sales. A webhook that is stored and not yet read counts as one."""
    trackers = [connector for connector in connectors if VENDORS[connector.vendor].is_tracker]
    return {
        tracker.name
        for tracker in trackers
        if store.inbox.list_pending(tracker.address, 1) or store.sales(tracker.address).has_rows()
    }


def _check_attribution_connector(store: Store, client: Client) -> None:
    candidates = [
        connector.name
        for connector in store.accounts.list_connectors(client.name)
        if connector.role or get_attribution_model(connector)
    ]
    if client.attribution_connector not in candidates:
        raise Invalid(
            "attribution_connector must name a connector of this client that has sales or attribution: "
            f"{', '.join(candidates) or 'it has none yet, so make the connector first'}."
        )


def _make_connector(
    address: ConnectorAddress, changes: Mapping[str, Any], siblings: list[Connector], with_sales: set[str]
) -> Connector:
    vendor = changes.get("vendor", "")
    if vendor not in VENDORS:
        raise Invalid(f"A new connector needs a vendor, one of: {', '.join(VENDORS)}.")
    if "role" not in changes:
        roles.require_no_other_cart(vendor, siblings, with_sales)
    connector = Connector(
        client=address.client,
        name=address.connector,
        created_at=datetime.now(UTC),
        vendor=vendor,
        role=Role.REVENUE,
        role_is_stated=not VENDORS[vendor].is_tracker,
    )
    return connector if VENDORS[vendor].has_orders else replace(connector, pull_every=METRICS_PULL_MINUTES)


def _apply_changes(connector: Connector, changes: Mapping[str, Any]) -> Connector:
    plain = dict(changes)
    if plain.pop("vendor", connector.vendor) != connector.vendor:
        raise Conflict(f"This connector's rows are from {connector.vendor}. Make a new connector for another vendor.")
    vendor = VENDORS[connector.vendor]
    plain["role_is_stated"] = connector.role_is_stated or "role" in plain
    if not vendor.has_orders:
        plain["role"] = None

    secrets = replace(
        connector.secrets,
        webhook_secret=plain.pop("webhook_secret", connector.secrets.webhook_secret),
        credentials=_patch(connector.secrets.credentials, plain.pop("credentials", {})),
    )
    if secrets.credentials.keys() - vendor.credentials:
        known = ", ".join(sorted(vendor.credentials)) or "none"
        raise Invalid(f"The credentials that a {connector.vendor} connector takes are: {known}.")
    vendor.check_secrets(secrets)

    options = _patch(connector.options, plain.pop("options", {}))
    try:
        vendor.options.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        known = ", ".join(vendor.options.model_fields) or "none"
        raise Invalid(f"options.{first['loc'][0]}: {first['msg']}. This vendor's options are: {known}.") from None
    return replace(connector, **plain, options=options, secrets=secrets)


def _patch(old: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """Apply a patch to a dictionary. A null removes its key."""
    return {key: value for key, value in {**old, **patch}.items() if value is not None}


def _warn_of_outdated_rows(store: Store, connector: Connector, changed: list[str]) -> list[str]:
    if not changed or not store.sales(connector.address).has_rows():
        return []
    return [
        f"The rows that {connector.name} already holds were read under the old {' and '.join(changed)}. "
        "To read them under the new, pull their days with `salesledger pull --from`, or send them again."
    ]
