"""The vendor's own daily totals. Reconciliation shows them beside the ledger's, and no measure reads them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

import msgspec
from msgspec import Raw, Struct

from app.connectors.base.contract import DayReport, Days, Figures, Source
from app.connectors.base.decoding import UNDECODABLE
from app.connectors.base.http import Http, Incomplete
from app.connectors.checkout_champ.client import dated, login_of, message_of
from app.errors import Invalid
from app.ledger.money import parse_amount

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


class DaySummary(Struct, frozen=True):
    amounts: dict[str, Decimal]
    """Those that the vendor gave, with reversals negative. Empty for a day that its report has no line for."""
    read_at: datetime


def _read(source: Source, http: Http, days: Days) -> Iterator[DayReport]:
    form = dated({**login_of(source.connector), "reportType": "date", "dateRangeType": "txnDate"}, days)
    understand = partial(message_of, shape=list[Raw], endpoint="transactions/summary")
    # A broken reply can look like an empty one, so that replaces nothing.
    lines = http.post("/transactions/summary/", understand, data=form)
    if not lines:
        return
    try:
        found = dict(map(_line, lines))
    except (Invalid, *UNDECODABLE):
        raise Incomplete("A line of it has no day, or an amount that is not a number.") from None
    asked = [days.first + timedelta(offset) for offset in range(len(days))]
    if len(found) < len(lines) or found.keys() - asked:
        raise Incomplete("It repeats a day, or has other days than those asked for.")
    yield from (DayReport(SUMMARY.name, day, DaySummary(found.get(day, {}), source.received_at)) for day in asked)


def _line(raw: Raw) -> tuple[date, dict[str, Decimal]]:
    line = _LINE.decode(raw)
    amounts = {}
    for name, field in _FIELDS.items():
        if line.get(field) not in (None, ""):
            amount = parse_amount(_THOUSANDS.sub("", str(line[field])), field)
            amounts[name] = -abs(amount) if name in ("refunds", "chargebacks") else amount
    return _day(str(line.get("date")).removesuffix(" 00:00:00")), amounts


def _day(text: str) -> date:
    for spelling in _DAY_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling).date()  # noqa: DTZ007
    raise Invalid("date is not a day.")


# A chargeback is entered with its own date, which may be weeks back.
SUMMARY = Figures("summary report", _read, restated_days=35, history_days=400, days_at_once=31)
