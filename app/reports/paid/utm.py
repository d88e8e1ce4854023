"""`utm_last_touch`: the UTM set that each ledger row is credited to, worked out when it is read."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from app.ledger.models import UTM_FIELDS
from app.ledger.money import ZERO
from app.reports.common.scope import IS_REVERSAL, REPORTABLE, ROWS, VERSIONS, Scope
from app.store.clickhouse.client import IDS, Database

Utm = tuple[str, str, str, str, str]
"""Source, medium, campaign, content and term. A set is taken whole."""
UNATTRIBUTED: Utm = ("", "", "", "", "")

Parent = tuple[str, str, str]
"""A connector, and the order and the transaction that a row inherits from. Either of those may be empty."""

_Link = tuple[Utm, Parent]
"""A sale's own UTM set, and the parent that it inherits from if it has none."""
_NO_LINK: _Link = (UNATTRIBUTED, ("", "", ""))


class _Sale(NamedTuple):
    connector: str
    order_id: str
    txn_id: str
    utm: Utm
    parent: Parent


class _Group(NamedTuple):
    """Rows that are credited alike."""

    utm: Utm
    own_hash: int
    taken_hash: int
    """The hash of the set that they take from an initial sale in the same days, or 0."""
    parent: Parent
    """The sale that they take a set from otherwise."""
    currency: str
    legacy_order: str
    purchases: int
    revenue: Decimal


class UtmCredit(NamedTuple):
    purchases: int = 0
    revenue: Decimal = ZERO


_UTM = "tuple({})".format(", ".join(f"ifNull({field}, '')" for field in UTM_FIELDS))
_UTM_HASH = f"cityHash64({_UTM})"
_IS_TAGGED = f"(coalesce({', '.join(UTM_FIELDS)}) IS NOT NULL)"
_PARENT = f"""
    multiIf(
        {_IS_TAGGED}, ('', '', ''),
        {IS_REVERSAL}, (connector, ifNull(sale_order_id, ''), ifNull(sale_txn_id, '')),
        is_rebill, (
            connector, coalesce(parent_order_id, checkout_order_id, ''), coalesce(parent_txn_id, checkout_txn_id, '')
        ),
        transaction_class != 'initial_sale',
            (connector, ifNull(initial_order_id, ''), ifNull(initial_transaction_id, '')),
        ('', '', '')
    )
"""
_SALES = f"FROM {ROWS} AND attribution_eligible AND NOT {IS_REVERSAL}"
_OF_PRODUCT = "{product:String} IN (ifNull(product_id, ''), ifNull(product_name, ''), ifNull(sale_product, ''))"
# Some vendors name the cycle before as a rebill's parent, so a weekly one's chain gains 52 links a year.
_MAX_CHAIN_LENGTH = 1_000


def sum_credit(db: Database, scope: Scope, product: str | None, funnel: str | None) -> dict[tuple[Utm, str], UtmCredit]:
    """Sum credit by UTM set and currency.

    Every row keeps its revenue, but only an initial sale or a legacy order counts as a purchase.
    """
    counted = f"""
        FROM {ROWS} AND {REPORTABLE} AND attribution_eligible AND {scope.narrow_by_orders(scope.build_range_sql())}
            AND {_OF_PRODUCT if product else 1} AND {"funnel = {funnel:String}" if funnel else 1}
    """
    # Most rows inherit from an initial sale in the same days, which a join finds. Hashes keep its table small.
    sql = f"""
        SELECT any(utm) AS utm_set, own, taken, if(taken != 0, ('', '', ''), parent) AS sought, currency, legacy_order,
            countIf(is_initial), sum(net_value)
        FROM (
            SELECT {_UTM} AS utm, {_UTM_HASH} AS own, {_PARENT} AS parent, currency, net_value,
                transaction_class = 'initial_sale' AS is_initial,
                if(is_legacy AND NOT {IS_REVERSAL}, concat(connector, ' ', order_id), '') AS legacy_order
            {counted}
        ) AS rows
        LEFT ANY JOIN (
            SELECT cityHash64(connector, order_id, txn_id) AS key, {_UTM_HASH} AS taken
            {counted} AND transaction_class = 'initial_sale'
        ) AS initial_sales ON cityHash64(parent.1, parent.2, parent.3) = key
        GROUP BY own, taken, sought, currency, legacy_order ORDER BY utm_set DESC
    """
    groups = db.select(_Group, sql, product=product, funnel=funnel, **scope.parameters)
    by_hash = {group.own_hash: group.utm for group in groups}
    inherited = _inherit_utm(db, scope, {group.parent for group in groups})
    found: dict[tuple[Utm, str], UtmCredit] = {}
    legacy_orders = set()
    for group in groups:
        utm = by_hash.get(group.taken_hash) or inherited.get(group.parent, group.utm)
        purchases = group.purchases
        if group.legacy_order and group.legacy_order not in legacy_orders:
            legacy_orders.add(group.legacy_order)
            purchases += 1
        before = found.get((utm, group.currency), UtmCredit())
        found[utm, group.currency] = UtmCredit(before.purchases + purchases, before.revenue + group.revenue)
    return found


