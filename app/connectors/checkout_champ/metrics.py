"""The vendor's own daily totals. Reconciliation shows them beside the ledger's, and no measure reads them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import msgspec
from msgspec import Raw

from app.connectors.base.contract import DayReport, IngestSource, MetricsSpec
from app.connectors.base.http import HttpClient, IncompleteListing
from app.connectors.base.replies import UNDECODABLE
from app.connectors.checkout_champ.client import add_dates, get_login, parse_message
from app.errors import Invalid
from app.ledger.date_ranges import DateRange
from app.ledger.money import parse_amount
from app.ledger.vendor_reports import SUMMARY_REPORT, DaySummary

_FIELDS = {
    "new_sales": "newSaleRev",
    "rebills": "rebillRev",
    "gross": "grossRevenue",
    "refunds": "refundRev",
    "chargebacks": "chargebackRev",
    "net": "netRevenue",
    "sales_tax": "salesTax",
}
_DAY_FORMATS = "%Y-%m-%d", "%m/%d/%Y", "%m/%d/%y"
_THOUSANDS = re.compile(r",(?=\d{3}(?:[,.]|$))")
_LINE = msgspec.json.Decoder(dict[str, object], float_hook=str)


def _pull_summary(source: IngestSource, http: HttpClient, days: DateRange) -> Iterator[DayReport]:
    form = add_dates({**get_login(source.connector), "reportType": "date", "dateRangeType": "txnDate"}, days)
    parse = partial(parse_message, shape=list[Raw], endpoint="transactions/summary")
    lines = http.post("/transactions/summary/", parse, data=form)
    # A broken reply can look like an empty one, so an empty one must not replace what is stored.
    if not lines:
        return
    try:
        found = dict(map(_parse_line, lines))
    except (Invalid, *UNDECODABLE):
        raise IncompleteListing("A line of it has no day, or an amount that is not a number.") from None
    asked = days.list_days()
    if len(found) < len(lines) or found.keys() - asked:
        raise IncompleteListing("It repeats a day, or has other days than those asked for.")
    yield from (DayReport(SUMMARY.name, day, DaySummary(found.get(day, {}), source.received_at)) for day in asked)


def _parse_line(raw: Raw) -> tuple[date, dict[str, Decimal]]:
    line = _LINE.decode(raw)
    amounts = {}
    for name, field in _FIELDS.items():
        if line.get(field) not in (None, ""):
            amount = parse_amount(_THOUSANDS.sub("", str(line[field])), field)
            amounts[name] = -abs(amount) if name in ("refunds", "chargebacks") else amount
    return _parse_day(str(line.get("date")).removesuffix(" 00:00:00")), amounts


def _parse_day(text: str) -> date:
    for spelling in _DAY_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling).date()  # noqa: DTZ007
    raise Invalid("date is not a day.")


# A chargeback is entered with its own date, which may be weeks back.
SUMMARY = MetricsSpec(SUMMARY_REPORT, _pull_summary, restated_days=35, history_days=400, days_at_once=31)
