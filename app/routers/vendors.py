"""The vendors, as each describes itself."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.connectors import VENDORS
from app.connectors.base.contract import Vendor
from app.grouping import group_by_key
from app.pipeline.imports.detect_layout import GENERIC
from app.routers.common.paging import Page
from app.routers.common.schemas import NO_QUERY

router = APIRouter(prefix="/v1/vendors", tags=["Connectors"], dependencies=NO_QUERY)


class VendorReply(BaseModel):
    name: str
    title: str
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
    feeds = {"webhook": vendor.takes_webhooks, "pull": pulls, "import": vendor.files or name == GENERIC}
    return VendorReply.model_validate(
        {
            "name": name,
            "title": vendor.title,
            "kind": _get_kind(vendor),
            "feeds": [feed for feed, is_offered in feeds.items() if is_offered],
            "steps": vendor.steps,
            "credentials": sorted(vendor.credentials),
            "required_credentials": pulls and pulls.required_credentials,
            "options": vendor.options.model_json_schema(),
            "timezone": vendor.usual_zone,
            "subscribes": bool(pulls and pulls.subscribe),
        }
    )


def _get_kind(vendor: Vendor) -> str:
    if vendor.is_tracker:
        return "tracker"
    return "cart" if vendor.has_orders else "metrics"


def build_credentials_schema() -> dict[str, Any]:
    fields = {name: {key: {"type": "string"} for key in vendor.credentials} for name, vendor in VENDORS.items()}
    return _merge_fields("Credentials", fields)


def build_options_schema() -> dict[str, Any]:
    fields = {name: vendor.options.model_json_schema()["properties"] for name, vendor in VENDORS.items()}
    return _merge_fields("ConnectorOptions", fields)


def _merge_fields(title: str, by_vendor: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Build one schema with every vendor's fields. It has no defaults, which a generated client would send."""
    uses = group_by_key((field, vendor) for vendor, fields in by_vendor.items() for field in fields)
    properties = {}
    for field, vendors in sorted(uses.items()):
        schemas = [by_vendor[vendor][field] for vendor in vendors]
        kinds = [kind for schema in schemas for kind in schema.get("anyOf", [schema])]
        bare = [{key: value for key, value in kind.items() if key not in ("title", "default")} for kind in kinds]
        distinct = {repr(kind): kind for kind in [*bare, {"type": "null"}]}
        properties[field] = {"anyOf": list(distinct.values()), "description": f"For {', '.join(vendors)}."}
    return {"title": title, "type": "object", "properties": properties}
