"""Files in no known layout: their words, their refunds, and the options that their errors suggest."""

import re
import shlex
from decimal import Decimal

import pytest

from app.errors import Invalid, UnknownWords
from tests.support.files import net_revenue, previewed, rows_of

STATES = "Order No,Total,Status\n1,10,Completed\n2,20,processing\n3,30.50,Processing\n4,40,On hold\n5,50,FAILED\n"


def suggested_maps(content):
    with pytest.raises(Invalid) as refusal:
        previewed(content)
    return [shlex.split(option)[0] for option in re.findall(r"--map ('[^']*'|\S+)", str(refusal.value))]


def test_unknown_words_stop_the_import_and_are_listed_with_their_lines_and_money():
    with pytest.raises(UnknownWords, match=r"Status is 'processing' on 2 lines, worth 50\.50 USD") as refusal:
        previewed(STATES)
    listed = [(word.word, word.lines, word.amounts) for word in refusal.value.words]
    assert listed == [("processing", 2, {"USD": Decimal("50.50")}), ("On hold", 1, {"USD": 40})]
    assert "--map" not in str(refusal.value)


def test_a_rule_explains_a_word_in_any_case():
    assert net_revenue(STATES, rule=("status=PROCESSING:paid", "Status=on-hold:pending")) == Decimal("60.50")


def test_a_rule_outranks_a_known_word_and_the_first_rule_wins():
    content = "Order No,Total,Status,Mode\n1,10,pending,live\n2,20,pending,sandbox\n"
    assert net_revenue(content, rule=("Mode=sandbox:test", "Status=pending:paid")) == 10


def test_a_rule_for_one_status_column_does_not_overrule_a_failure_in_another():
    content = "Order No,Total,Order Status,Payment Status\n1,10,open,paid\n2,20,open,failed\n"
    assert net_revenue(content, rule=("Order Status=open:paid",)) == 10


def test_a_word_does_not_matter_on_a_line_that_another_column_shows_to_be_unpaid():
    assert net_revenue("Order No,Total,Order Status,Payment Status\n1,10,completed,paid\n2,20,odd,failed\n") == 10


def test_a_damaged_line_fails_alone_whatever_its_words():
    seen = previewed("Order No,Total,Status\n1,10,paid\n2,ten,Jane Doe\n")
    assert (seen.records, seen.rejected) == (1, 1)


def test_an_email_is_not_listed_as_a_word():
    with pytest.raises(UnknownWords) as refusal:
        previewed("Order No,Total,Status\n1,10,jane@example.com\n")
    assert "jane" not in str(refusal.value)


def test_lines_that_are_not_sales_are_skipped_and_never_refunds():
    content = "Order No,Total,Type\n1,10,charge\n,-9,Payout\n2,-1,fee\n1,-2,refund\n"
    assert net_revenue(content) == 8
    assert previewed(content).task.skipped == 2


def test_a_way_to_pay_is_not_taken_for_a_type():
    assert net_revenue("Order No,Total,Payment Type\n1,10,Card\n2,20,Transfer\n") == 30


def test_refunds_are_not_written_when_no_sale_can_be_read():
    with pytest.raises(Invalid, match=r"No sale could be read.* Line 2"):
        previewed("Order No,Total,Type\n1,-10,sale\n2,-20,sale\n1,-10,refund\n")


@pytest.mark.parametrize(
    ("content", "net"),
    [
        ("Order No,Total,Status\n1,10,refunded\n2,20,paid\n", 20),
        ("Order No,Amount,Amount Refunded\n1,5,0.00\n2,6,1.50\n", Decimal("9.5")),
        ("Order No,Amount,Refund Amount\n1,5,-1\n", 4),
        ("Order No,Amount,Refunded?\n1,5,1\n2,6,0\n", 6),
        ("Order No,Amount,Refunded\n1,5,Yes\n2,6,No\n", 6),
        ("Order No,Amount,Chargeback\n1,5,true\n2,6,\n", 6),
        ("Order No,Amount,Status,Refunded Amount\n1,5,partially refunded,2\n2,6,refunded,6\n", 3),
        ("Order No,Amount,Status,Refunded Amount\n1,5,failed,5\n2,6,paid,\n", 6),
        ("Order No,Amount,Status\n1,5,paid\n1,-5,refunded\n", 0),
    ],
)
def test_a_refund_beside_its_sale_is_counted(content, net):
    assert net_revenue(content) == net


