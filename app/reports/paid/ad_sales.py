"""The sales behind an ad, as a tracker saw them. They are evidence: no report adds them up by ad."""

from typing import Literal

from pydantic import Field

from app.connectors import get_attribution_model
from app.errors import Invalid
from app.ledger.accounts import Client
from app.reports.common.scope import Dates, Scope, build_scope
from app.store.store import Store


class AdSalesQuery(Dates):
    ad: str = Field(min_length=1, max_length=255, description="The ad's id.")
    touch: Literal["last", "first"] = Field("last", description="Which of the buyer's clicks was on this ad.")


def build_tracker_scope(store: Store, client: Client, dates: Dates) -> Scope:
    """Build a scope over the connectors, of any role, that know each sale's first and last ad."""
    names = [
        connector.name
        for connector in store.accounts.list_connectors(client.name)
        if connector.role and get_attribution_model(connector)
    ]
    if not names:
        raise Invalid("Only HYROS says which sales followed an ad. Add a hyros connector, and pull it.")
    return build_scope(store, client, dates).with_connectors(names)
