"""Pulling from Stripe: by each object's own date for history, and by events for changes."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

import msgspec

from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected, RereadDone, VendorApi
from app.connectors.base.http import HttpClient
from app.connectors.base.replies import load_object
from app.connectors.stripe.client.purchases import EXPANDED, Purchases
from app.connectors.stripe.client.resources import Resources
from app.connectors.stripe.normalize.charges import build_sale
from app.connectors.stripe.normalize.outcomes import decode_object, normalize_object, read_object
from app.connectors.stripe.normalize.reversals import build_dispute, build_refund
from app.connectors.stripe.options import StripeOptions
from app.connectors.stripe.schemas import Charge, Dispute, Refund
from app.connectors.stripe.webhook import PATHS, get_charge_reference
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange
from app.ledger.models import LedgerRow

EVENTS = (
    *(f"charge.{name}" for name in ("succeeded", "failed", "captured", "expired", "updated", "refunded")),
    *("refund.created", "refund.updated", "refund.failed", "charge.refund.updated"),
    *(f"charge.dispute.{name}" for name in ("created", "updated", "closed", "funds_withdrawn", "funds_reinstated")),
)
_DAY = timedelta(days=1)
_SECOND = timedelta(seconds=1)
_EVENTS_KEPT = 29 * _DAY
_SETTLES_WITHIN = 45 * _DAY
"""By then, a pending charge or refund has almost always succeeded or failed."""
_DISPUTED_WITHIN = 400 * _DAY
_OF_LISTED_CHARGES = {"expand[]": [f"data.{field}" for field in EXPANDED]}
_OF_ONE_CHARGE = {"expand[]": list(EXPANDED)}
_WITH_CHARGE = {"expand[]": "data.charge"}
_OF_TYPES = {"types[]": list(EVENTS)}


class StripeApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._resources = Resources(connector.secrets.credentials["api_key"], http)
        self._options = StripeOptions.model_validate(connector.options)
        # History is read newest first, so most reversals are listed before their charge, and need no further request.
        self._refund_amounts: dict[str, dict[str, int]] = {}
        self._disputed_charges: set[str] = set()

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        return self._list_between(source, *days.get_bounds(source.zone))

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        end = until + _SECOND
        if source.received_at - since > _EVENTS_KEPT:
            # Stripe has dropped the events of that time, so whatever could still have changed is listed again.
            yield from self._list_disputes(source, since - _DISPUTED_WITHIN, since - _SETTLES_WITHIN)
            yield from self._list_between(source, since - _SETTLES_WITHIN, end)
            return
        new_charges = set()
        for outcome in self._list_between(source, since, end):
            if isinstance(outcome, Accepted) and not outcome.row.is_reversal:
                new_charges.add(outcome.row.order_id)
            yield outcome
        events = (load_object(bytes(raw)) for raw in self._resources.list_created("events", since, end, **_OF_TYPES))
        changed_objects = ((event or {}).get("data", {}).get("object") for event in events)
        references = set(filter(None, map(get_charge_reference, changed_objects)))
        yield from self.reread(source, sorted(references - new_charges))

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        now = source.received_at + _SECOND
        yield from self._list_refunds(source, now - _SETTLES_WITHIN, now)
        yield from self._list_disputes(source, since, now)

    def reread(self, source: IngestSource, ids: Sequence[str], /) -> Iterator[Outcome]:
        purchases = Purchases(self._resources)
        for reference in ids:
            for raw in self._find_charges(reference):
                yield from self._read_charge(source, raw, purchases, is_reread=True)
            if ":" in reference:
                yield RereadDone(reference)

    def _list_between(self, source: IngestSource, start: datetime, end: datetime) -> Iterator[Outcome]:
        yield from self._list_refunds(source, start, end)
        yield from self._list_disputes(source, start, end)
        purchases = Purchases(self._resources, (start, end) if end - start > _DAY / 2 else None)
        for raw in self._resources.list_created("charges", start, end, **_OF_LISTED_CHARGES):
            yield from self._read_charge(source, raw, purchases, is_reread=False)

    def _list_refunds(self, source: IngestSource, start: datetime, end: datetime) -> Iterator[Outcome]:
        return self._read_refunds(source, self._resources.list_created("refunds", start, end, **_WITH_CHARGE))

    def _list_disputes(self, source: IngestSource, start: datetime, end: datetime) -> Iterator[Outcome]:
        return self._read_disputes(source, self._resources.list_created("disputes", start, end))

    def _find_charges(self, reference: str) -> Iterator[msgspec.Raw]:
        """Find the charges that a reference leads to. It is a charge's id, or `KIND:ID` for another object."""
        kind, _, object_id = reference.rpartition(":")
        if kind == "payment_intent":
            yield from self._resources.list_all("charges", payment_intent=object_id, **_OF_LISTED_CHARGES)
        elif not kind:
            charge = self._resources.find(f"charges/{object_id}", **_OF_ONE_CHARGE)
            if charge is not None:
                yield charge
        else:
            raw = self._resources.find(f"{PATHS[kind]}/{object_id}")
            next_reference = None if raw is None else get_charge_reference(load_object(bytes(raw)))
            if next_reference and next_reference != reference:
                yield from self._find_charges(next_reference)

    def _read_charge(
        self, source: IngestSource, raw: msgspec.Raw, purchases: Purchases, *, is_reread: bool
    ) -> Iterator[Outcome]:
        """Read a charge with its reversals. With `is_reread`, those that were listed earlier are read again too."""
        charge = decode_object(raw, Charge)
        if isinstance(charge, Rejected):
            yield charge
            return
        yield from normalize_object(
            raw, charge, lambda charge: build_sale(source, self._options, charge, purchases.find(charge))
        )
        already_listed = sum(self._refund_amounts.get(charge.id, {}).values())
        # The charge's total leaves out a refund that has failed, so a re-read always asks.
        if is_reread or charge.amount_refunded > already_listed:
            refunds = self._resources.list_all("refunds", charge=charge.id, **_WITH_CHARGE)
            yield from self._read_refunds(source, refunds)
        if charge.disputed and (is_reread or charge.id not in self._disputed_charges):
            disputes = self._resources.list_all("disputes", charge=charge.id)
            yield from self._read_disputes(source, disputes)

    def _read_refunds(self, source: IngestSource, listed: Iterable[msgspec.Raw]) -> Iterator[Outcome]:
        def build(refund: Refund) -> list[LedgerRow]:
            built = build_refund(source, refund)
            if built and refund.status not in ("failed", "canceled"):
                self._refund_amounts.setdefault(built[0].order_id, {})[refund.id] = refund.amount
            return built

        return (outcome for raw in listed for outcome in read_object(raw, Refund, build))

    def _read_disputes(self, source: IngestSource, listed: Iterable[msgspec.Raw]) -> Iterator[Outcome]:
        def build(dispute: Dispute) -> list[LedgerRow]:
            self._disputed_charges.add(dispute.charge)
            return build_dispute(source, dispute)

        return (outcome for raw in listed for outcome in read_object(raw, Dispute, build))
