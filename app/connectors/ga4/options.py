"""What a GA4 connector can be told about its property."""

from typing import Annotated

from pydantic import Field, StrictBool, StringConstraints

from app.connectors.base.contract import SalesOptions

USER_COLUMNS = ("user_id", "user_pseudo_id")

IdField = Annotated[str, StringConstraints(pattern=r"^((event_params|user_properties)\.)?\w{1,40}$")]


class Ga4Options(SalesOptions):
    dedupe: StrictBool = False
    """Whether the list of orders leaves out repeated purchases. Reports always do."""

    uid: list[IdField] = Field(["user_pseudo_id"], min_length=1, max_length=10)
    """The first of these that an event has names its customer. A bare name that is no column is an event parameter."""

    @property
    def id_fields(self) -> list[str]:
        return [name if name in USER_COLUMNS or "." in name else f"event_params.{name}" for name in self.uid]
