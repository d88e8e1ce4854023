"""Where a file goes. Its client and its connector are made at the import, if they are new."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from app.accounts.changes import put_client, put_connector
from app.accounts.roles import require_no_other_cart
from app.errors import Conflict, Invalid
from app.ledger.accounts import Client, Connector, Role
from app.messages import Option
from app.pipeline.imports.detect_layout import GENERIC
from app.store.store import Store


class RequestedDestination(NamedTuple):
    """What the user said about where a file should go."""

    client: str
    connector: str | None = None
    vendor: str | None = None
    role: Role | None = None
    client_currency: str | None = None
    client_timezone: str | None = None


class Destination(NamedTuple):
    client: Client
    connector: Connector
    is_new_client: bool = False
    is_new_connector: bool = False
    siblings: Sequence[Connector] = ()
    role: Role | None = None
    """The role that the user stated."""
    trackers_with_sales: Collection[str] = ()

    @property
    def needs_role(self) -> bool:
        try:
            require_no_other_cart(self.connector.vendor, self.siblings, self.trackers_with_sales)
        except Invalid:
            return self.is_new_connector
        return False


def get_named_connector(target: RequestedDestination, connectors: Sequence[Connector]) -> Connector | None:
    """Get the stored connector that the target names, and check that it is as the target describes it."""
    named = next((connector for connector in connectors if connector.name == target.connector), None)
    if named and target.vendor not in (None, named.vendor):
        raise Conflict(f"This connector's rows are from {named.vendor}. Name a new connector for another vendor.")
    return named


def choose_connector(target: RequestedDestination, vendor: str, connectors: Sequence[Connector]) -> Connector | None:
    """Choose the stored connector that takes a file of this vendor, or None if it needs a new one."""
    if target.connector:
        return get_named_connector(target, connectors)
    able = [connector for connector in connectors if connector.vendor == vendor]
    namesake = next((connector for connector in able if connector.name == vendor), None)
    if namesake or (target.role and vendor == GENERIC):
        # Generic files may come from any cart, so a stated role asks for a connector of their own.
        return namesake
    # A second connector of one vendor would count the same orders again.
    able = [connector for connector in able if target.role in (None, connector.role)]
    if len(able) > 1:
        names = " and ".join(connector.name for connector in able)
        raise Invalid(f"{names} could each take this file. Choose one with ", Option("connector"), ".")
    return next(iter(able), None)


def draft_client(target: RequestedDestination, file_currency: str | None) -> Client:
    currency = target.client_currency or file_currency or "USD"
    zone = target.client_timezone or "UTC"
    return Client(name=target.client, created_at=datetime.now(UTC), currency=currency, timezone=zone)


def draft_connector(target: RequestedDestination, vendor: str, connectors: Sequence[Connector]) -> Connector:
    name = target.connector or vendor
    if any(connector.name == name for connector in connectors):
        raise Conflict(f"The connector {name} is another vendor's. Name a new one with ", Option("connector"), ".")
    role = target.role or Role.REVENUE
    return Connector(client=target.client, name=name, created_at=datetime.now(UTC), vendor=vendor, role=role)


def require_role(destination: Destination) -> None:
    """Raise if the stated role is not the stored connector's."""
    connector = destination.connector
    if not destination.is_new_connector and destination.role and connector.role not in (None, destination.role):
        raise Invalid(
            f"The role of {connector.name} is {connector.role}. Leave out ",
            Option("role"),
            ", or name a new ",
            Option("connector"),
            ".",
        )


def create_destination(store: Store, destination: Destination) -> list[str]:
    """Store the client and the connector if they are new, and return what that has left out of date."""
    client = destination.client
    connector = destination.connector
    if destination.is_new_client:
        put_client(store, client.name, {"timezone": client.timezone, "currency": client.currency})
    if not (destination.is_new_connector or destination.role):
        return []
    stated = {"role": destination.role} if destination.role else {}
    _, warnings = put_connector(store, connector.address, {"vendor": connector.vendor, **stated})
    return warnings
