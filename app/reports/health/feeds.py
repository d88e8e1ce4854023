"""Whether a connector's feed is working: from its refused webhooks, and from how long it has been silent."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from app.connectors import can_pull
from app.ledger.accounts import Connector, ConnectorAddress
from app.store.store import Store
from app.store.tables.webhook_incidents import IncidentKind, Incidents

_MIN_EVENTS = 8
_USUAL_GAP_QUANTILE = 0.95
_USUAL_GAPS_IN_A_SILENCE = 4
# Even a busy shop is quiet at night, which a history of only a few hours does not show.
_MIN_SILENCE = timedelta(hours=12)
_SILENCE_WITHOUT_HISTORY = timedelta(days=1)


class Silence(NamedTuple):
    since: datetime
    usual_gap: timedelta
    is_of_sales: bool
    """Whether it is new sales that have stopped, and not webhooks."""


class Refusals(NamedTuple):
    """A connector's webhooks of the last week that were not accepted as they should be."""

    wrong_secret: int = 0
    too_large: int = 0
    old_secret: int = 0
    last_at: datetime | None = None
    is_unproven: bool = False
    """Some were refused, and none has been accepted under the current secret."""
    is_overdue: bool = False
    """Some were refused after the last that was accepted, and that is longer ago than usual."""
    has_other_feed: bool = False
    """It has had sales, and never a webhook."""


def find_usual_gap(moments: Sequence[datetime]) -> timedelta | None:
    """Find the gap between events that is seldom exceeded, or None if there are too few to tell."""
    if len(moments) < _MIN_EVENTS:
        return None
    gaps = sorted(later - earlier for earlier, later in pairwise(moments))
    return gaps[int(len(gaps) * _USUAL_GAP_QUANTILE)]


def find_silences(
    store: Store, connectors: Sequence[Connector], last_webhooks: dict[ConnectorAddress, datetime], now: datetime
) -> dict[ConnectorAddress, Silence]:
    """Find the feeds that have been quiet for far longer than is usual for each.

    Scheduled pulls make up for lost webhooks, so with them only a lack of new sales shows that something is wrong.
    """
    selling = [connector for connector in connectors if connector.role]
    pulled = {connector.address for connector in selling if connector.pull_every and can_pull(connector)}
    pushed = {connector.address for connector in selling if connector.address in last_webhooks} - pulled
    sales = store.activity.list_sale_moments(pulled)
    webhooks = store.activity.list_webhook_moments() if pushed else {}

    def find_silence(moments: Sequence[datetime], last: datetime, *, is_of_sales: bool) -> Silence | None:
        usual = find_usual_gap(moments)
        if usual and now - last > max(_USUAL_GAPS_IN_A_SILENCE * usual, _MIN_SILENCE):
            return Silence(last, usual, is_of_sales)
        return None

    # The moments may be an hour old, so the last sale of a feed that seems silent is read again.
    suspects = {
        address: moments[-1]
        for address, moments in sales.items()
        if find_silence(moments, moments[-1], is_of_sales=True)
    }
    found = {}
    for address, last_sale in store.activity.find_last_sales(suspects).items():
        found[address] = find_silence(sales[address], last_sale, is_of_sales=True)
    for address in pushed:
        found[address] = find_silence(webhooks.get(address, []), last_webhooks[address], is_of_sales=False)
    return {address: silence for address, silence in found.items() if silence}


def sum_refusals(
    store: Store, connector: Connector, incidents: Sequence[Incidents], last_webhook: datetime | None, now: datetime
) -> Refusals:
    """Sum up a connector's incidents. Anyone can send junk, so refusals count against it only while nothing gets in."""
    counts = {kind: sum(found.deliveries for found in incidents if found.kind is kind) for kind in IncidentKind}
    refused_at = max((found.last_at for found in incidents if found.kind is not IncidentKind.OLD_SECRET), default=None)
    refusals = Refusals(
        counts[IncidentKind.WRONG_SECRET], counts[IncidentKind.TOO_LARGE], counts[IncidentKind.OLD_SECRET], refused_at
    )
    changed_at = connector.secret_changed_at or connector.created_at
    if refused_at is None or refused_at < max(changed_at, last_webhook or changed_at):
        return refusals

    if last_webhook is None or last_webhook < changed_at:
        has_sales = store.sales(connector.address).has_rows()
        # A connector without a secret that has sales is fed in some other way, and expects no webhook.
        expects_webhooks = bool(connector.secrets.webhook_secret) or not has_sales
        return refusals._replace(is_unproven=expects_webhooks, has_other_feed=has_sales and last_webhook is None)
    old_secret_at = max((found.last_at for found in incidents if found.kind is IncidentKind.OLD_SECRET), default=None)
    was_old_secret = old_secret_at is not None and last_webhook <= old_secret_at
    if was_old_secret and not connector.secrets.list_still_accepted(now):
        return refusals._replace(is_unproven=True)
    usual = find_usual_gap(store.activity.list_webhook_moments().get(connector.address, []))
    is_overdue = now - last_webhook > (usual or _SILENCE_WITHOUT_HISTORY)
    return refusals._replace(is_overdue=is_overdue)
