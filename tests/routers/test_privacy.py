"""What reaches the ledger, and what a client's read key can learn from it."""

import re

import pytest

from app.ledger.identity import redact_contacts, redact_emails
from tests.support.brand import ok, sale

HASH = re.compile(r"\b[0-9a-f]{64}\b")
READS = (
    "transactions",
    "transactions?format=csv",
    "transactions?format=ndjson",
    "orders",
    "orders/A/explanation",
    "changes?since=2020-01-01",
)


def read_hashes(brand):
    headers = {"Authorization": f"Bearer {ok(brand.http.post(f'{brand.path}/keys'))['key']}"}
    found = [set(HASH.findall(brand.http.get(f"{brand.path}/{path}", headers=headers).text)) for path in READS]
    assert all(found), found
    return found


def test_two_clients_cannot_match_a_buyer_and_each_sees_one_name_for_them(new_brand):
    first, second = new_brand(), new_brand()
    for brand in (first, second):
        brand.send({"order_id": "A", "txn_id": "1", "amount": "5", "email": "ann@example.com"})
    of_first, of_second = set().union(*read_hashes(first)), set().union(*read_hashes(second))
    assert (len(of_first), len(of_second)) == (1, 1)
    assert of_first != of_second


def test_a_customer_is_replayed_by_the_name_that_replies_give(brand):
    brand.send(sale("A", "5.00"))
    [customer] = brand.rows("customer_identity_sha")
    assert brand.replay(customer=customer)["progress"]["total"] == 1


def test_an_email_as_an_id_does_not_reach_the_ledger_and_its_money_does(brand, runtime):
    content = "order_id,txn_id,amount\nann@example.com,x-ann@example.com,5\nbo@example.com,,7\ncy@example.com,,lots\n"
    brand.load(content, map="customer_id=")
    assert brand.load(content)["rows_written"] == 0
    assert brand.totals("net_revenue", "unique_orders") == ["12.00", 2]
    for table in ("marketing_sales", "sales_log", "failures"):
        sql = f"SELECT formatRow('TSV', *) FROM {table} WHERE client = {{client:String}}"
        assert "example.com" not in "".join(runtime.store.db.select_column(str, sql, client=brand.name))


@pytest.mark.parametrize(
    "email",
    ["jane.o'brien@example.com", "jane\u2019o@example.com", "jane%40example.com", "jane%2540example%252Ecom"],
)
def test_no_part_of_an_email_is_kept(email):
    assert redact_emails(f"to {email} now") == "to [email] now"


@pytest.mark.parametrize(
    "phone", ["+15555550100", "+44 20 7946 0958", "%2B15555550100", "(555) 555-0100", "555-555-0100", "tel:5555550100"]
)
def test_a_phone_number_is_replaced(phone):
    assert redact_contacts(f"sms {phone}") == "sms [phone]"


@pytest.mark.parametrize("value", ["120210000000001234", "2134567890", "sale_2026-03-02", "20%25+off", "a+12345678"])
def test_a_campaigns_id_or_name_is_kept(value):
    assert redact_contacts(value) == value


def test_a_phone_number_in_a_utm_value_does_not_reach_the_ledger(brand):
    brand.send(sale("A", "5.00", utm_content="+15555550100"))
    assert "5555550100" not in str(brand.rows())
