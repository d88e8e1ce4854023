"""The marks that Zipify OneClickUpsell leaves on an order."""

from app.connectors.shopify.bodies import Line

TAGS = ("OCU Zipify Post-Purchase Upsell Bought", "OCU Zipify TY Upsell Bought")
_FREE_GIFT = "_ocu_free_product_tier_id"


def marks(line: Line) -> list[str]:
    """The names of the line's OCU properties that have a value. Other properties may be personal."""
    given = line.properties or []
    if isinstance(given, dict):
        given = [given] if "name" in given else [{"name": k, "value": v} for k, v in given.items()]
    names = (str(entry.get("name")) for entry in given if entry.get("value") not in (None, ""))
    return [name for name in names if name.startswith("_ocu_")]


def is_offer(line: Line) -> bool:
    found = marks(line)
    return bool(found) and _FREE_GIFT not in found and line.discounted > 0
