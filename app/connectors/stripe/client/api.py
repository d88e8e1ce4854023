"""Pulling from Stripe: by each object's own date for history, and by events for changes."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

import msgspec

from app.connectors.base.contract import Accepted, Found, IngestSource, Outcome, VendorApi
from app.connectors.base.http import HttpClient
from app.connectors.base.replies import load_object
from app.connectors.stripe.client.purchases import EXPANDED, Purchases
from app.connectors.stripe.client.resources import Resources
from app.connectors.stripe.normalize.charges import build_sale
from app.connectors.stripe.normalize.outcomes import read_object
from app.connectors.stripe.normalize.reversals import build_dispute, build_refund
from app.connectors.stripe.options import StripeOptions
from app.connectors.stripe.schemas import Charge, Dispute, Refund
from app.connectors.stripe.webhook import PATHS, name_charge
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange
from app.ledger.models import LedgerRow
from app.ledger.record_versions import RecordVersion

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
_WITH_CHARGE = {"expand[]": "data.charge"}
_OF_TYPES = {"types[]": list(EVENTS)}


class StripeApi(VendorApi):
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        self._resources = Resources(connector.secrets.credentials["api_key"], http)
        self._options = StripeOptions.model_validate(connector.options)
        # History is read newest first, so most charges' reversals have been listed by the time that they are.
        self._refunds: dict[str, dict[str, int]] = {}
        self._disputed: set[str] = set()

    def list_created(self, source: IngestSource, days: DateRange) -> Iterator[Outcome]:
        return self._list_between(source, *days.get_bounds(source.zone))

    def list_changed(self, source: IngestSource, since: datetime, until: datetime) -> Iterator[Outcome]:
        end = until + _SECOND
        if source.received_at - since > _EVENTS_KEPT:
            # Its events are gone, so whatever could still have changed then is listed again.
            yield from self._list_disputes(source, since - _DISPUTED_WITHIN, since - _SETTLES_WITHIN)
            yield from self._list_between(source, since - _SETTLES_WITHIN, end)
            return
        new_charges = set()
        for outcome in self._list_between(source, since, end):
            if isinstance(outcome, Accepted) and not outcome.row.is_reversal:
                new_charges.add(outcome.row.order_id)
            yield outcome
        events = (load_object(bytes(raw)) for raw in self._resources.list_created("events", since, end, **_OF_TYPES))
        named = {name_charge((event or {}).get("data", {}).get("object")) for event in events}
        yield from self.reread(source, sorted(name for name in named if name and name not in new_charges))

    def list_late_reversals(self, source: IngestSource, since: datetime) -> Iterator[Outcome]:
        now = source.received_at + _SECOND
        yield from self._list_refunds(source, now - _SETTLES_WITHIN, now)
        yield from self._list_disputes(source, since, now)

    def reread(self, source: IngestSource, ids: Sequence[str], /) -> Iterator[Outcome]:
        purchases = Purchases(self._resources)
        for name in ids:
            for raw in self._find_charges(name):
                yield from self._read_charge(source, raw, purchases, is_fresh=True)
            if ":" in name:
                yield Found(name)

    def _list_between(self, source: IngestSource, start: datetime, end: datetime) -> Iterator[Outcome]:
        yield from self._list_refunds(source, start, end)
        yield from self._list_disputes(source, start, end)
        purchases = Purchases(self._resources, (start, end) if end - start > _DAY / 2 else None)
        for raw in self._resources.list_created("charges", start, end, **_OF_LISTED_CHARGES):
            yield from self._read_charge(source, raw, purchases, is_fresh=False)

    def _list_refunds(self, source: IngestSource, start: datetime, end: datetime) -> Iterator[Outcome]:
        return self._read_refunds(source, self._resources.list_created("refunds", start, end, **_WITH_CHARGE))

    def _list_disputes(self, source: IngestSource, start: datetime, end: datetime) -> Iterator[Outcome]:
        return self._read_disputes(source, self._resources.list_created("disputes", start, end))

    def _find_charges(self, name: str) -> Iterator[msgspec.Raw]:
        """Find the charges behind a name that `name_charge` or a thin event gave."""
        kind, _, its_id = name.rpartition(":")
        if kind == "payment_intent":
            yield from self._resources.list_all("charges", payment_intent=its_id, **_OF_LISTED_CHARGES)
            return
        raw = self._resources.find(f"{PATHS[kind]}/{its_id}") if kind else self._find_charge(its_id)
        if raw is None:
            return
        if not kind:
            yield raw
            return
        charge_name = name_charge(load_object(bytes(raw)))
        if charge_name and charge_name != name:
            yield from self._find_charges(charge_name)

    def _find_charge(self, charge_id: str) -> msgspec.Raw | None:
        return self._resources.find(f"charges/{charge_id}", **{"expand[]": list(EXPANDED)})

    def _read_charge(
        self, source: IngestSource, raw: msgspec.Raw, purchases: Purchases, *, is_fresh: bool
    ) -> Iterator[Outcome]:
        """Read a charge with its reversals. With `is_fresh`, those that were listed earlier are read again too."""
        charges: list[Charge] = []

        def build(charge: Charge) -> RecordVersion:
            charges.append(charge)
            return build_sale(source, self._options, charge, purchases.find(charge))

        yield from read_object(raw, Charge, build)
        for charge in charges:
            # A refund that has failed is no longer in the charge's total, so a re-read always asks.
            if is_fresh or charge.amount_refunded > sum(self._refunds.get(charge.id, {}).values()):
                listed = self._resources.list_all("refunds", charge=charge.id, **_WITH_CHARGE)
                yield from self._read_refunds(source, listed)
            if charge.disputed and (is_fresh or charge.id not in self._disputed):
                yield from self._read_disputes(source, self._resources.list_all("disputes", charge=charge.id))

    def _read_refunds(self, source: IngestSource, listed: Iterable[msgspec.Raw]) -> Iterator[Outcome]:
        def build(refund: Refund) -> list[LedgerRow]:
            built = build_refund(source, refund)
            if built and refund.status not in ("failed", "canceled"):
                self._refunds.setdefault(built[0].order_id, {})[refund.id] = refund.amount
            return built

        return (outcome for raw in listed for outcome in read_object(raw, Refund, build))

    def _read_disputes(self, source: IngestSource, listed: Iterable[msgspec.Raw]) -> Iterator[Outcome]:
        def build(dispute: Dispute) -> list[LedgerRow]:
            self._disputed.add(dispute.charge)
            return build_dispute(source, dispute)

        return (outcome for raw in listed for outcome in read_object(raw, Dispute, build))
