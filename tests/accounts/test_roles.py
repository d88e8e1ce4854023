import pytest

from app.ledger.identity import resolve_merges
from tests.support.brand import ok


def put(brand, name, **settings):
    return ok(brand.http.put(f"{brand.path}/connectors/{name}", json={"vendor": name} | settings))


def roles(brand):
    return {connector["name"]: connector["role"] for connector in brand.get("connectors")["items"]}


def test_a_tracker_counts_only_until_the_client_has_a_cart(new_brand):
    brand = new_brand(vendor="hyros")
    put(brand, "ga4")
    put(brand, "meta_ads")
    assert roles(brand) == {"hyros": "revenue", "ga4": "evidence", "meta_ads": None}
    assert "hyros has no stated role, and is now evidence" in put(brand, "shopify")["warnings"][0]
    assert brand.report()["connectors"] == ["shopify"]


def test_a_stated_role_stands(new_brand):
    brand = new_brand(vendor="cake")
    put(brand, "cake", role="revenue")
    put(brand, "shopify")
    put(brand, "converge")
    assert roles(brand) == {"cake": "revenue", "shopify": "revenue", "converge": "evidence"}


@pytest.mark.parametrize("merges", ["ac bc cd", "cd ac bc", "dc ca cb bc"])
def test_merges_chain_in_any_order(merges):
    assert resolve_merges([*map(tuple, merges.split()), ("y", "x")]) == dict.fromkeys("abcd", "a") | {
        "x": "x",
        "y": "x",
    }
