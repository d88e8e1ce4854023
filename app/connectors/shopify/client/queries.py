"""The GraphQL documents, and the outer shapes of their replies.

An order stays a plain object until `nodes.py` reads it, so that a bad one cannot fail its page.
"""

from typing import Any

from msgspec import Struct

Node = dict[str, Any]


class Shape(Struct, rename="camel"):
    pass


class PageInfo(Shape):
    has_next_page: bool
    end_cursor: str | None = None


class Page(Shape):
    nodes: list[Node]
    page_info: PageInfo


class Listing(Shape):
    page: Page


class Nested(Shape):
    parent: Listing | None


class One(Shape):
    node: Node | None


class Count(Shape):
    count: int
    precision: str


class Counted(Shape):
    orders_count: Count


class Scope(Shape):
    handle: str


class Installation(Shape):
    access_scopes: list[Scope]


class Installed(Shape):
    current_app_installation: Installation


class UserError(Shape):
    message: str


class Mutated(Shape):
    user_errors: list[UserError]


class Subscribed(Shape):
    result: Mutated


def _select_nodes(fields: str) -> str:
    return f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }}"


_SHOP = "{ shopMoney { amount } }"
_BOTH = "{ shopMoney { amount currencyCode } presentmentMoney { amount currencyCode } }"
_PRICED = f"discountAllocations {{ allocatedAmountSet {_SHOP} }} taxLines {{ priceSet {_SHOP} }}"

# Each connection's own arguments, its size within a page of orders, and its fields.
_Connections = dict[str, tuple[str, int, str]]
_OF_ORDER: _Connections = {
    "lineItems": (
        "",
        30,
        f"""id sku title quantity currentQuantity isGiftCard customAttributes {{ key value }}
        originalUnitPriceSet {_SHOP} {_PRICED}""",
    ),
    "shippingLines": ("includeRemovals: true", 4, f"isRemoved originalPriceSet {_SHOP} {_PRICED}"),
}
_OF_REFUND: _Connections = {
    "transactions": ("", 4, f"kind status test amountSet {_SHOP}"),
    "refundLineItems": ("", 12, f"lineItem {{ id }} quantity subtotalSet {_SHOP} totalTaxSet {_SHOP}"),
    "refundShippingLines": ("", 2, f"subtotalAmountSet {_SHOP}"),
    "orderAdjustments": ("", 2, f"amountSet {_SHOP}"),
}


def _select_first_pages(connections: _Connections) -> str:
    return " ".join(
        f"{name}(first: {n} {more}) {_select_nodes(fields)}" for name, (more, n, fields) in connections.items()
    )


def _build_page_queries(kind: str, connections: _Connections) -> dict[str, str]:
    found = {}
    for name, (more, _, fields) in connections.items():
        found[name] = f"""query More($id: ID!, $first: Int!, $after: String) {{
          parent: node(id: $id) {{
            ... on {kind} {{ page: {name}(first: $first, after: $after {more}) {_select_nodes(fields)} }}
          }}
        }}"""
    return found


# `transactions` and `refunds` are plain lists, which `first` would cut short without a sign.
_ORDER = f"""
  id name createdAt updatedAt cancelledAt test email tags sourceName taxesIncluded currencyCode displayFinancialStatus
  processedAt edited discountCodes customer @include(if: $withCustomer) {{ id }} totalTaxSet {_SHOP}
  totalPriceSet {_BOTH} currentTotalPriceSet {_SHOP} totalOutstandingSet {_SHOP}
  customerJourneySummary {{ lastVisit {{ landingPage utmParameters {{ source medium campaign content term }} }} }}
  {_select_first_pages(_OF_ORDER)}
  transactions {{ id kind status parentTransaction {{ id }} amountSet {_BOTH} }}
  refunds {{ id createdAt processedAt {_select_first_pages(_OF_REFUND)} }}
  disputes {{ id initiatedAs status }}
"""
_DISPUTE = "id type status initiatedAt finalizedOn amount { amount currencyCode } reasonDetails { reason } order { id }"
_SALES = _select_nodes(f"id actionType quantity totalAmount {_SHOP} ... on ProductSale {{ lineItem {{ id }} }}")

SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"
COUNT = "query Count($search: String!, $limit: Int!) { ordersCount(query: $search, limit: $limit) { count precision } }"
ORDERS = f"""query Orders($search: String!, $sort: OrderSortKeys!, $first: Int!, $after: String,
  $withCustomer: Boolean!) {{
  page: orders(query: $search, sortKey: $sort, first: $first, after: $after) {_select_nodes(_ORDER)}
}}"""
ORDER = f"query Order($id: ID!, $withCustomer: Boolean!) {{ node: order(id: $id) {{ {_ORDER} }} }}"
MORE_OF_ORDER = _build_page_queries("Order", _OF_ORDER)
MORE_OF_REFUND = _build_page_queries("Refund", _OF_REFUND)
AGREEMENTS = f"""query Agreements($id: ID!, $first: Int!, $after: String, $salesAfter: String) {{
  parent: order(id: $id) {{ page: agreements(first: $first, after: $after)
    {_select_nodes(f"id reason happenedAt app {{ title }} sales(first: 50, after: $salesAfter) {_SALES}")}
  }}
}}"""
DISPUTES = f"""query Disputes($search: String!, $first: Int!, $after: String) {{
  page: disputes(query: $search, first: $first, after: $after) {_select_nodes(_DISPUTE)}
}}"""
DISPUTE = f"query Dispute($id: ID!) {{ node: dispute(id: $id) {{ {_DISPUTE} }} }}"
SUBSCRIBE = """mutation Subscribe($topic: WebhookSubscriptionTopic!, $uri: String!) {
  result: webhookSubscriptionCreate(topic: $topic, webhookSubscription: {uri: $uri, format: JSON}) {
    userErrors { message }
  }
}"""
