"""Profiles: a user's own, and the traps of the built-in ones."""

from decimal import Decimal

import pytest

from app.connectors.generic.profiles import load_profiles
from app.errors import Invalid, UnknownWords
from tests.support.files import net_revenue, previewed, rows_of

PROFILE = """\
name: Till
recognize: [Slip, Rung Up]
columns:
  order_id: Slip
  transaction_at: Rung Up
  amount: [Goods, Post, {column: Off, subtract: true}]
  refunded: Back
  status: State
rules:
  - {when: {Mode: test}, then: test}
  - {when: {State: [CLEARED, BANKED]}, then: paid}
  - {when: {Kind: sweep}, then: skip}
"""
TILL = """\
Till report
Slip,Rung Up,Goods,Post,Off,Back,State,Mode,Kind
1,2026-03-02 10:00,100,5,-10,20,cleared,live,
2,2026-03-02 11:00,50,,5,,Banked,live,
3,2026-03-02 12:00,70,,,,CLEARED,test,
,2026-03-02 13:00,-120,,,,done,live,Sweep
"""
STRIPE = "id,Created date (UTC),Amount,Amount Refunded,Status,Captured,Mode,Disputed Amount,Dispute Status\n"
PAYPAL = "Date,Time,TimeZone,Type,Status,Gross,Transaction ID,Reference Txn ID,From Email Address,Balance Impact\n"


def test_a_users_profile_sums_columns_and_applies_its_rules():
    assert net_revenue(TILL, profile=PROFILE) == 120
    assert previewed(TILL, profile=PROFILE).task.skipped == 2


def test_a_map_and_a_rule_go_on_top_of_a_profile():
    assert net_revenue(TILL, "amount=Goods", profile=PROFILE, rule=("Slip=2:voided",)) == 80


def test_a_column_that_a_users_profile_names_must_exist():
    with pytest.raises(Invalid, match="no column 'Back' for refunded"):
        previewed(TILL.replace("Back", "Returned"), profile=PROFILE)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("  refunded: Back", "  refund: Back", 7, "'refund' is not one of"),
        ("rules:", "rule:", 9, "'rule' is not one of"),
        ("then: skip", "then: drop", 12, "then must be one of"),
        ("{when: {Mode: test}, then: test}", "{then: test}", 10, "needs a condition"),
        ("  status: State", "  order_id: State", 8, "given twice"),
        ("[Slip, Rung Up]", "[Slip, Rung Up", 2, "not YAML"),
        ("  order_id: Slip", "\torder_id: Slip", 4, "not YAML"),
        ("Slip\n", "{column: Slip, pattern: '(?=a)(b)'}\n", 4, "one group"),
        ("name: Till", "name: &a Till\nsource: *a", 2, "Aliases"),
        ("name: Till", "name: " + "[" * 5_000, 1, "nested too deeply"),
        ("name: Till", "timezone: Mars/Olympus", 1, "timezone must be"),
    ],
    ids=range(11),
)
def test_a_bad_profile_names_its_line(old, new, line, cause):
    with pytest.raises(Invalid, match=f"Line {line} of the profile: .*{cause}"):
        previewed(TILL, profile=PROFILE.replace(old, new, 1))


def test_an_unknown_profile_lists_the_built_in_ones():
    with pytest.raises(Invalid, match="stripe-payments"):
        previewed(TILL, profile="strip")


@pytest.mark.parametrize("profile", load_profiles().values(), ids=list(load_profiles()))
def test_each_built_in_profile_is_recognised_by_its_own_headers_and_needs_no_others(profile):
    headers = [names[0] for names in profile.recognize]
    assert previewed(",".join(headers).upper() + "\n").task.profile.name == profile.name


def test_no_profile_reads_a_known_layout_by_its_headers_alone():
    content = STRIPE + "ch_1,2026-03-02 10:00,10,0,Paid,true,Live,,\n"
    assert previewed(content, "order_id=id", profile="none").task.profile.name == ""


@pytest.mark.parametrize(
    ("cells", "net"),
    [
        ("10,4,Paid,true,Live,,", 6),
        ("10,10,Refunded,true,Live,,", 0),
        ("10,0,Failed,false,Live,,", 0),
        ("10,10,canceled,false,Live,,", 0),
        ("10,0,Paid,false,Live,,", 0),
        ("10,0,Paid,true,Test,,", 0),
        ("10,0,Paid,true,Live,7,lost", 3),
        ("10,0,Paid,true,Live,10,won", 10),
        ("10,0,Paid,true,Live,10,warning_closed", 10),
    ],
)
def test_stripe_payments(cells, net):
    assert net_revenue(f"{STRIPE}ch_1,2026-03-02 10:00,{cells}\n") == net


