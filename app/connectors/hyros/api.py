"""Listing sales. HYROS filters them only by the time of the sale, and ignores a filter that it does not know."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from app.connectors.contract import Accepted, Days, Merged, Outcome, Rejected, Source
from app.connectors.http import Http, Incomplete
from app.connectors.hyros.account import Account, Query
from app.connectors.hyros.replies import BadRequest
from app.connectors.hyros.sales import read_sale, sale_id
from app.ledger.accounts import Connector

HISTORY_DAYS = 365
MAX_IDS = 50
_BACKDATED = timedelta(days=2)
"""A sale imported with a date alone is listed at 04:00 UTC on that date, which may be yesterday's."""
_SECOND = timedelta(seconds=1)
_REFUNDED = {"saleRefundedState": "REFUNDED"}


class SalesApi:
    def __init__(self, connector: Connector, http: Http) -> None:
        self._account = Account(connector, http)

    def reach(self) -> None:
        return None

    def created(self, source: Source, days: Days) -> Iterator[Outcome]:
        return self._between(source, *days.bounds(source.zone), {})

    def changed(self, source: Source, since: datetime, until: datetime) -> Iterator[Outcome]:
        start = since - _BACKDATED
        yield from self._between(source, start, until + _SECOND, {})
        # An edit takes minutes to show, so the re-read that a refund's webhook asks for may well miss it.
        for outcome in self._between(source, start - timedelta(HISTORY_DAYS), start, _REFUNDED):
            if isinstance(outcome, Accepted) and (at := outcome.state[-1].transaction_at) and at >= start:
                yield outcome

    def late(self, source: Source, since: datetime) -> Iterator[Outcome]:
        """Every refunded sale, since a second refund may leave `refundDate` as it was."""
        return self._between(source, since, source.received_at, _REFUNDED)

    def reread(self, source: Source, ids: Sequence[str]) -> Iterator[Outcome]:
        for first in range(0, len(ids), MAX_IDS):
            yield from self._named(source, ids[first : first + MAX_IDS])

    def _between(self, source: Source, start: datetime, end: datetime, filters: Query) -> Iterator[Outcome]:
        """From `start` up to `end`. The bounds may be exclusive, so a second more is asked for, and dropped."""
        after, before = (at.astimezone(UTC).replace(microsecond=0) for at in (start - _SECOND, end))

        def is_wanted(outcome: Accepted | Rejected) -> bool:
            at = outcome.row.listed_at if isinstance(outcome, Accepted) else None
            if at and not after <= at <= before:
                raise Incomplete("HYROS listed sales of other days than those asked for.")
            return at is None or after < at < before

        return self._sales(source, {**filters, "fromDate": after.isoformat(), "toDate": before.isoformat()}, is_wanted)

    def _named(self, source: Source, ids: Sequence[str]) -> Iterator[Outcome]:
        """HYROS has documented ids both bare and in quotes, so those that one spelling misses get the other."""
        missing = set(ids)

        def is_wanted(outcome: Accepted | Rejected) -> bool:
            if sale_id(outcome) not in ids:
                raise Incomplete("HYROS listed other sales than those asked for.")
            missing.discard(sale_id(outcome))
            return True

        errors = []
        for quote in ("", '"'):
            if not missing:
                return
            try:
                spelt = ",".join(f"{quote}{one}{quote}" for one in sorted(missing))
                yield from self._sales(source, {"ids": spelt}, is_wanted)
            except BadRequest as error:
                errors.append(error)
        if len(errors) > 1:
            raise errors[0]

    def _sales(
        self, source: Source, query: Query, is_wanted: Callable[[Accepted | Rejected], bool]
    ) -> Iterator[Outcome]:
        """Each sale and each merge once. A sale that arrives meanwhile pushes another onto a second page."""
        zone = self._account.zone(source.zone)
        met: set[str | bytes | Merged] = set()
        for raw in self._account.listing("/sales", query):
            outcome, merge = read_sale(source, zone, raw)
            if (key := sale_id(outcome) or bytes(raw)) in met or not is_wanted(outcome):
                continue
            met.add(key)
            if merge and merge not in met:
                met.add(merge)
                yield merge
            yield outcome
