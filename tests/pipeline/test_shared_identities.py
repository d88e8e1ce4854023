"""An identity with more than 200 orders in 30 days is many buyers."""

from datetime import UTC, datetime, timedelta

from app.store.tables.sales import Sales
from tests.support.brand import ok, sale

START = datetime(2026, 3, 2, tzinfo=UTC)


def write_orders(count, every=timedelta(hours=1)):
    lines = (f"{number},1,till,{START + number * every},10\n" for number in range(count))
    return "order_id,txn_id,customer_id,transaction_at,amount\n" + "".join(lines)


def test_the_201st_order_takes_the_identity_from_all_and_its_removal_gives_it_back(brand):
    brand.load(write_orders(200))
    assert brand.totals("initial_sales", "upsells", "unknown") == [8, 192, 0]
    brand.send(sale("last", "10", customer="till"))
    assert brand.totals("initial_sales", "upsells", "unknown") == [0, 0, 201]
    assert brand.coverage() == {"shared_identity": (201, "2010.00")}
    assert brand.get("orders", limit=1)["items"][0]["running_totals"] is None
    brand.send(sale("last", "10", customer="someone else"))
    assert brand.totals("initial_sales", "upsells", "unknown") == [9, 192, 0]


def test_as_many_orders_over_a_longer_time_are_one_buyers(brand):
    brand.load(write_orders(500, every=timedelta(days=30) / 200))
    assert brand.totals("unknown") == [0]


def test_a_further_sale_does_not_read_the_whole_history(brand, monkeypatch):
    brand.load(write_orders(3_000))
    sizes, read_frame = [], Sales.read_frame

    def measure(*arguments):
        sizes.append(len(frame := read_frame(*arguments)))
        return frame

    monkeypatch.setattr(Sales, "read_frame", measure)
    brand.send(sale("more", "10", customer="till"))
    assert brand.totals("unknown") == [3_001]
    assert 200 < sum(sizes) <= 400


def test_the_remedy_in_the_explanation_makes_a_wholesaler_one_buyer(brand):
    brand.load(write_orders(500))
    [timeline] = brand.get("orders/0/explanation")["orders"][0]["timelines"]
    customer = timeline["customer_identity_sha"]
    assert f"add {customer} to the connector's option real_identities" in str(timeline)

    reply = ok(brand.http.put(brand.connector_path, json={"options": {"real_identities": [customer]}}))
    brand.settle()
    assert reply["warnings"] == []
    assert brand.totals("initial_sales", "upsells", "unknown") == [20, 480, 0]

    ok(brand.http.put(brand.connector_path, json={"options": {"real_identities": None}}))
    brand.settle()
    assert brand.totals("unknown") == [500]
