"""What each cart says besides the amount: products, tax, shipping, dimensions, and the history of reversals."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.brand import sale
from tests.vendors import checkout_champ, clickbank, converge, ultracart
from tests.vendors.cake import Cake
from tests.vendors.checkout_champ import CheckoutChamp
from tests.vendors.sticky import Sticky

AT = datetime(2026, 3, 2, 16, 30, tzinfo=UTC)
MARCH = "2026-03-01", "2026-03-05"
MONTH = timedelta(days=31)
PARTS = ("net_revenue", "tax", "shipping", "unsplit_revenue")
DIMENSIONS = ("funnel", "affiliate", "coupon", "country", "card_brand", "billing_cycle")


@pytest.fixture
def pull(connect, unpaced):
    def pull_march(simulator):
        brand = connect(simulator)
        assert brand.pull(*MARCH)["error"] is None
        return brand

    return pull_march


def sum_by(brand, group):
    return {row["key"]: row["net_revenue"] for row in brand.report(group_by=group)["rows"]}


def test_checkout_champ_gives_each_product_its_share(stack, pull):
    crm = stack.enter_context(CheckoutChamp())
    beans = checkout_champ.item("30.00", shipping="5.00", salesTax="2.40")
    mug = checkout_champ.item("10.00", productId="9", salesTax="0.80")
    crm.transact(AT, "48.20", items=[beans, mug], affId="77")
    brand = pull(crm)
    assert sum_by(brand, "product") == {"7": "37.40", "9": "10.80"}
    assert brand.totals(*PARTS) == ["48.20", "3.20", "5.00", "0.00"]
    assert set(brand.rows(*DIMENSIONS)) == {("Coffee funnel", "77", None, "US", "visa", 0)}


def test_sticky_gives_each_product_its_share(stack, pull):
    crm = stack.enter_context(Sticky())
    products = [
        {"product_id": "21", "price": "15.00", "product_qty": "2", "step_number": "1"},
        {"product_id": "22", "price": "10.00", "product_qty": "1", "step_number": "2"},
    ]
    details = {"afid": "A7", "billing_country": "ca", "cc_type": "master"}
    crm.sell(AT, "48.00", products=products, order_sales_tax_amount="3.00", shipping_amount="5.00", **details)
    brand = pull(crm)
    assert sum_by(brand, "product") == {"21": "36.00", "22": "12.00"}
    assert brand.totals(*PARTS, "upsell_revenue") == ["48.00", "3.00", "5.00", "0.00", "12.00"]
    assert set(brand.rows(*DIMENSIONS)) == {("4", "A7", None, "CA", "mastercard", 0)}


def test_clickbank_notifies_its_tax_and_shipping(stack, connect):
    bank = stack.enter_context(clickbank.ClickBank())
    lines = clickbank.Line("42.80", tax="2.80"), clickbank.Line("21.40", "audio", "BUMP", "1.40")
    told = clickbank.notification(clickbank.Txn("AB12CD34", AT, "64.20", lines))
    told |= {"totalTaxAmount": 4.2, "totalShippingAmount": 0, "affiliate": "Blogger"}
    brand = connect(bank, credentials={})
    brand.deliver((clickbank.envelope(clickbank.encoded(told), bank.secret), {}))
    assert brand.totals(*PARTS) == ["64.20", "4.20", "0.00", "0.00"]
    assert set(brand.rows(*DIMENSIONS)) == {("12", "blogger", None, None, "visa", None)}


def test_ultracart_spreads_its_tax_and_shipping(stack, pull):
    cart = stack.enter_context(ultracart.UltraCart())
    amounts = {"total": "88.01", "tax": "3.01", "shipping_handling_total": "7", "shipping_handling_total_discount": "2"}
    cart.sell(
        AT,
        "88.01",
        items=[ultracart.item("SOAP", "60.00"), ultracart.item("DISH", "20.00")],
        summary={name: ultracart.money(amount) for name, amount in amounts.items()},
        checkout={"upsell_path_code": "BATH"},
        coupons=[{"coupon_code": "SUDS"}],
    )
    brand = pull(cart)
    assert brand.totals(*PARTS) == ["88.01", "3.01", "5.00", "0.00"]
    assert set(brand.rows("funnel", "coupon")) == {("BATH", "SUDS")}


def test_converge_spreads_its_tax_and_shipping(new_brand):

    placed = converge.event("5501", 97.2, converge.item("A", 44, 2), converge.item("B", 1))
    placed["event_properties"] |= {"total_tax": 3.2, "total_shipping": 5, "coupon": "TEN"}
    brand = new_brand(vendor="converge", webhook_secret=converge.Converge.secret)
    brand.deliver(converge.push(placed))
    assert brand.totals(*PARTS) == ["97.20", "3.20", "5.00", "0.00"]
    assert set(brand.rows("coupon")) == {"TEN"}


def test_cake_names_its_affiliate_and_no_tax(stack, pull):
    network = stack.enter_context(Cake())
    network.convert(AT, "50.00", source_affiliate={"source_affiliate_id": 3, "source_affiliate_name": "Bean Blog"})
    brand = pull(network)
    assert sum_by(brand, "affiliate") == {"3": "50.00"}
    assert brand.totals(*PARTS) == ["50.00", "0.00", "0.00", "50.00"]


@pytest.mark.parametrize("as_file", [False, True])
def test_a_generic_refund_takes_its_sales_dimensions(brand, as_file):
    sold = sale("A", "50", tax="4", shipping="6", funnel="Tea", country="nz", card_brand="American Express")
    refunded = sale("A", "25", txn_id="2", type="refund", tax="2", shipping="3", funnel="", country="", card_brand="")
    if as_file:
        lines = [[*sold, "type"], [*sold.values(), "sale"], [*(refunded[name] for name in sold), "refund"]]
        brand.load("\n".join(map(",".join, lines)))
    else:
        brand.send([sold, refunded])
    assert brand.totals(*PARTS) == ["25.00", "2.00", "3.00", "0.00"]
    assert brand.rows("funnel", "country", "card_brand") == [("Tea", "NZ", "amex")] * 2
    assert sum_by(brand, "hour")["2026-03-02T10:00"] == "25.00"


@pytest.mark.parametrize("simulator", [Sticky, ultracart.UltraCart])
def test_a_second_refund_leaves_the_first_in_its_month(stack, pull, simulator):
    cart = stack.enter_context(simulator())
    order_id = cart.sell(AT, "100.00")
    cart.refund(order_id, "20.00", AT + MONTH)
    brand = pull(cart)
    cart.refund(order_id, "30.00", AT + 2 * MONTH)
    brand.pull(*MARCH)
    assert sum_by(brand, "month") == {"2026-03-01": "100.00", "2026-04-01": "-20.00", "2026-05-01": "-30.00"}
    assert brand.pull(*MARCH)["rows_written"] == 0


def test_a_chargeback_whose_mark_is_taken_off_stays_as_withdrawn(stack, pull):
    crm = stack.enter_context(Sticky())
    order_id = crm.sell(AT, "100.00")
    crm.charge_back(order_id, AT + MONTH)
    brand = pull(crm)
    crm.change(order_id, "chargeback", AT + 2 * MONTH, is_chargeback="0", chargeback_date="")
    brand.pull(*MARCH)
    assert brand.totals("net_revenue", "chargebacks", "disputes") == ["100.00", 0, 1]
