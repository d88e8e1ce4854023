"""Random customers' histories that between them reach every rule of the classifier."""

from app.ledger.models import Status, TimestampTrust, TransactionClass
from tests.support.rows import row

HOURS = [0, 0, 0, 1, 1, 23, 24, 24.5, 25, 48, 49, 99]
ODDITIES = [
    *[
        {"explicit_class": kind}
        for kind in (
            TransactionClass.UPSELL,
            TransactionClass.UPSELL,
            TransactionClass.INITIAL_COMPONENT,
            TransactionClass.INITIAL_SALE,
        )
    ],
    *[{"transaction_timestamp_trust": trust} for trust in (TimestampTrust.INFERRED, TimestampTrust.UNTRUSTED)],
    {"customer_identity_sha": None, "customer_identity_source": None},
    {"status": Status.DECLINED},
    {"is_rebill": True},
    {"transaction_timestamp_trust": TimestampTrust.INFERRED},
    {"transaction_timestamp_trust": TimestampTrust.UNTRUSTED, "awaiting_enrichment": True},
    {"hour": None},
    {"amount": "0"},
    {"is_rebill": True, "hour": 800},
    {"funnel": "tea", "country": "NZ", "order_name": "#1"},
    {"product_id": None, "product_name": "Tea"},
]
ODD_REVERSALS = [
    {"parent_txn_id": None},
    {"parent_txn_id": "nothing"},
    {"parent_order_id": None},
    {"parent_order_id": None, "order_id": "elsewhere"},
    {"is_chargeback": True},
    {"is_void": True},
    {"status": Status.PENDING},
    {"customer_identity_sha": "another", "customer_identity_source": "email"},
]


def make_history(chance, name):
    """One customer's rows, crowded round the edges of their windows. No id is shared with another history."""
    rows = []
    for order in chance.sample(["9", "10", "a", "b"], chance.randint(1, 4)):
        hour = chance.choice(HOURS)
        for line in range(chance.choice([1, 1, 2, 3])):
            facts = {"hour": hour, "customer_identity_sha": name, "line_position": chance.randrange(2)}
            odd = chance.choice(ODDITIES) if chance.random() < 0.25 else {}
            rows.append(row(f"{name}-{order}", f"{name}-{order}-{line}", **facts | {"product_id": f"p{line}"} | odd))
    for sale in chance.sample(rows, min(len(rows), chance.choice([0, 1, 1, 2]))):
        facts = {"parent_order_id": sale.order_id, "parent_txn_id": sale.txn_id, "is_refund": True}
        nobody = {"customer_identity_sha": None, "customer_identity_source": None}
        odd = dict(chance.choice(ODD_REVERSALS) if chance.random() < 0.3 else {})
        odd |= {field: f"{name}-{odd[field]}" for field in ("order_id", "customer_identity_sha") if field in odd}
        rows.append(row(sale.order_id, f"refund:{sale.txn_id}", "-5", 200, **facts | nobody | odd))
    return rows
