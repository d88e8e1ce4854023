"""Shapes that several resources share."""

import re
from typing import Annotated, Any, get_origin
from zoneinfo import available_timezones

from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.errors import Invalid

NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
ZONES = available_timezones() - {"localtime", "Factory"}


def check_name(name: str) -> str:
    """Check the name of a new client or connector."""
    if not re.fullmatch(NAME, name):
        raise Invalid("A name is 1 to 64 letters, digits, dots, dashes and underscores, such as acme-us.")
    return name


def _validate_zone(name: str) -> str:
    if name not in ZONES:
        raise ValueError("The time zone is unknown. Use an IANA name, such as America/New_York")
    return name


Zone = Annotated[str, AfterValidator(_validate_zone)]
Secret = Annotated[str, Field(min_length=1, max_length=4_096)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _drop_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class PartialUpdate(Strict):
    # A generated client sends each default that a schema declares, which would undo the stored settings.
    model_config = ConfigDict(json_schema_extra=_drop_defaults)


async def _refuse_query(request: Request) -> None:
    if request.query_params:
        raise Invalid(f"The query parameter {next(iter(request.query_params))!r} is unknown. This route takes none.")


NO_QUERY = [Depends(_refuse_query)]


async def refuse_repeats(request: Request) -> None:
    """Refuse a second value for a query parameter that takes one. FastAPI would silently use the last."""
    given = request.query_params
    repeated = {name for name in given if len(given.getlist(name)) > 1}
    if not repeated:
        return
    for parameter in request.scope["route"].dependant.query_params:
        for name, field in parameter.field_info.annotation.model_fields.items():
            public_name = field.alias or name
            if public_name in repeated and get_origin(field.annotation) is not list:
                raise Invalid(f"The query parameter {public_name!r} takes one value. Give it only once.")
