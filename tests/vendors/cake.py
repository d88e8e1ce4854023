"""Version 17 of CAKE's conversions and changes reports over JSON, its currencies, and its postbacks."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count
from types import SimpleNamespace

import msgspec

from tests.vendors.simulator import Reply, Simulator

USD, EUR = 7, 1
"""Nothing says that id 1 is the dollar."""

_PAGED = """
    api_key source_affiliate_id brand_advertiser_id site_offer_id campaign_id creative_id start_at_row row_limit
    sort_field sort_descending
"""
_CONVERSIONS = """
    start_date end_date event_type event_id channel_id site_offer_contract_id source_affiliate_tag_id
    brand_advertiser_tag_id site_offer_tag_id price_format_id disposition_id source_type disposition_type
    source_affiliate_billing_status brand_advertiser_billing_status payment_percentage_filter test_filter
"""
_CHANGES = "changes_since include_new_event_conversions include_tests"
_PARAMETERS = {
    "/api/1/get.asmx/Currencies": "api_key",
    "/api/17/reports.asmx/EventConversions": f"{_PAGED} {_CONVERSIONS}",
    "/api/17/reports.asmx/EventConversionChanges": f"{_PAGED} {_CHANGES}",
}
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def money(amount, currency=USD):
    return {"currency_id": currency, "amount": Decimal(amount), "formatted_amount": f"${amount}"}


def disposition(name, **fields):
    return {"disposition_type": {"disposition_type_name": name}} | fields


def epoch(at):
    return f"/Date({(at - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)})/"


def envelope(**fields):
    return Reply(_ENCODER.encode({"d": {"success": True, "message": None} | fields}))


_USUAL = {
    "visitor_id": 61,
    "request_session_id": 62,
    "click_date": None,
    "event_info": {"event_id": 1, "event_name": "Purchase"},
    "source_affiliate": {"source_affiliate_id": 21, "source_affiliate_name": "Given Family"},
    "brand_advertiser": {"brand_advertiser_id": 5, "brand_advertiser_name": "Coffee Club"},
    "site_offer": {"site_offer_id": 8, "site_offer_name": "Beans"},
    "campaign": {"campaign_id": 340},
    "creative": {"creative_id": 2, "creative_name": "Banner"},
    "sub_id_1": "buyer@example.com",
    "sub_id_2": "555-0123",
    "note": "Leave at 1 Example Street",
    "event_conversion_ip_address": "198.51.100.23",
    "paid": money("3.0000"),
    "received": money("4.5000"),
    "transaction_id": "SHOP-1",
    "current_disposition": None,
} | dict.fromkeys(("test", "returned", "suppressed", "pixel_dropped"), False)


class Cake(Simulator):
    vendor = "cake"
    credentials = {"api_key": "an-admin-key"}  # noqa: RUF012
    page_size = 100_000
    zone = UTC
    counts_pages = False
    """`row_count` is the page's length, and not the listing's."""

    def __init__(self):
        super().__init__()
        self.events = []
        self._numbers = count(9001)

    def convert(self, at, amount, is_micro=False, **fields):
        """Adds an event, and returns it. `fields` are the vendor's."""
        own = {"event_conversion_id": next(self._numbers), "event_conversion_date": epoch(at)}
        row = _USUAL | own | {"last_updated": epoch(at), "order_total": amount and money(amount)} | fields
        self.events.append(event := SimpleNamespace(at=at, edited_at=None, is_micro=is_micro, row=row))
        event.id = str(row["event_conversion_id"])
        return event

    def edit(self, event, at, **fields):
        event.edited_at = at
        event.row |= fields | {"last_updated": epoch(at)}

    def sell(self, at, amount, customer=1):
        return self.convert(at, amount, visitor_id=customer).id

    def refund(self, order_id, amount, at):
        self.edit(self._event(order_id), at, returned=True, current_disposition=disposition("Returned"))

    def delete(self, order_id):
        self.events.remove(self._event(order_id))

    def garble(self, order_id):
        self._event(order_id).row["order_total"]["amount"] = "ask Given"

    def webhook(self, order_id):
        return f"conversion_id={order_id}&payout=3.00".encode(), {"X-Webhook-Token": self.secret}

    def answer(self, request):
        if request.path not in _PARAMETERS:
            return Reply(b"<html>", 404)
        asked = json.loads(request.body)
        if asked.keys() != set(_PARAMETERS[request.path].split()):
            return Reply({"Message": "Invalid web service call"}, 500)
        if asked["api_key"] != self.credentials["api_key"] or self.fault == "refused":
            return envelope(success=False, message="Invalid API Key", row_count=0)
        if request.path.endswith("Currencies"):
            codes = {USD: "USD", EUR: "EUR"}
            return envelope(currencies=[{"currency_id": key, "currency_abbr": code} for key, code in codes.items()])

        is_listed = self._is_changed if "changes_since" in asked else self._is_converted
        found = [] if self.fault == "empty" else [event for event in self.events if is_listed(event, asked)]
        found.sort(key=lambda event: event.at)
        start = 0 if self.fault == "looping" else max(asked["start_at_row"] - 1, 0)
        served = found[:-1] if self.fault == "truncated" else found
        rows = [event.row for event in served[start : start + min(asked["row_limit"], self.page_size)]]
        return envelope(row_count=len(rows if self.counts_pages else found), event_conversions=rows)

    def _is_converted(self, event, asked):
        start, end = (self._time(asked[name], "%m/%d/%Y %H:%M:%S") for name in ("start_date", "end_date"))
        kinds = "all", "micro_events" if event.is_micro else "macro_event_conversions"
        return start <= event.at < end and asked["event_type"] in kinds and not event.row["test"]

    def _is_changed(self, event, asked):
        at = event.edited_at or (asked["include_new_event_conversions"] == "TRUE" and event.at)
        is_shown = asked["include_tests"] == "TRUE" or not event.row["test"]
        return at and is_shown and at >= self._time(asked["changes_since"], "%m/%d/%Y")

    def _time(self, text, form):
        return datetime.strptime(text, form).replace(tzinfo=self.zone)

    def _event(self, order_id):
        return next(event for event in self.events if event.id == order_id)
