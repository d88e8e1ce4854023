"""Finding what a charge paid for, and who paid it: its invoice, its Checkout Session and its customer."""

from datetime import datetime, timedelta

import msgspec
from msgspec import UNSET, Struct

from app.connectors.base.replies import decode_reply, decode_row
from app.connectors.stripe.client.resources import Resources
from app.connectors.stripe.normalize.charges import Purchase
from app.connectors.stripe.schemas import Charge, Id, Invoice, Line, Listing, Session
from app.errors import Invalid
from app.lazy import lazy

EXPANDED = ("customer", "invoice")
_SESSION_LIFETIME = timedelta(days=1)
_WITH_LINES = {"expand[]": "data.line_items"}


class _InvoicePayment(Struct):
    invoice: Id


class _SessionKeys(Struct):
    payment_intent: str | None = None
    subscription: str | None = None


class Purchases:
    def __init__(self, resources: Resources, span: tuple[datetime, datetime] | None = None) -> None:
        """Take the `span` in which all the charges were made, if any, to list their sessions in one go."""
        self._resources = resources
        self._span = span

    def find(self, charge: Charge) -> Purchase:
        invoice = self._find_invoice(charge)
        session = self._find_session(charge, invoice)
        lines: list[Line] = []
        if session:
            lines = self._list_lines(session.line_items, f"checkout/sessions/{session.id}/line_items")
        elif invoice:
            lines = self._list_lines(invoice.lines, f"invoices/{invoice.id}/lines")
        return Purchase(invoice, session, lines)

    def _find_invoice(self, charge: Charge) -> Invoice | None:
        invoice = charge.invoice
        if invoice is UNSET:
            # Stripe has answered in the shape of a later version than was asked for.
            if not (charge.payment_intent and charge.customer):
                return None
            invoice = self._find_invoice_id(charge.payment_intent)
        if not isinstance(invoice, str):
            return invoice
        raw = self._resources.find(f"invoices/{invoice}")
        if raw is None:
            raise Invalid(
                "The charge names an invoice that Stripe does not give. Check that the key may read invoices."
            )
        return decode_row(raw, Invoice)

    def _find_invoice_id(self, payment_intent: str) -> str | None:
        paid_by = {"payment[type]": "payment_intent", "payment[payment_intent]": payment_intent}
        payments = self._resources.list_all("invoice_payments", **paid_by)
        return next((decode_row(raw, _InvoicePayment).invoice for raw in payments), None)

    def _find_session(self, charge: Charge, invoice: Invoice | None) -> Session | None:
        reason = (invoice and invoice.billing_reason) or ""
        field, value = "payment_intent", charge.payment_intent
        if invoice and reason.startswith("subscription"):
            # A subscription's session names no payment intent, and describes only the first payment.
            field = "subscription"
            value = invoice.get_subscription().subscription if reason == "subscription_create" else None
        if value is None:
            return None
        raw = self._sessions.get(value) if self._span else None
        # A transfer or a voucher may be paid days after its session.
        is_by_card = charge.payment_method_details is not None and charge.payment_method_details.card is not None
        if raw is None and not (self._span and is_by_card):
            raw = next(self._resources.list_all("checkout/sessions", **{field: value}, **_WITH_LINES), None)
        return None if raw is None else decode_row(raw, Session)

    @lazy
    def _sessions(self) -> dict[str | None, msgspec.Raw]:
        assert self._span
        start, end = self._span
        found = self._resources.list_created(
            "checkout/sessions", start - _SESSION_LIFETIME, end, status="complete", **_WITH_LINES
        )
        keyed = ((decode_reply("Stripe", raw, _SessionKeys), raw) for raw in found)
        return {keys.payment_intent or keys.subscription: raw for keys, raw in keyed}

    def _list_lines(self, first_page: Listing[Line] | None, path: str) -> list[Line]:
        if first_page and not first_page.has_more:
            return first_page.data
        return [decode_row(raw, Line) for raw in self._resources.list_all(path)]
