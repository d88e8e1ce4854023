"""Choosing which connectors count in a client's totals, where no role has been stated."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from app.connectors import VENDORS
from app.errors import Invalid
from app.ledger.accounts import Connector, Role
from app.messages import Option


def require_no_other_cart(vendor: str, siblings: Sequence[Connector], with_sales: Collection[str]) -> None:
    """Refuse a new cart without a role, if another connector may already count its orders.

    `with_sales` names the siblings that have sales.
    """
    if not _is_cart(vendor):
        return
    carts = [sibling.name for sibling in siblings if _is_cart(sibling.vendor)]
    if carts:
        raise Invalid(
            f"This client already has a connector ({', '.join(carts)}), and an order that reaches two would "
            "be counted twice. State this one's role (",
            Option("role"),
            "): revenue if its orders are its own, or evidence if another connector holds them too.",
        )
    trackers = [name for name in _list_counted_trackers(siblings) if name in with_sales]
    if trackers:
        names = ", ".join(trackers)
        raise Invalid(
            f"This client's totals come from {names}, and an order that also reaches this connector would be "
            f"counted twice. State this one's role (",
            Option("role"),
            f"): evidence to go on counting {names}, or revenue if "
            f"its orders are its own. To count this one instead, first give {names} the role evidence.",
        )


def assign_default_roles(connectors: Sequence[Connector], with_sales: Collection[str]) -> list[Connector]:
    """Give a role to each tracker that has neither a stated role nor any sales.

    The oldest gets the role revenue, unless another connector could hold its orders. A connector with sales keeps
    its role, because a change would move totals that someone has already seen.
    """
    undecided = [tracker for tracker in connectors if not tracker.role_is_stated and tracker.name not in with_sales]
    decided = [connector for connector in connectors if connector not in undecided]
    has_other_source = any(connector.role is Role.REVENUE or _is_cart(connector.vendor) for connector in decided)
    roles = {tracker.name: Role.EVIDENCE for tracker in undecided}
    if undecided and not has_other_source:
        oldest = min(undecided, key=lambda tracker: (tracker.created_at, tracker.name))
        roles[oldest.name] = Role.REVENUE
    return [replace(connector, role=roles.get(connector.name, connector.role)) for connector in connectors]


def warn_of_double_counting(connector: Connector, siblings: Sequence[Connector]) -> list[str]:
    """Warn of each tracker that goes on counting beside a cart that has just begun to count."""
    if connector.role is not Role.REVENUE or not _is_cart(connector.vendor):
        return []
    return [
        f"{name} counts too, so an order that it shares with {connector.name} is counted twice. "
        f"If they share any, give {name} the role evidence."
        for name in _list_counted_trackers(siblings)
    ]


def _list_counted_trackers(connectors: Sequence[Connector]) -> list[str]:
    counted = [connector for connector in connectors if connector.role is Role.REVENUE]
    return [connector.name for connector in counted if VENDORS[connector.vendor].is_tracker]


def _is_cart(vendor: str) -> bool:
    return VENDORS[vendor].has_orders and not VENDORS[vendor].is_tracker
