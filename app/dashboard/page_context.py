"""From a page's address to what it shows: the period, the scope, and links that keep both."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, TypeVar, get_origin

from fastapi import Request
from pydantic import BaseModel, ValidationError

from app.dashboard import formatting, periods
from app.dashboard.links import Links, address
from app.dashboard.periods import Period
from app.dashboard.sessions import Visitor
from app.errors import Invalid
from app.ledger.accounts import Client, Connector
from app.reports.common.breakdowns import Day, Extent, daily, extent
from app.reports.common.scope import Dates, DatesAndCurrency, Filters, Scope, scope_of
from app.reports.health.report import ClientHealth, health_of
from app.store.store import Store

Query = TypeVar("Query", bound=BaseModel)

_FIELDS = {"from": "The start date", "to": "The end date"}
_OF_THE_BAR = {"from", "to", "period", "connector", "currency", "since", "cursor", "csv"}


class PageDates(Dates):
    period: Literal["all"] | None = None
    csv: str | None = None
    """The table to download in place of the page."""

    @property
    def chosen(self) -> Period | None:
        return Period(self.start, self.end) if self.start or self.end or self.period else None


class PageFilters(Filters, PageDates):
    pass


def asked(request: Request, shape: type[Query]) -> Query:
    """A form sends its blank fields too. They ask for nothing, except that a blank product means none."""
    given = request.query_params
    lists = {name for name, field in shape.model_fields.items() if get_origin(field.annotation) is list}
    named = [name for name in given if given[name] or (name == "product" and name in shape.model_fields)]
    try:
        return shape.model_validate({name: given.getlist(name) if name in lists else given[name] for name in named})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        why = first["msg"].removeprefix("Value error, ").rstrip(".")
        if first["type"] == "extra_forbidden":
            raise Invalid(f"This page has no filter called “{name}”.") from None
        if name == "client":
            raise Invalid("A client's name has up to 64 letters, digits, dots and dashes, and no spaces.") from None
        if name in _FIELDS:
            raise Invalid(f"{_FIELDS[name]} is not a date. Write it like 2026-03-31.") from None
        raise Invalid(f"“{formatting.label(name)}” cannot be used as it is. {why}.") from None


@dataclass(frozen=True)
class Bar:
    """The filters above a page."""

    request: Request
    period: Period
    today: date
    links: Links
    is_moved_back: bool
    """The period was not asked for, and ends at the last sale rather than today."""

    @property
    def presets(self) -> list[tuple[str, str, bool]]:
        return [
            (name, self.here(**period.query), period == self.period)
            for name, period in periods.presets(self.today).items()
        ]

    @property
    def others(self) -> list[tuple[str, str]]:
        """The page's own parameters, which applying the bar keeps."""
        return [
            (name, value)
            for name, value in self.request.query_params.multi_items()
            if name not in _OF_THE_BAR and (value or name == "product")
        ]

    def here(self, **changes: object) -> str:
        given = self.request.query_params
        kept = {name: given.getlist(name) for name in given if name != "cursor"}
        return address(self.request.url.path, kept | self.period.query | changes)

    def check(self) -> None:
        start, end = self.period
        if start and end and start > end:
            raise Invalid(
                f"The start date, {formatting.day(start)}, is after the end date, {formatting.day(end)}. Swap them."
            )


@dataclass(frozen=True)
class View(Bar):
    store: Store
    scope: Scope
    extent: Extent
    """Of the period that was asked for, if that has any sales. Otherwise, of all time."""
    days: list[Day]
    """What `extent` is read from."""
    health: ClientHealth
    connectors: list[Connector]
    """Those that the page can be narrowed to."""

    @property
    def currencies(self) -> list[str]:
        return sorted({self.scope.client.currency, self.scope.currency, *self.extent.currencies})

    def file_name(self, table: str) -> str:
        return "-".join(map(str, filter(None, [self.scope.client.name, table, *self.period])))


def today_of(client: Client) -> date:
    return datetime.now(client.zone).date()


def during(scope: Scope, period: Period) -> Scope:
    return Scope(scope.client, scope.connectors, scope.currency, *period, scope.aliases, scope.is_patched)


def view_of(request: Request, visitor: Visitor, client: Client, query: PageDates, measures: Sequence[str] = ()) -> View:
    """`measures` are read by day in the pass that finds the extent, which spares a page another."""
    store = visitor.service.store
    today = today_of(client)
    whole = scope_of(store, client, query.model_copy(update={"start": None, "end": None}))
    days = daily(store.db, during(whole, query.chosen or Period()), measures)
    if query.chosen and not days:
        days = daily(store.db, whole, measures)
    held = extent(days)
    period = query.chosen or periods.usual(today, held.last, has_sales=bool(held.currencies))
    filters = query.model_dump(include={"connector", "currency"} if isinstance(query, DatesAndCurrency) else set())
    request.state.view = view = View(
        request=request,
        period=period,
        today=today,
        links=Links(client.name, period.query | filters, whole.currency),
        is_moved_back=query.chosen is None and period.end not in (None, today),
        store=store,
        scope=during(whole, period),
        extent=held,
        days=days,
        health=health_of(store, [client])[client.name],
        connectors=[one for one in store.accounts.list_connectors(client.name) if one.role and "connector" in filters],
    )
    view.check()
    return view
