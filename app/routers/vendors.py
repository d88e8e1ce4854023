"""The vendors, as each describes itself."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.connectors import VENDORS
from app.routers.common.paging import Page
from app.routers.common.schemas import NO_QUERY

router = APIRouter(prefix="/v1/vendors", tags=["Connectors"], dependencies=NO_QUERY)


class VendorReply(BaseModel):
    name: str
    kind: Literal["cart", "tracker", "metrics"] = Field(description="A vendor of metrics alone has no sales.")
    feeds: list[Literal["webhook", "pull", "import"]]
    steps: list[str] = Field(description="What to do at the vendor, in order.")
    credentials: list[str] = Field(description="The names of those that it takes. Each is text.")
    required_credentials: str | None = Field(description="Which of them a pull needs, in words.")
    options: dict[str, Any] = Field(description="The JSON Schema of a connector's `options`.")
    timezone: str | None = Field(description="Of its times without an offset, unless a connector sets another.")
    subscribes: bool = Field(description="Whether its webhooks can be registered through its API.")


@router.get("")
def list_vendors() -> Page[VendorReply]:
    return Page(items=list(map(describe_vendor, VENDORS)))


def describe_vendor(name: str) -> VendorReply:
    vendor = VENDORS[name]
    pulls = vendor.pull_spec
    feeds = {"webhook": vendor.takes_webhooks, "pull": pulls, "import": vendor.files or name == "generic"}
    return VendorReply.model_validate(
        {
            "name": name,
            "kind": "tracker" if vendor.is_tracker else "cart" if vendor.has_orders else "metrics",
            "feeds": [feed for feed, has in feeds.items() if has],
            "steps": vendor.steps,
            "credentials": sorted(vendor.credentials),
            "required_credentials": pulls and pulls.required_credentials,
            "options": vendor.options.model_json_schema(),
            "timezone": vendor.usual_zone,
            "subscribes": bool(pulls and pulls.subscribe),
        }
    )