def test_a_layouts_own_zone_outranks_the_settings():
    [sale] = rows_of(f"{STRIPE}ch_1,2026-03-02 10:00,10,0,Paid,true,Live,,\n", timezone="Asia/Tokyo")
    assert sale.transaction_at.hour == 10


def test_stripes_adjustments_are_asked_about():
    content = (
        "id,Type,Source,Amount,Fee,Created (UTC)\nt1,charge,ch_1,9,1,\nt2,adjustment,du_1,-9,15,\nt3,payout,,-5,0,\n"
    )
    with pytest.raises(UnknownWords, match="adjustment"):
        previewed(content)
    assert net_revenue(content, rule=("Type=adjustment:chargeback",)) == 0


def test_paypal_counts_only_buyers_payments_and_refunds_to_them():
    lines = [
        "Website Payment,Refunded,100.00,A,,ann@example.com,Credit",
        "Payment Refund,Completed,-30.00,B,A,shop@example.com,Debit",
        "Website Payment,Completed,-55.00,C,,shop@example.com,Debit",
        "Payment Refund,Completed,55.00,D,C,supplier@example.com,Credit",
        "Invoice Sent,Paid,100.00,E,,shop@example.com,Memo",
        "Account Hold for Open Authorization,Pending,-9.00,F,,,Debit",
        "Reversal of General Account Hold,Completed,9.00,G,F,,Credit",
    ]
    sale, refund = rows_of(PAYPAL + "".join(f"03/13/2026,06:00:00,PDT,{line}\n" for line in lines))
    assert (sale.net_value, refund.net_value) == (100, -30)
    assert refund.parent_txn_id == sale.txn_id
    assert refund.customer_identity_sha is None


def test_webtoffee_adds_up_the_refunds_inside_a_cell():
    refunds = "amount:4.50|reason:late|date:2026-04-01 09:00:00;amount:1.25|reason:|date:2026-04-02 09:00:00"
    content = f"order_id,order_date,status,order_total,refund_items\n1,2026-03-02 10:00,processing,20,{refunds}\n"
    _, refund = rows_of(content)
    assert (refund.net_value, refund.transaction_at.month) == (Decimal("-5.75"), 4)


def test_woocommerce_counts_a_refunded_orders_repeated_figures_once():
    header = "Order Number,Order Status,Order Date,Order Refund Amount,Order Total Amount,Item Name\n"
    assert [row.net_value for row in rows_of(header + "1,Refunded,,50,50,Tea\n1,Refunded,,50,50,Cup\n")] == [50, -50]


def test_digistore_marks_later_instalments_as_rebills():
    header = "Order ID;Payment no.;Transaction ID;Transaction type;Gross amount\n"
    assert [row.is_rebill for row in rows_of(header + "A;1;1;payment;9\nA;2;2;payment;9\n")] == [False, True]


def test_gumroad_never_reverses_more_than_the_sale():
    header = "Purchase ID,Purchase Email,Sale Price ($),Partial Refund ($),Fully Refunded?,Disputed?,Dispute Won?\n"
    assert [row.net_value for row in rows_of(header + "a,,50,20,0,1,0\n")] == [50, -20, -30]
    assert net_revenue(header + "a,,50,20,1,0,0\nb,,50,0,0,1,1\n") == 50


@pytest.mark.parametrize("discount", ["-3.00", "3.00"])
def test_amazon_takes_a_promotion_off_whichever_sign_it_has(discount):
    header = "order-id\torder-item-id\tpurchase-date\titem-price\titem-tax\titem-promotion-discount\n"
    assert net_revenue(f"{header}A\t1\t\t20.00\t1.60\t{discount}\n") == Decimal("18.60")


def test_a_rule_for_a_paypal_sale_does_not_take_in_the_owners_spending():
    lines = ["General Payment,Completed,9.00,A,,,Credit", "General Payment,Completed,-4.00,B,,,Debit"]
    content = PAYPAL + "".join(f"03/13/2026,06:00:00,PDT,{line}\n" for line in lines)
    assert net_revenue(content, rule=("Type=General Payment:sale",)) == 9
