"""Shapes that several resources share."""

import base64
from typing import Annotated, Any, Generic, TypeVar
from zoneinfo import available_timezones

import msgspec
from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.errors import Invalid

T = TypeVar("T")

NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
_ZONES = available_timezones() - {"localtime", "Factory"}


def _zone(name: str) -> str:
    if name not in _ZONES:
        raise ValueError("The time zone is unknown. Use an IANA name, such as America/New_York")
    return name


Zone = Annotated[str, AfterValidator(_zone)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _drop_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class PartialUpdate(Strict):
    # A generated client sends each default that a schema declares, which would undo the stored settings.
    model_config = ConfigDict(json_schema_extra=_drop_defaults)


class Paging(Strict):
    cursor: str | None = Field(None, max_length=8_192, description="The `next_cursor` of the page before.")
    limit: int = Field(100, ge=1, le=10_000)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


def to_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(position)).decode()


def from_cursor(cursor: str, shape: Any) -> Any:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=shape)
    except (ValueError, msgspec.DecodeError):
        raise Invalid("The cursor is not one of this list's. Use next_cursor as it was given.") from None


async def _no_query(request: Request) -> None:
    if request.query_params:
        raise Invalid(f"The query parameter {next(iter(request.query_params))!r} is unknown. This route takes none.")


NO_QUERY = [Depends(_no_query)]