def has_funnels(db: Database, scope: Scope) -> bool:
    return bool(db.select_column(int, f"SELECT 1 FROM {VERSIONS} AND funnel IS NOT NULL LIMIT 1", **scope.parameters))


def is_from_untagged_sources(db: Database, scope: Scope) -> bool:
    """Tell whether the range has sales, and all come from sources that have never carried a UTM value.

    A source is one feed of one connector: Shopify's webhooks carry them, and its exports do not.
    """
    in_range = f"SELECT DISTINCT connector, feed FROM {ROWS} AND {REPORTABLE} AND {scope.build_range_sql()}"
    tagged = f"SELECT 1 FROM {VERSIONS} AND {_IS_TAGGED} AND (connector, feed) IN ({in_range}) LIMIT 1"
    sql = f"SELECT EXISTS ({in_range}) AND NOT EXISTS ({tagged})"
    return bool(db.select_column(int, sql, **scope.parameters)[0])


def _inherit_utm(db: Database, scope: Scope, parents: set[Parent]) -> dict[Parent, Utm]:
    """Find the UTM set that each parent has, or takes from its own parent in turn."""
    links: dict[Parent, _Link] = {}
    wanted = parents
    for _ in range(_MAX_CHAIN_LENGTH):
        wanted = {(connector, order_id, txn_id) for connector, order_id, txn_id in wanted if order_id or txn_id}
        wanted = wanted.difference(links)
        if not wanted:
            break
        found = _look_up_parents(db, scope, wanted)
        new_links = {parent: found.get(parent, _NO_LINK) for parent in wanted}
        links |= new_links
        wanted = {next_parent for _, next_parent in new_links.values()}

    sets: dict[Parent, Utm] = {}
    for parent in parents & links.keys():
        utm = UNATTRIBUTED
        seen = set()
        while parent in links and parent not in seen:
            seen.add(parent)
            if parent in sets:
                utm = sets[parent]
                break
            utm, parent = links[parent]
        sets |= dict.fromkeys(seen, utm)
    return sets


def _look_up_parents(db: Database, scope: Scope, parents: set[Parent]) -> dict[Parent, _Link]:
    """Look up each parent's sale.

    A parent that names only an order is that order's first line. One that names only a transaction is the sale with
    that id, unless several have it.
    """
    order_ids = {order_id for _, order_id, _ in parents if order_id}
    lone_txn_ids = {txn_id for _, order_id, txn_id in parents if not order_id}
    found: dict[Parent, _Link] = {}
    for connector, order_id, txn_id, utm, parent in _read_sales(db, scope, "order_id", order_ids):
        found.setdefault((connector, order_id, ""), (utm, parent))
        found[connector, order_id, txn_id] = utm, parent
    for connector, _, txn_id, utm, parent in _read_sales(db, scope, "txn_id", lone_txn_ids):
        is_repeated = (connector, "", txn_id) in found
        found[connector, "", txn_id] = _NO_LINK if is_repeated else (utm, parent)

    links = {}
    for connector, order_id, txn_id in parents:
        link = found.get((connector, order_id, txn_id)) or found.get((connector, order_id, ""))
        if link:
            links[connector, order_id, txn_id] = link
    return links


def _read_sales(db: Database, scope: Scope, column: str, ids: Iterable[str]) -> list[_Sale]:
    sql = f"""
        SELECT connector, order_id, txn_id, {_UTM}, {_PARENT} {_SALES} AND {column} IN {IDS}
        ORDER BY is_rebill, status != 'paid', transaction_at, line_position, txn_id
    """
    return [row for batch in db.split_ids(ids) for row in db.select(_Sale, sql, ids=batch, **scope.parameters)]
