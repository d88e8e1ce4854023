import pytest

from app.ledger.models import Status, TimestampTrust, TransactionClass
from tests.support.rows import classify, row

DAYS = ["Mon", "Tue", "Wed", "Thu"]
GIVEN = {
    "declined": {"status": Status.DECLINED},
    "renewal": {"is_rebill": True},
    "offer": {"explicit_class": TransactionClass.UPSELL},
    "bonus": {"explicit_class": TransactionClass.INITIAL_COMPONENT},
    "free": {"amount": "0"},
    "inferred": {"transaction_timestamp_trust": TimestampTrust.INFERRED},
    "untrusted": {"transaction_timestamp_trust": TimestampTrust.UNTRUSTED},
}


def verdicts(*rows):
    """In the order of the rows."""
    found = {(fact.order_id, fact.txn_id): verdict for fact, verdict in classify(rows)}
    return [found[fact.order_id, fact.txn_id] for fact in rows]


def assert_timeline(text):
    """Each line is one customer's order: a day, a time, any (facts), and what it must be classified as."""
    rows, expected = [], []
    for number, line in enumerate(text.strip().splitlines()):
        day, clock, *words = line.split()
        hour = DAYS.index(day) * 24 + sum(int(part) / 60**i for i, part in enumerate(clock.split(":")))
        facts = {name: value for word in words if word[0] == "(" for name, value in GIVEN[word[1:-1]].items()}
        rows.append(row(f"order-{number}", hour=hour, **facts))
        expected.append(" ".join(word for word in words if word[0] != "("))
    for arrival in (rows, rows[::-1]):
        found = dict(zip(arrival, verdicts(*arrival), strict=True))
        assert [describe(found[fact]) for fact in rows] == expected


def describe(verdict):
    if verdict.transaction_class == "unknown":
        return verdict.classification_method
    return f"{verdict.transaction_class} {verdict.upsell_sequence or ''}".strip()


def test_an_upsell_does_not_extend_the_window():
    assert_timeline("""
        Mon 11:30  initial_sale
        Mon 11:30  initial_component
        Mon 11:42  upsell 1
        Tue 10:15  upsell 2
        Tue 11:31  initial_sale
    """)


def test_the_window_includes_its_last_second():
    assert_timeline("""
        Mon 09:00:00  initial_sale
        Tue 09:00:00  upsell 1
        Tue 09:00:01  initial_sale
    """)


def test_only_a_paid_sale_opens_a_window():
    assert_timeline("""
        Mon 09:58  (renewal)    rebill
        Mon 09:59  (untrusted)  untrusted_timestamp
        Mon 10:00  (declined)   not_reportable
        Mon 10:01               initial_sale
        Mon 10:02  (renewal)    rebill
    """)


def test_a_paid_row_goes_before_a_free_one_at_the_same_instant():
    assert_timeline("""
        Mon 10:00  (free)  initial_component
        Mon 10:00          initial_sale
        Mon 10:05  (free)  upsell 2
        Mon 10:05          upsell 1
        Wed 10:00  (free)  initial_sale
    """)


def test_an_explicit_row_joins_the_window_that_covers_it_and_opens_none():
    assert_timeline("""
        Mon 09:00  (offer)             upsell
        Mon 10:00  (offer)             upsell 1
        Mon 10:00                      initial_sale
        Mon 10:30  (bonus)             initial_component
        Mon 11:00                      upsell 2
        Mon 12:00  (offer) (inferred)  upsell
        Tue 10:00  (offer)             upsell 3
        Tue 10:01  (offer)             upsell
    """)


def test_an_inferred_time_near_another_order_decides_nothing():
    assert_timeline("""
        Mon 10:00  (inferred)  ambiguous_chronology
        Tue 10:00              initial_sale
        Wed 10:01  (inferred)  initial_sale
    """)


def test_lines_of_one_order_do_not_make_each_other_ambiguous():
    lines = [row(txn=txn, transaction_timestamp_trust=TimestampTrust.INFERRED) for txn in "12"]
    found = [(v.transaction_class, v.classification_confidence) for v in verdicts(*lines)]
    assert found == [("initial_sale", 0.5), ("initial_component", 0.5)]


def test_ties_go_by_the_bytes_of_the_order_then_the_line_then_the_transaction():
    rows = [row("9"), row("10", "a", line_position=1), row("10", "c"), row("10", "b")]
    assert {(v.initial_order_id, v.initial_transaction_id) for v in verdicts(*rows)} == {("10", "b")}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"status": Status.TEST, "is_legacy": True, "is_refund": True}, ("unknown", "not_reportable", 0)),
        ({"is_legacy": True, "is_rebill": True}, ("unknown", "legacy", 0)),
        ({"is_chargeback": True, "is_refund": True, "is_rebill": True}, ("chargeback", "vendor_lifecycle", 1)),
        ({"is_refund": True, "is_rebill": True}, ("refund", "vendor_lifecycle", 1)),
        ({"is_rebill": True, "explicit_class": TransactionClass.UPSELL}, ("rebill", "vendor_lifecycle", 1)),
        ({"explicit_class": TransactionClass.UPSELL, "customer_identity_sha": None}, ("upsell", "vendor_explicit", 1)),
        ({"explicit_class": TransactionClass.INITIAL_SALE}, ("initial_sale", "vendor_explicit", 1)),
        ({"customer_identity_sha": None, "hour": None}, ("unknown", "missing_identity", 0)),
        ({"hour": None}, ("unknown", "missing_timestamp", 0)),
        (GIVEN["untrusted"] | {"awaiting_enrichment": True}, ("unknown", "awaiting_enrichment", 0)),
        ({}, ("initial_sale", "fixed_24h", 0.9)),
    ],
)
def test_the_first_rule_that_applies_decides(facts, expected):
    [verdict] = verdicts(row(**facts))
    assert (verdict.transaction_class, verdict.classification_method, verdict.classification_confidence) == expected


def test_customers_have_windows_of_their_own():
    rows = row("A"), row("B", hour=1, customer_identity_sha="another")
    assert [verdict.transaction_class for verdict in verdicts(*rows)] == ["initial_sale"] * 2


def refund(order="A", **facts):
    return row(order, "refund:1", "-5", hour=99, is_refund=True, **facts)


def test_a_reversal_of_an_unreportable_row_is_excluded_under_its_status():
    *_, verdict = verdicts(row(status=Status.TEST), row(txn="2"), refund(parent_txn_id="1"))
    assert verdict.excluded_as == "test"


def test_a_reversal_of_a_whole_order_counts_if_any_of_it_was_paid():
    *_, verdict = verdicts(row(status=Status.DECLINED), row(txn="2", hour=1), refund())
    assert (verdict.transaction_class, verdict.sale_order_id, verdict.sale_class) == ("refund", "A", None)


def test_a_reversal_finds_a_sale_in_another_order_only_if_its_id_is_unique():
    assert verdicts(row("A"), refund("R", parent_txn_id="1"))[-1].sale_order_id == "A"
    assert verdicts(row("A"), row("B"), refund("R", parent_txn_id="1"))[-1].sale_order_id is None
