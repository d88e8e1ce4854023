"""Where an uploaded file goes. Its client and its connector are made at the import, if they are new."""

from datetime import UTC, datetime
from typing import IO, NamedTuple

from pydantic import Field

from app.connectors import VENDORS
from app.errors import Invalid
from app.files.columns import parse_map
from app.ledger.accounts import Address, Client, Connector, Role
from app.pipeline.accounts import put_client, put_connector
from app.pipeline.layouts import GENERIC, layout_of, table_of
from app.pipeline.roles import require_no_other_cart
from app.pipeline.uploads import Wishes
from app.reports.fields import Currency
from app.routers.imports import ImportQuery
from app.routers.shapes import NAME, Zone
from app.store.store import Store


class UploadQuery(ImportQuery):
    client: str = Field(pattern=NAME)
    client_timezone: Zone = "UTC"
    client_currency: Currency = "USD"
    into: str | None = None
    """A connector, or the vendor of a new one. Without it, the file's columns choose."""
    role: Role | None = None

    @property
    def wishes(self) -> Wishes:
        return Wishes(**self.model_dump(include=set(Wishes._fields)))


class Destination(NamedTuple):
    client: Client
    is_new_client: bool
    vendor: str
    stored: Connector | None
    siblings: list[Connector]

    @property
    def name(self) -> str:
        return self.stored.name if self.stored else self.vendor

    @property
    def needs_role(self) -> bool:
        try:
            require_no_other_cart(self.vendor, self.siblings)
        except Invalid:
            return self.stored is None
        return False


def destination_of(store: Store, query: UploadQuery, file: IO[bytes], limit: int) -> Destination:
    """Stores nothing, and refuses a file whose header the destination could not read."""
    known = next(iter(store.accounts.clients(query.client)), None)
    client = known or Client(
        name=query.client, created_at=datetime.now(UTC), timezone=query.client_timezone, currency=query.client_currency
    )
    siblings, chosen = store.accounts.connectors(client.name), parse_map(query.map)
    stored = next((one for one in siblings if one.name == query.into), None)
    with table_of(file, chosen, limit) as table:
        vendor = layout_of(table, stored.vendor if stored else query.into, chosen, legacy=query.legacy).vendor
    file.seek(0)
    if not query.into:
        # A second connector of one vendor would count the same orders again.
        able = [one for one in siblings if one.vendor == vendor]
        if len(able) > 1:
            names = " and ".join(one.name for one in able)
            raise Invalid(f"{names} could each take this file. Choose one under “Into”.")
        stored = next(iter(able), None)
    return Destination(client, known is None, vendor, stored, siblings)


def made(store: Store, where: Destination, role: Role | None) -> Connector:
    if where.stored:
        return where.stored
    client = where.client
    if where.is_new_client:
        put_client(store, client.name, {"timezone": client.timezone, "currency": client.currency})
    stated = {"role": role} if role else {}
    return put_connector(store, Address(client.name, where.name), {"vendor": where.vendor, **stated})[0]


def new_vendors(connectors: list[Connector]) -> list[str]:
    """Those that take files. A new connector is named after its vendor, so that name must be free."""
    taken = {one.name for one in connectors}
    return [name for name, vendor in VENDORS.items() if (vendor.files or name == GENERIC) and name not in taken]
