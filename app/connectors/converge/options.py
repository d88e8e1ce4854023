"""What a Converge connector can be told about its events."""

from app.connectors.base.contract import SalesOptions


class ConvergeOptions(SalesOptions):
    tags_property: str = "tags"
    """The property of an order that holds its Shopify tags."""
