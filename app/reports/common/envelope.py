"""The fields with which a report says what it covers."""

from datetime import date
from typing import Any

from pydantic import BaseModel, Field

from app.reports.common.scope import Scope


class Dated(BaseModel):
    """A report on one client, over a range of days."""

    client: str
    start: date | None = Field(serialization_alias="from")
    end: date | None = Field(serialization_alias="to")


class Scoped(Dated):
    """A report on the ledger's rows."""

    timezone: str
    currency: str
    connectors: list[str]


def build_dated_fields(scope: Scope) -> dict[str, Any]:
    return {"client": scope.client.name, "start": scope.start, "end": scope.end}


def build_scoped_fields(scope: Scope) -> dict[str, Any]:
    return build_dated_fields(scope) | {
        "timezone": scope.client.timezone,
        "currency": scope.currency,
        "connectors": scope.connectors,
    }
