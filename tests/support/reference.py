"""The rules for generic records, written as plainly as possible and sharing nothing with the product."""

from datetime import datetime, timedelta
from decimal import Decimal

FIELDS = (
    *("net_value", "transaction_class", "classification_method", "excluded_as"),
    *("initial_order_id", "initial_transaction_id", "upsell_sequence", "window_has_upsell", "sale_class"),
)
REVERSALS = ("refund", "chargeback")


def ledger_of(records):
    """The `FIELDS` of each row, by its order and transaction."""
    newest = {}
    for record in sorted(records, key=lambda record: record["updated_at"]):
        txn_id = f"{record['type']}:{record['txn_id']}" if record["type"] in REVERSALS else record["txn_id"]
        newest[record["order_id"], txn_id] = dict.fromkeys(FIELDS) | record | {"window_has_upsell": False}

    sales = [row for row in newest.values() if row["type"] not in REVERSALS]
    for row in sales:
        row["net_value"] = Decimal(row["amount"])
        first_rule(row, row["status"])
    for customer in {row["customer_id"] for row in sales} - {None}:
        apply_windows([row for row in sales if row["customer_id"] == customer])
    for row in newest.values():
        if row["type"] in REVERSALS:
            reverse(row, sales)
    return {key: tuple(row[field] for field in FIELDS) for key, row in newest.items()}


def has_exact_time(row):
    return "T" in (row["transaction_at"] or "")


def first_rule(row, status):
    if status != "paid":
        row.update(transaction_class="unknown", classification_method="not_reportable", excluded_as=status)
    elif row["type"] in ("refund", "chargeback", "rebill"):
        row.update(transaction_class=row["type"], classification_method="vendor_lifecycle")
    elif row["type"] == "upsell":
        row.update(transaction_class="upsell", classification_method="vendor_explicit")
    elif row["customer_id"] is None:
        row.update(transaction_class="unknown", classification_method="missing_identity")
    elif row["transaction_at"] is None:
        row.update(transaction_class="unknown", classification_method="missing_timestamp")
    elif not has_exact_time(row):
        row.update(transaction_class="unknown", classification_method="untrusted_timestamp")
    else:
        row.update(classification_method="fixed_24h")


def apply_windows(rows):
    def at(row):
        return datetime.fromisoformat(row["transaction_at"])

    placed = [r for r in rows if r["classification_method"] in ("fixed_24h", "vendor_explicit") and has_exact_time(r)]
    placed.sort(key=lambda r: (at(r), r["net_value"] == 0, r["order_id"].encode(), r["txn_id"].encode()))
    while opener := next((row for row in placed if row["transaction_class"] is None), None):
        opener["transaction_class"] = "initial_sale"
        upsells = 0
        for row in placed:
            if at(opener) <= at(row) <= at(opener) + timedelta(hours=24):
                row.update(initial_order_id=opener["order_id"], initial_transaction_id=opener["txn_id"])
                if row["transaction_class"] is None:
                    row["transaction_class"] = "initial_component" if at(row) == at(opener) else "upsell"
                if row["transaction_class"] == "upsell":
                    row["upsell_sequence"] = upsells = upsells + 1
        opener["window_has_upsell"] = upsells > 0


def reverse(row, sales):
    order = [sale for sale in sales if sale["order_id"] == row["order_id"]]
    named = [sale for sale in order if sale["txn_id"] == (row["parent_txn_id"] or row["txn_id"])]
    anywhere = [sale for sale in sales if sale["txn_id"] == row["parent_txn_id"]]
    if not named and len(anywhere) == 1:
        named = anywhere
    statuses = [sale["status"] for sale in named or order]
    inherited = "paid" if "paid" in statuses or not statuses else statuses[0]
    first_rule(row, inherited if row["status"] == "paid" else row["status"])
    row.update(net_value=-Decimal(row["amount"]), sale_class=named[0]["transaction_class"] if named else None)
