"""A Stripe connector's options. A funnel builder says what it sold, and where, only in a charge's metadata."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from app.connectors.base.contract import SalesOptions

MappedField = Literal[
    "funnel", "affiliate", "product", "utm_source", "utm_medium", "utm_campaign", "utm_content", "utm_term"
]


class StripeOptions(SalesOptions):
    metadata: dict[MappedField, str] = Field({})
    """The metadata key of each field. One that is not listed is read from the key of its own name."""
    rebill_metadata: dict[str, str] = Field({})
    """A charge is a rebill if any of these keys has that value, in any letter case. `*` is any value."""

    def get_value(self, field: MappedField, metadata: Mapping[str, str]) -> str | None:
        return metadata.get(self.metadata.get(field, field))

    def marks_rebill(self, metadata: Mapping[str, str]) -> bool:
        return any(
            metadata.get(key) and wanted.casefold() in ("*", metadata[key].casefold())
            for key, wanted in self.rebill_metadata.items()
        )


def get_origin(credentials: Mapping[str, str]) -> str | None:
    return "https://api.stripe.com" if credentials.get("api_key") else None