def test_a_refund_beside_its_sale_has_its_own_date_where_the_file_gives_one():
    content = "Order No,Date,Total,Refunded Amount,Refund Date\n1,2026-03-02 10:00,5,2,2026-04-01 09:00\n"
    sale, refund = rows_of(content)
    assert (refund.transaction_at.month, refund.parent_txn_id, refund.net_value) == (4, sale.txn_id, -2)


def test_a_partial_refund_without_its_amount_is_not_guessed():
    with pytest.raises(UnknownWords, match="partially refunded"):
        previewed("Order No,Total,Status\n1,5,partially refunded\n")


def test_a_refund_that_repeats_on_the_lines_of_an_order_is_asked_about():
    content = "Order No,Item,Line Total,Refunded Amount\n1,tea,30,10\n1,pot,20,10\n"
    assert suggested_maps(content)[:2] == ["order_refunded=Refunded Amount", "line_refunded=Refunded Amount"]
    assert net_revenue(content, "order_refunded=Refunded Amount") == 40
    assert net_revenue(content, "line_refunded=Refunded Amount") == 30


def test_several_columns_for_the_amount_are_added():
    content = 'Order No,Goods,Post\n1,"1,000.10",0.20\n2,5,\n3,,\n'
    seen = previewed(content, "amount=Goods", "amount=Post")
    assert [record.row.net_value for record in seen.first_records] == [Decimal("1000.30"), 5]
    assert (seen.task.mapping["amount"], seen.rejected) == ("Goods + Post", 1)


def test_a_part_of_a_sum_that_cannot_be_read_fails_its_line():
    [failed] = previewed("Order No,Goods,Post\n1,5,1\n2,5,free\n", "amount=Goods", "amount=Post").first_rejected
    assert "Post" in failed.cause


def test_a_detail_that_cannot_be_read_does_not_lose_the_sale():
    assert net_revenue("order_id,amount,shipping\n1,5,Express\n2,6,1.00\n") == 11


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Order No,Quantity,Line Value,VAT Amount\n1,5,50,10\n", ["amount=Line Value"]),
        ("Order No,Charged,Fee Amount,Net Amount,Payout Total\n1,50,2,48,48\n", ["amount=Charged"]),
        ("Order No,Quantity,Extended Price\n1,5,50\n", ["amount=Extended Price"]),
        ("Order No,Amount Type,VAT Amount\n1,gross,10\n", ["amount=COLUMN"]),
        ("Order Date,Customer ID,Payment Ref,Total\n2026-03-02,7,A1,5\n", ["order_id=Payment Ref"]),
    ],
)
def test_only_a_column_whose_name_and_values_fit_is_suggested(content, options):
    assert suggested_maps(content) == options


def test_a_price_that_may_be_of_a_unit_or_of_the_line_is_shown_with_both_totals():
    with pytest.raises(Invalid) as refusal:
        previewed("Order No,Quantity,Price\n1,5,10\n")
    assert "--map unit_price=Price (all lines add up to 50.00)" in str(refusal.value)
    assert "--map amount=Price (all lines add up to 10.00)" in str(refusal.value)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("Status", "COLUMN=VALUE:RESULT"),
        ("Status=x:good", "must end with one of"),
        ("State=x:paid", "no column 'State'"),
    ],
)
def test_a_wrong_rule_is_refused(rule, cause):
    with pytest.raises(Invalid, match=cause):
        previewed(STATES, rule=(rule,))


def test_a_file_may_have_many_columns_of_statuses_up_to_a_limit():
    def build(count):
        return f"order_id,amount{''.join(f',status {n}' for n in range(count))}\n1,5{',failed' * count}\n"

    rules = tuple(f"status {number % 30}=word {number}:paid" for number in range(500))
    assert net_revenue(build(30), rule=rules) == 0
    with pytest.raises(Invalid, match="More than 30 columns hold status"):
        previewed(build(1_900))
