"""One order, on its customer's timeline."""

from datetime import datetime
from typing import NamedTuple

from fastapi import Request, Response
from pydantic import Field

from app.dashboard.links import Links
from app.dashboard.page_context import PageFilters, parse_query
from app.dashboard.rendering import render
from app.dashboard.routes import create_page_router, redirect
from app.dashboard.sessions import OWN_FORM, Form, PageClientDep, UserDep
from app.errors import Invalid
from app.reports.explain.report import Timeline, Window, build_explanation
from app.reports.explain.row_evidence import ExplainedRow
from app.reports.transactions.filters import find_customer_alias

router = create_page_router()


class OrderQuery(PageFilters):
    """Its dates narrow nothing. They are kept for the links that lead back."""

    order_id: str = Field("", max_length=255)


class TimelineSection(NamedTuple):
    """A window with its rows, or some rows that are in none."""

    window: Window | None
    rows: list[ExplainedRow]

    def get_position(self, at: datetime) -> float:
        """Get a time's position in the window, from 0 at its opening to 1 at its end."""
        assert self.window
        return (at - self.window.started_at) / (self.window.ends_at - self.window.started_at)


@router.get("/order")
def show_order(request: Request, user: UserDep, client_account: PageClientDep) -> Response:
    query = parse_query(request, OrderQuery)
    wanted = query.order_id.strip()
    if not wanted:
        raise Invalid("Enter an order's id, or its name such as #1042.")
    found = build_explanation(user.service.store, client_account, wanted, query.connector)
    links = Links(client_account.name, query.period_query)
    return render(request, "order", found=found, wanted=wanted, split_timeline=_split_timeline, links=links)


@router.post("/find", dependencies=[OWN_FORM])
def find(user: UserDep, client_account: PageClientDep, form: Form) -> Response:
    """Go to an order, or to a buyer's rows. It is a POST so that an email is in no address."""
    wanted = form.get("wanted", "").strip()
    links = Links(client_account.name, {name: form.get(name) for name in ("from", "to", "period")})
    if "@" not in wanted:
        return redirect(links.order(wanted, None))
    customer = find_customer_alias(user.service.store, client_account, wanted)
    return redirect(Links(client_account.name).to("rows", customer=customer, period="all"))


def _split_timeline(timeline: Timeline) -> list[TimelineSection]:
    """Split a timeline into sections, in order of their first rows. A refund during a window comes after it."""
    windows = {window.started_at: TimelineSection(window, []) for window in timeline.windows}
    sections: list[TimelineSection] = []
    for row in timeline.rows:
        if row.window_started_at:
            section = windows[row.window_started_at]
        else:
            section = sections[-1] if sections and not sections[-1].window else TimelineSection(None, [])
        if not section.rows:
            sections.append(section)
        section.rows.append(row)
    return sections
