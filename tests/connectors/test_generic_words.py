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


def with_column(header, first, second):
    return f"Order ID,Total,{header}\n1,100,{first}\n2,200,{second}\n"


@pytest.mark.parametrize(
    ("header", "first", "second", "net"),
    [
        ("Gateway Response", "APPROVED", "DECLINED", 100),
        ("Status Description", "Approved", "Declined", 100),
        ("Item Type", "Sale", "Refund", -100),
        ("Paid", "Yes", "No", 100),
        ("Success", "true", "false", 100),
        ("Amount Returned", "0", "50", 250),
        ("Refund (USD)", "0", "50", 250),
        ("Refund Qty", "0", "1", 300),
        ("Refund Ref", "", "8812", 300),
        ("Refund Fee", "0", "3", 300),
        ("Commission Status", "paid", "pending", 300),
        ("Cancelled", "no", "no", 300),
        ("Description", "Tea", "Test", 300),
    ],
)
def test_a_column_changes_the_total_only_if_it_is_about_the_sales_money(header, first, second, net):
    assert net_revenue(with_column(header, first, second)) == net


@pytest.mark.parametrize(
    ("header", "first", "second", "answer", "net"),
    [
        ("Cancelled", "no", "yes", {"rule": ("Cancelled=yes:voided",)}, 100),
        ("Refund Status", "", "Denied", {"rule": ("Refund Status=Denied:paid",)}, 300),
        ("Refund Status", "none", "Approved", {"rule": ("Refund Status=Approved:refunded",)}, 100),
        ("Dispute Status", "", "lost", {"rule": ("Dispute Status=lost:charged_back",)}, 100),
        ("Type", "Sale", "Void", {"rule": ("Type=Void:voided",)}, 100),
        ("Status", "Paid", "Returned", {"rule": ("Status=Returned:refund",)}, -100),
        ("Returns", "0", "50", {"pairs": ["refunded=Returns"]}, 250),
        ("Sync Status", "success", "failed", {"pairs": ["status="]}, 300),
        ("Refund Date", "", "2026-03-05", {"pairs": ["refunded_at=", "transaction_at="]}, 300),
    ],
)
def test_a_column_that_may_change_the_total_is_asked_about(header, first, second, answer, net):
    content = with_column(header, first, second)
    with pytest.raises(Invalid, match=header):
        previewed(content)
    assert net_revenue(content, *answer.get("pairs", []), rule=answer.get("rule", ())) == net


@pytest.mark.parametrize(("header", "sale"), [("Entry Type", "Card payment"), ("Description", "Payment")])
def test_payouts_and_fees_are_never_refunds_whatever_the_sales_are_called(header, sale):
    assert net_revenue(f"Order No,Total,{header}\n1,40,{sale}\n2,-38,Payout\n3,-2,Fee\n") == 40


@pytest.mark.parametrize("columns", ["Unit Price,Quantity,Total\n1,10,3,25", "Amount,Tax,Total\n1,23,2,25"])
def test_columns_of_money_that_disagree_are_shown_with_their_totals(columns):
    with pytest.raises(Invalid, match=r"--map amount=Total \(all lines add up to 25\.00\)"):
        previewed(f"Order ID,{columns}\n")
    assert net_revenue(f"Order ID,{columns}\n", "amount=Total") == 25


def test_beside_a_fee_the_gross_amount_is_read():
    assert net_revenue("Order No,Gross,Fee,Total\n1,100,-3,97\n") == 100


def test_a_status_and_currency_on_an_orders_first_line_hold_for_its_others():
    rows = rows_of("Order No,Item,Line Total,Status,Currency\n1,tea,5,Failed,EUR\n1,pot,7,,\n")
    assert {(row.status, row.currency) for row in rows} == {("declined", "EUR")}
    assert net_revenue("Order No,Item,Total,Status\n1,tea,40,Paid\n1,pot,40,\n", "order_total=Total") == 40


def test_a_dispute_that_was_won_is_not_charged_back_twice():
    content = "Order No,Total,Type\nch,100,charge\ndu,-100,adjustment\ndu,100,adjustment\n"
    with pytest.raises(Invalid, match="both signs"):
        previewed(content, rule=("Type=adjustment:chargeback",))
    assert net_revenue(content, rule=("Order No=du:skip", "Type=adjustment:chargeback")) == 100
