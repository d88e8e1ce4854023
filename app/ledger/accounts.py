"""Clients and their connectors."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

ROTATION_GRACE = timedelta(days=1)
"""How long a webhook secret is still accepted after another has replaced it."""

DISPUTE_THRESHOLD = 0.01
"""The card networks' programmes start at 1.5%, and processors act before that."""
METRICS_PULL_MINUTES = 360
"""The default interval between pulls of daily metrics. They cost many requests, so it is longer than for sales."""


class Role(StrEnum):
    REVENUE = "revenue"
    EVIDENCE = "evidence"


class Destination(Struct, frozen=True):
    """Where notifications go."""

    service: str
    """Such as Slack."""
    url: str

    def __repr__(self) -> str:
        return "Destination(...)"


class Client(Struct, frozen=True, kw_only=True):
    """A brand."""

    name: str
    created_at: datetime
    timezone: str = "UTC"
    currency: str = "USD"
    attribution_connector: str | None = None
    dispute_threshold: float = DISPUTE_THRESHOLD
    display_name: str | None = None
    notify: tuple[Destination, ...] = ()
    weekly_summary: bool = False
    past_timezones: tuple[tuple[datetime, str], ...] = ()
    """Each zone that it had before, with when that ended, oldest first."""

    @property
    def title(self) -> str:
        return self.display_name or self.name

    def get_timezone_at(self, moment: datetime) -> str:
        return next((zone for ended_at, zone in self.past_timezones if moment < ended_at), self.timezone)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class RetiredSecret(Struct, frozen=True):
    """A webhook secret that another has replaced."""

    secret: str
    retired_at: datetime

    @property
    def accepted_until(self) -> datetime:
        return self.retired_at + ROTATION_GRACE

    def __repr__(self) -> str:
        return "RetiredSecret(...)"


class Secrets(Struct, frozen=True, kw_only=True):
    webhook_secret: str | None = None
    credentials: dict[str, str] = {}
    retired: tuple[RetiredSecret, ...] = ()

    def list_still_accepted(self, now: datetime) -> list[RetiredSecret]:
        return [retired for retired in self.retired if now < retired.accepted_until]

    def __repr__(self) -> str:
        return "Secrets(...)"


class Connector(Struct, frozen=True, kw_only=True):
    """One account at one vendor."""

    client: str
    name: str
    created_at: datetime
    vendor: str
    role: Role | None
    """None for a vendor without orders."""
    role_is_stated: bool = True
    """False for a tracker whose role follows from the client's other connectors."""
    timezone: str | None = None
    base_url: str | None = None
    pull_every: int = 15
    paused: bool = False
    """Its scheduled pulls do not run. Webhooks are still taken, since a vendor would not send them again."""
    options: dict[str, Any] = {}
    secrets: Secrets = Secrets()
    secret_changed_at: datetime | None = None
    """When the secret that signs its webhooks was last set, replaced or removed."""
    past_roles: tuple[tuple[datetime, Role | None], ...] = ()
    """Each role that it had before, with when that ended, oldest first."""

    def get_role_at(self, moment: datetime) -> Role | None:
        return next((role for ended_at, role in self.past_roles if moment < ended_at), self.role)

    @property
    def address(self) -> "ConnectorAddress":
        return ConnectorAddress(self.client, self.name)


class ConnectorAddress(Struct, frozen=True, order=True, array_like=True):
    """The names of a client and of one of its connectors."""

    client: str
    connector: str

    def __str__(self) -> str:
        return f"{self.client}/{self.connector}"


def get_client_address(client: str) -> ConnectorAddress:
    """Get the address of work on a client as a whole. No connector has an empty name."""
    return ConnectorAddress(client, "")


INSTALLATION = get_client_address("")
"""The address of work that outlives its client."""
