"""Which connectors count in a client's totals, where nobody has said."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.connectors import VENDORS
from app.errors import Invalid
from app.ledger.accounts import Connector, Role


def require_no_other_cart(vendor: str, siblings: Sequence[Connector]) -> None:
    """Only a client's first cart may leave its role unsaid."""
    carts = [one.name for one in siblings if _is_cart(one.vendor)]
    if carts and _is_cart(vendor):
        raise Invalid(
            f"This client already has a connector ({', '.join(carts)}), and an order that reaches two would "
            "be counted twice. State this one's role (--role): revenue if its orders are its own, or evidence "
            "if another connector holds them too."
        )


def settled(connectors: Sequence[Connector]) -> list[Connector]:
    """A tracker without a stated role counts only while nothing else could hold its orders. The oldest goes first."""
    is_taken = any(one.role_is_stated and (one.role is Role.REVENUE or _is_cart(one.vendor)) for one in connectors)
    unstated = sorted((one.created_at, one.name) for one in connectors if not one.role_is_stated)
    counted = unstated[0][1] if unstated and not is_taken else None
    return [
        one if one.role_is_stated else replace(one, role=Role.REVENUE if one.name == counted else Role.EVIDENCE)
        for one in connectors
    ]


def _is_cart(vendor: str) -> bool:
    return VENDORS[vendor].has_orders and not VENDORS[vendor].is_tracker
