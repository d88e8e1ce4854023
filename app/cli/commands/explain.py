"""The explain command, which draws each window down the left margin."""

import json
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import quote
from zoneinfo import ZoneInfo

import typer

from app.cli.api import connect, path_of
from app.cli.commands.reports import AnyConnector, AsJson, Client
from app.cli.console import say
from app.reports.common.formatting import money, time_of
from app.reports.explain.report import Explanation, Timeline
from app.reports.explain.row_evidence import ExplainedRow
from app.settings import load_settings

Line = tuple[str, str | None]
"""Text, and its style."""


def explain(
    client: Client,
    order: Annotated[str, typer.Option(help="An order's id, or its name in quotes: '#1042'.")],
    connector: AnyConnector = None,
    as_json: AsJson = False,
) -> None:
    """An order's rows on their customer's timeline, each with the rule and the evidence that decided it."""
    # An id of dots alone would be read as a step up the path.
    path = f"{path_of(client)}/orders/{quote(order, safe='', errors='replace').replace('.', '%2E')}/explanation"
    with connect(load_settings()) as api:
        reply = api.call("GET", path, {"connector": connector})
    if as_json:
        print(json.dumps(reply, indent=2))
    else:
        for text, style in _lines(Explanation.model_validate(reply)):
            say(text, style)


def _lines(found: Explanation) -> Iterator[Line]:
    for order in found.orders:
        yield order.summary, "bold"
        for timeline in order.timelines:
            customer = timeline.customer_identity_sha
            yield f"\nCustomer {customer}" if customer else "\nNo customer", None
            yield from _timeline(timeline, ZoneInfo(found.timezone))
        yield from ((note, "yellow") for note in order.notes)
        yield "", None
    yield from ((note, "yellow") for note in found.notes)


def _timeline(timeline: Timeline, zone: ZoneInfo) -> Iterator[Line]:
    """A row that falls within a window's hours without being in it, such as a refund, gets a broken margin."""
    rows = timeline.rows
    for window in timeline.windows:
        start = window.started_at
        end = window.ends_at
        places = [i for i, row in enumerate(rows) if row.transaction_at and start <= row.transaction_at <= end]
        for row in rows[: places[0]]:
            yield from _row(row, " ", zone)
        yield f"┌ window opens {time_of(start, zone)}", "cyan"
        for row in rows[places[0] : places[-1] + 1]:
            yield from _row(row, "│" if row.window_started_at else "┆", zone)
        yield f"└ window ends  {time_of(end, zone)}", "cyan"
        rows = rows[places[-1] + 1 :]
    for row in rows:
        yield from _row(row, " ", zone)


def _row(row: ExplainedRow, margin: str, zone: ZoneInfo) -> Iterator[Line]:
    facts = [time_of(row.transaction_at, zone), row.label, money(row.net_value, row.currency)]
    facts += [f"order {row.order_name or row.order_id}", row.product or ""]
    yield f"{margin} {'▶' if row.in_order else ' '} {'  '.join(facts)}".rstrip(), "bold" if row.in_order else None
    if row.in_order:
        for sentence in (row.rule, *row.evidence.sentences, row.origin.sentence):
            yield f"{margin}     {sentence}", None
