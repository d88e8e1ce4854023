"""`utm_last_touch`: the UTM set that each ledger row is credited to, worked out when it is read."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from app.ledger.models import UTM_FIELDS
from app.ledger.money import ZERO
from app.reports.common.scope import IS_REVERSAL, REPORTABLE, ROWS, Scope
from app.store.clickhouse.client import IDS, Database, encode_ids, split_for_binding

Utm = tuple[str, str, str, str, str]
"""Source, medium, campaign, content and term. A set is taken whole."""
UNATTRIBUTED: Utm = ("", "", "", "", "")

Parent = tuple[str, str, str]
"""A connector, and the order and the transaction that a row inherits from. Either of those may be empty."""


class _Sale(NamedTuple):
    connector: str
    order_id: str
    txn_id: str
    utm: Utm
    parent: Parent


class UtmCredit(NamedTuple):
    purchases: int = 0
    revenue: Decimal = ZERO


_UTM = "tuple({})".format(", ".join(f"ifNull({field}, '')" for field in UTM_FIELDS))
_IS_TAGGED = f"(coalesce({', '.join(UTM_FIELDS)}) IS NOT NULL)"
_PARENT = f"""
    multiIf(
        {_IS_TAGGED}, ('', '', ''),
        {IS_REVERSAL}, (connector, ifNull(sale_order_id, ''), ifNull(sale_txn_id, '')),
        is_rebill, (connector, ifNull(parent_order_id, ''), ifNull(parent_txn_id, '')),
        transaction_class != 'initial_sale',
            (connector, ifNull(initial_order_id, ''), ifNull(initial_transaction_id, '')),
        ('', '', '')
    )
"""
_SALES = f"FROM {ROWS} AND attribution_eligible AND NOT {IS_REVERSAL}"
_OF_PRODUCT = "{product:String} IN (ifNull(product_id, ''), ifNull(product_name, ''), ifNull(sale_product, ''))"
# Some vendors name the cycle before as a rebill's parent, so a weekly one's chain gains 52 links a year.
_LONGEST_CHAIN = 1_000


def sum_credit(db: Database, scope: Scope, product: str | None) -> dict[tuple[Utm, str], UtmCredit]:
    """Sum credit by UTM set and currency.

    Every row keeps its revenue, but only an initial sale or a legacy order counts as a purchase.
    """
    # Most rows inherit from an initial sale in the same days. Adding them to it here saves looking it up.
    sql = f"""
        SELECT utm, if(purchases > 0, ('', '', ''), head) AS parent, currency, legacy_order,
            sum(purchases), sum(revenue)
        FROM (
            WITH transaction_class = 'initial_sale' AS is_initial
            SELECT if(is_initial, (toString(connector), order_id, txn_id), {_PARENT}) AS head, currency,
                if(is_legacy AND NOT {IS_REVERSAL}, concat(connector, ' ', order_id), '')
                    AS legacy_order,
                max({_UTM}) AS utm, countIf(is_initial) AS purchases, sum(net_value) AS revenue
            FROM {ROWS} AND {REPORTABLE} AND attribution_eligible AND {scope.narrow_by_orders(scope.build_range_sql())}
                AND {_OF_PRODUCT if product else 1}
            GROUP BY head, currency, legacy_order, if(is_initial OR NOT {_IS_TAGGED}, '', toString({_UTM}))
        )
        GROUP BY utm, parent, currency, legacy_order ORDER BY utm DESC
    """
    groups = db.select(tuple[Utm, Parent, str, str, int, Decimal], sql, product=product, **scope.parameters)
    inherited = _inherit_utm(db, scope, {parent for _, parent, *_ in groups})
    found: dict[tuple[Utm, str], UtmCredit] = {}
    counted = {""}
    for utm, parent, currency, legacy_order, purchases, revenue in groups:
        key = inherited.get(parent, utm), currency
        before = found.get(key, UtmCredit())
        found[key] = UtmCredit(before.purchases + purchases + (legacy_order not in counted), before.revenue + revenue)
        counted.add(legacy_order)
    return found


def _inherit_utm(db: Database, scope: Scope, parents: set[Parent]) -> dict[Parent, Utm]:
    """Find the UTM set that each parent has, or takes from its own parent in turn."""
    links: dict[Parent, tuple[Utm, Parent]] = {}
    wanted = parents
    for _ in range(_LONGEST_CHAIN):
        wanted = {parent for parent in wanted if (parent[1] or parent[2]) and parent not in links}
        if not wanted:
            break
        found = _look_up_parents(db, scope, wanted)
        links |= {parent: found.get(parent, (UNATTRIBUTED, ("", "", ""))) for parent in wanted}
        wanted = {links[parent][1] for parent in wanted}

    sets: dict[Parent, Utm] = {}
    for parent in parents & links.keys():
        utm = UNATTRIBUTED
        seen = set()
        while parent in links and parent not in seen:
            seen.add(parent)
            utm, parent = (sets[parent], parent) if parent in sets else links[parent]
        sets |= dict.fromkeys(seen, utm)
    return sets


def _look_up_parents(db: Database, scope: Scope, parents: set[Parent]) -> dict[Parent, tuple[Utm, Parent]]:
    """Look up each parent's sale.

    An order alone means its first line; a transaction alone, the only sale with that id.
    """
    found: dict[Parent, tuple[Utm, Parent]] = {}
    for connector, order_id, txn_id, utm, parent in _read_sales(
        db, scope, "order_id", {key[1] for key in parents} - {""}
    ):
        found.setdefault((connector, order_id, ""), (utm, parent))
        found[connector, order_id, txn_id] = utm, parent
    for connector, _, txn_id, utm, parent in _read_sales(
        db, scope, "txn_id", {key[2] for key in parents if not key[1]}
    ):
        is_first = (connector, "", txn_id) not in found
        found[connector, "", txn_id] = (utm, parent) if is_first else (UNATTRIBUTED, ("", "", ""))
    links = {key: found.get(key) or found.get((key[0], key[1], "")) for key in parents}
    return {key: link for key, link in links.items() if link}


def _read_sales(db: Database, scope: Scope, column: str, ids: Iterable[str]) -> list[_Sale]:
    sql = f"""
        SELECT connector, order_id, txn_id, {_UTM}, {_PARENT} {_SALES} AND {column} IN {IDS}
        ORDER BY is_rebill, status != 'paid', transaction_at, line_position, txn_id
    """
    return [
        row
        for batch in split_for_binding(ids)
        for row in db.select(_Sale, sql, ids=encode_ids(batch), **scope.parameters)
    ]
