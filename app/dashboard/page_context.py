"""From a page's address to what it shows: the period, the scope, and links that keep both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Literal, TypeVar, get_origin
from zoneinfo import ZoneInfo

from fastapi import Request
from pydantic import BaseModel, ValidationError

from app.dashboard import formatting, periods
from app.dashboard.links import Links, build_url
from app.dashboard.periods import Period
from app.dashboard.sessions import User
from app.errors import Invalid, describe_validation_error
from app.grouping import group_by_key
from app.ledger.accounts import Client, Connector
from app.reports.breakdowns import DayTotal, SalesExtent, find_extent, sum_by_day
from app.reports.common.scope import Dates, DatesAndCurrency, Filters, Scope, build_scope
from app.reports.health.report import ClientHealth, read_health
from app.reports.transactions.filters import TEXT_FILTERS
from app.routers.common.downloads import name_file
from app.store.store import Store

QueryT = TypeVar("QueryT", bound=BaseModel)
DatesT = TypeVar("DatesT", bound="PageDates")

_BLANK_MEANS_NONE = {"product", *TEXT_FILTERS}
_DATE_LABELS = {"from": "The start date", "to": "The end date"}
_FILTER_BAR_PARAMETERS = {"from", "to", "period", "connector", "currency", "since", "cursor", "csv", "preset"}


class PageDates(Dates):
    period: Literal["all"] | None = None
    csv: str | None = None
    """The table to download in place of the page."""

    @property
    def chosen(self) -> Period | None:
        return Period(self.start, self.end) if self.start or self.end or self.period else None

    @property
    def period_query(self) -> dict[str, Any]:
        """The parameters with which a link keeps the chosen period, if there is one."""
        return self.chosen.query if self.chosen else {}


class PageFilters(Filters, PageDates):
    pass


def parse_query(request: Request, shape: type[QueryT]) -> QueryT:
    """Parse the URL's query.

    A form sends its blank fields too: they are ignored, except where blank asks for rows without a value.
    """
    given = request.query_params
    lists = {name for name, field in shape.model_fields.items() if get_origin(field.annotation) is list}
    kept = group_by_key(
        (name, value)
        for name, value in given.multi_items()
        if (value or (name in _BLANK_MEANS_NONE and name in shape.model_fields))
        and not _is_tracking_parameter(name, shape)
    )
    try:
        return shape.model_validate({name: values if name in lists else values[-1] for name, values in kept.items()})
    except ValidationError as error:
        raise Invalid(_describe_invalid(error.errors()[0])) from None


def _describe_invalid(error: Mapping[str, Any]) -> str:
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        return f"This page has no filter called “{name}”."
    if name == "client":
        return "A client's name has up to 64 letters, digits, dots, dashes and underscores, and no spaces."
    if name in _DATE_LABELS:
        return f"{_DATE_LABELS[name]} is not a date. Write it like 2026-03-31."
    return f"“{formatting.get_label(name)}” cannot be used as it is. {describe_validation_error(error)}."


def _is_tracking_parameter(name: str, shape: type[BaseModel]) -> bool:
    """Tell whether a parameter is one that chat and mail services add to the links that pass through them."""
    return name not in shape.model_fields and (name.startswith(("utm_", "mc_", "_hs")) or name.endswith("clid"))


@dataclass(frozen=True)
class FilterBar:
    """The filters above a page."""

    request: Request
    period: Period
    today: date
    links: Links
    is_moved_back: bool
    """Whether the period is the default one, and ends at the last sale instead of today."""

    @property
    def presets(self) -> list[tuple[str, str, bool]]:
        return [
            (name, self.here(**period.query), period == self.period)
            for name, period in periods.list_presets(self.today).items()
        ]

    @property
    def others(self) -> list[tuple[str, str]]:
        """The page's own parameters, which applying the bar keeps."""
        return [
            (name, value)
            for name, value in self.request.query_params.multi_items()
            if name not in _FILTER_BAR_PARAMETERS and (value or name in _BLANK_MEANS_NONE)
        ]

    def here(self, **changes: object) -> str:
        """Build the URL of this page, with some parameters changed."""
        given = self.request.query_params
        kept = {name: given.getlist(name) for name in given if name != "cursor"}
        return build_url(self.request.url.path, kept | self.period.query | changes)

    def check_period(self) -> None:
        start, end = self.period
        if start and end and start > end:
            first, last = map(formatting.format_day, (start, end))
            raise Invalid(f"The start date, {first}, is after the end date, {last}. Swap them.")


@dataclass(frozen=True)
class PageContext(FilterBar):
    """What every page about one client starts from."""

    store: Store
    scope: Scope
    extent: SalesExtent
    """The extent of the period that was asked for, if that has any sales, or else of all time."""
    days: list[DayTotal]
    """The daily totals from which `extent` was found."""
    health: ClientHealth
    connectors: list[Connector]
    """The connectors that the page can be narrowed to."""

    @property
    def currencies(self) -> list[str]:
        return sorted({self.scope.client.currency, self.scope.currency, *self.extent.currencies})

    @property
    def zone(self) -> ZoneInfo:
        return self.scope.client.zone

    def name_download(self, table: str) -> str:
        """Name a download by its client, its page, its table and its days."""
        page = self.request.url.path.removeprefix(f"/clients/{self.scope.client.name}").strip("/") or "overview"
        if page == "rows":
            page = "transactions"
        content = page if page == table else f"{page}-{table}"
        return name_file(f"{self.scope.client.name}-{content}", *self.period)


def default_to_all_time(query: DatesT) -> DatesT:
    return query if query.chosen else query.model_copy(update={"period": "all"})


def get_today(client: Client) -> date:
    return datetime.now(client.zone).date()


def limit_to_period(scope: Scope, period: Period) -> Scope:
    return replace(scope, start=period.start, end=period.end)


def build_context(
    request: Request, user: User, client: Client, query: PageDates, measures: Sequence[str] = ()
) -> PageContext:
    """Build a page's context. `measures` are summed by day in the query that finds the extent, which saves a query."""
    store = user.service.store
    today = get_today(client)
    all_time = build_scope(store, client, query.model_copy(update={"start": None, "end": None}))
    days = sum_by_day(store.db, limit_to_period(all_time, query.chosen or Period()), measures)
    if query.chosen and not days:
        days = sum_by_day(store.db, all_time, measures)
    extent = find_extent(days)
    period = query.chosen or periods.choose_default(today, extent.last, has_sales=bool(extent.currencies))
    filters = query.model_dump(include={"connector", "currency"} if isinstance(query, DatesAndCurrency) else set())
    context = PageContext(
        request=request,
        period=period,
        today=today,
        links=Links(client.name, period.query | filters, all_time.currency),
        is_moved_back=query.chosen is None and period.end not in (None, today),
        store=store,
        scope=limit_to_period(all_time, period),
        extent=extent,
        days=days,
        health=read_health(store, client),
        connectors=[
            connector
            for connector in store.accounts.list_connectors(client.name)
            if connector.role and "connector" in filters
        ],
    )
    # An error page shows the filters too, so the context is kept before it is checked.
    request.state.context = context
    context.check_period()
    return context
