"""The explain command, which draws each window down the left margin."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Annotated
from urllib.parse import quote
from zoneinfo import ZoneInfo

import typer

from app.cli.api import Json, build_path, connect
from app.cli.console import print_json, print_line
from app.cli.options import AnyConnector, AsJson, ClientOption
from app.reports.common.formatting import format_money, format_time

StyledLine = tuple[str, str | None]
"""Text, and its style."""


def explain(
    client: ClientOption,
    order: Annotated[str, typer.Option(help="An order's id, or its name in quotes: '#1042'.")],
    connector: AnyConnector = None,
    as_json: AsJson = False,
) -> None:
    """Show an order's rows on their customer's timeline, each with the rule and the evidence that decided it."""
    # An id of dots alone would be read as a step up the path.
    quoted = quote(order, safe="", errors="replace").replace(".", "%2E")
    path = f"{build_path(client)}/orders/{quoted}/explanation"
    with connect() as api:
        reply = api.call("GET", path, {"connector": connector})
    if as_json:
        print_json(reply)
    else:
        for text, style in _draw_explanation(reply):
            print_line(text, style)


def _draw_explanation(explanation: Json) -> Iterator[StyledLine]:
    for order in explanation["orders"]:
        yield order["summary"], "bold"
        for timeline in order["timelines"]:
            customer = timeline["customer_identity_sha"]
            yield f"\nCustomer {customer}" if customer else "\nNo customer", None
            yield from _draw_timeline(timeline, ZoneInfo(explanation["timezone"]))
        yield from ((note, "yellow") for note in order["notes"])
        yield "", None
    yield from ((note, "yellow") for note in explanation["notes"])


def _draw_timeline(timeline: Json, zone: ZoneInfo) -> Iterator[StyledLine]:
    """Draw the rows and windows. A row that only falls in a window's hours, such as a refund, gets a dotted margin."""
    rows = [
        row | {"at": row["transaction_at"] and datetime.fromisoformat(row["transaction_at"])}
        for row in timeline["rows"]
    ]
    for window in timeline["windows"]:
        start = datetime.fromisoformat(window["started_at"])
        end = datetime.fromisoformat(window["ends_at"])
        positions = [i for i, row in enumerate(rows) if row["at"] and start <= row["at"] <= end]
        for row in rows[: positions[0]]:
            yield from _draw_row(row, " ", zone)
        yield f"┌ window opens {format_time(start, zone)}", "cyan"
        for row in rows[positions[0] : positions[-1] + 1]:
            yield from _draw_row(row, "│" if row["window_started_at"] else "┆", zone)
        yield f"└ window ends  {format_time(end, zone)}", "cyan"
        rows = rows[positions[-1] + 1 :]
    for row in rows:
        yield from _draw_row(row, " ", zone)


def _draw_row(row: Json, margin: str, zone: ZoneInfo) -> Iterator[StyledLine]:
    facts = [
        format_time(row["at"], zone),
        row["label"],
        format_money(Decimal(row["net_value"]), row["currency"]),
        f"order {row['order_name'] or row['order_id']}",
        row["product"] or "",
    ]
    marker, style = ("▶", "bold") if row["in_order"] else (" ", None)
    yield f"{margin} {marker} {'  '.join(facts)}".rstrip(), style
    if row["in_order"]:
        for sentence in (row["rule"], *row["evidence"]["sentences"], row["origin"]["sentence"]):
            yield f"{margin}     {sentence}", None
