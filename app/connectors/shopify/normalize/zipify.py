"""The marks that Zipify OneClickUpsell leaves on an order."""

from app.connectors.shopify.options import matches_any
from app.connectors.shopify.schemas import LineItem, Order

TAGS = ("OCU Zipify Post-Purchase Upsell Bought", "OCU Zipify TY Upsell Bought")
_FREE_GIFT = "_ocu_free_product_tier_id"


def is_tagged(order: Order) -> bool:
    return matches_any(order.tag_list, TAGS)


def list_ocu_properties(line: LineItem) -> list[str]:
    """List the names of the line's OCU properties that have a value. Other properties may be personal."""
    given = line.properties or []
    if isinstance(given, dict):
        given = [given] if "name" in given else [{"name": k, "value": v} for k, v in given.items()]
    names = (str(entry.get("name")) for entry in given if entry.get("value") not in (None, ""))
    return [name for name in names if name.startswith("_ocu_")]


def is_offer(line: LineItem) -> bool:
    found = list_ocu_properties(line)
    return bool(found) and _FREE_GIFT not in found and line.discounted > 0
