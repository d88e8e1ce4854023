"""One order, on its customer's timeline."""

from datetime import datetime
from typing import NamedTuple

from fastapi import Request, Response
from pydantic import Field

from app.dashboard.links import Links
from app.dashboard.page_context import PageFilters, asked
from app.dashboard.rendering import render
from app.dashboard.routes import pages
from app.dashboard.sessions import ShownClient, TheVisitor
from app.errors import Invalid
from app.reports.explain.report import Timeline, Window, explanation
from app.reports.explain.row_evidence import ExplainedRow

router = pages()


class OrderQuery(PageFilters):
    """Its dates narrow nothing. They are kept for the links that lead back."""

    order_id: str = Field("", max_length=255)


class Stretch(NamedTuple):
    """A window with its rows, or some rows that are in none."""

    window: Window | None
    rows: list[ExplainedRow]

    def place_of(self, at: datetime) -> float:
        """From 0 at the window's opening to 1 at its end."""
        assert self.window
        return (at - self.window.started_at) / (self.window.ends_at - self.window.started_at)


@router.get("/order")
def order(request: Request, visitor: TheVisitor, owner: ShownClient) -> Response:
    query = asked(request, OrderQuery)
    wanted = query.order_id.strip()
    if not wanted:
        raise Invalid("Enter an order's id, or its name such as #1042.")
    found = explanation(visitor.service.store, owner, wanted, query.connector)
    links = Links(owner.name, query.chosen.query if query.chosen else {})
    return render(request, "order", found=found, wanted=wanted, stretches=_stretches, links=links)


def _stretches(timeline: Timeline) -> list[Stretch]:
    """In order of their first rows. A refund during a window comes after it, since it is no part of it."""
    windows = {window.started_at: Stretch(window, []) for window in timeline.windows}
    stretches: list[Stretch] = []
    for row in timeline.rows:
        if row.window_started_at:
            stretch = windows[row.window_started_at]
        else:
            stretch = stretches[-1] if stretches and not stretches[-1].window else Stretch(None, [])
        if not stretch.rows:
            stretches.append(stretch)
        stretch.rows.append(row)
    return stretches
