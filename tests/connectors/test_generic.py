import pytest

from tests.support.brand import sale
from tests.vendors.generic import webhook


@pytest.mark.parametrize(
    ("fields", "row"),
    [
        ({"amount": "-5"}, ("refund:1", "refund", "-5.00")),
        ({"amount": "5", "type": "Chargeback"}, ("chargeback:1", "chargeback", "-5.00")),
        ({"amount": " ", "unit_price": "0.125", "quantity": 3}, ("1", "initial_sale", "0.375")),
        ({"amount": "0", "type": "upsell"}, ("1", "upsell", "0.00")),
        ({"amount": "5", "legacy": True}, ("1", "unknown", "5.00")),
    ],
)
def test_a_record_as_a_row(brand, fields, row):
    brand.send(sale("a", None) | fields)
    assert brand.rows("txn_id", "transaction_class", "net_value") == [row]


def test_each_bad_record_fails_alone_with_its_cause(brand):
    bad = {
        "amount is not a number": {"amount": float("nan")},
        "amount is out of range": {"amount": 1e30},
        "amount is missing": {"amount": None, "unit_price": "5"},
        "amount holds a list": {"amount": [5]},
        "this sale is negative": {"amount": "-5", "type": "sale"},
        "transaction_at is out of range": {"transaction_at": "2999-01-01T00:00:00Z"},
        "updated_at is not a time": {"updated_at": "yesterday"},
        "currency ABC is unknown": {"currency": "abc"},
        "type is unknown": {"type": "buyer@example.com"},
        "txn_id is missing": {"txn_id": ""},
        "order_id is missing": {"order_id": None},
        "order_id is longer": {"order_id": "x" * 256},
        "has rounded order_id": {"order_id": "1.20253E+17"},
        "may not start with": {"txn_id": "refund:1"},
    }
    brand.send([*(sale(f"o{i}", "5") | fields for i, fields in enumerate(bad.values())), sale("good", "7.00"), 5])
    causes = [failure["cause"] for failure in brand.failures()]
    for expected, cause in zip([*bad, "not a JSON object"], causes, strict=True):
        assert expected in cause
        assert "example.com" not in cause
    assert brand.totals() == "7.00"


def test_an_unknown_status_is_kept_and_shown(brand):
    brand.send(sale("a", "5.00", status="on hold"))
    assert (brand.totals(), brand.coverage()) == ("0.00", {"unrecognized": (1, "5.00")})


def test_two_states_in_one_delivery_need_updated_at_to_order_them(brand):
    ordered = [sale("b", "2", updated_at="2026-03-03T00:00:00Z"), sale("b", "9", updated_at="2026-03-02T00:00:00Z")]
    brand.send([sale("a", "1"), sale("a", "5"), *ordered, sale("c", "3"), sale("c", "3.00")])
    assert brand.rows("order_id", "net_value") == [("b", "2.00"), ("c", "3.00")]
    assert [failure["line"] for failure in brand.failures()] == [1, 2]


def test_a_late_redelivery_does_not_undo_a_correction(brand):
    brand.deliver(webhook(sale("a", "40"), "first"), webhook(sale("a", "35")), webhook(sale("a", "40"), "first"))
    assert brand.totals() == "35.00"


def test_the_payload_keeps_the_known_fields_and_nobodys_details(brand):
    brand.send(sale("a", 5, customer="cus_81", email="buyer@example.com", name="Given", utm_term="buyer@example.com"))
    [row] = brand.rows()
    assert row["source_payload"] == {
        "order_id": "a",
        "transaction_at": "2026-03-02T10:00:00Z",
        "amount": "5",
        "utm_term": "[email]",
    }
    assert (row["customer_identity_source"], len(row["email_sha"])) == ("customer_id", 64)


def test_half_a_surrogate_pair_blocks_nothing(brand):
    brand.send(sale("a", "5.00", product_name="tea \ud83c"))
    assert brand.rows("product_name") == ["tea ?"]
