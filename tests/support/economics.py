"""Checkouts and customers worked out plainly, from the rows that the API lists. The reports must agree with it."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from decimal import Decimal

AGES = (0, 30, 60, 90, 180, 365)
REVERSALS = ("refund", "chargeback")


def read_rows(brand, zone):
    rows = brand.rows(reportable=True, currency="USD")
    for row in rows:
        at = row["transaction_at"] and datetime.fromisoformat(row["transaction_at"]).astimezone(zone)
        row |= {"at": at, "day": at and at.date(), "amount": Decimal(row["net_value"])}
        row |= {"kind": row["transaction_class"], "product": row["product_id"] or row["product_name"]}
        row |= {"id": (row["order_id"], row["txn_id"]), "place": (row["order_id"], row["line_position"], row["txn_id"])}
    return rows


def add_up(rows, *kinds):
    return sum((row["amount"] for row in rows if not kinds or row["kind"] in kinds), Decimal(0))


def list_customers(rows):
    """Each one's dated rows, and their sales with the earliest first."""
    histories = defaultdict(list)
    for row in rows:
        if row["customer_identity_sha"] and row["at"]:
            histories[row["customer_identity_sha"]].append(row)
    for history in histories.values():
        sales = [row for row in history if row["kind"] not in REVERSALS]
        if sales:
            yield history, sorted(sales, key=lambda row: (row["at"].timestamp(), not row["amount"], row["place"]))


def list_checkouts(rows, start, end):
    """Each one's keys, its sales, and its reversals."""
    first_sales = {sales[0]["customer_identity_sha"]: sales[0]["at"] for _, sales in list_customers(rows)}
    for opener in rows:
        if opener["kind"] == "initial_sale" and opener["window_started_at"] and start <= opener["day"] <= end:
            sales = [row for row in rows if (row["initial_order_id"], row["initial_transaction_id"]) == opener["id"]]
            reversals = [
                row
                for row in rows
                if row["kind"] in REVERSALS and (row["checkout_order_id"], row["checkout_txn_id"]) == opener["id"]
            ]
            initial = [row for row in sales if row["kind"] != "upsell"]
            keys = opener | {
                "product": min(initial, key=lambda row: (-row["amount"], row["at"], row["place"]))["product"],
                "customer": "new" if first_sales[opener["customer_identity_sha"]] == opener["at"] else "returning",
                "hour": f"{opener['at']:%Y-%m-%dT%H}:00",
                **find_periods(opener["day"]),
            }
            yield keys, sales, reversals


def find_periods(day):
    return {"day": str(day), "week": str(day - timedelta(day.weekday())), "month": str(day.replace(day=1))}


def sum_funnels(rows, start, end, group_by):
    groups = defaultdict(Counter)
    for keys, sales, reversals in list_checkouts(rows, start, end):
        kinds = {row["kind"] for row in reversals}
        groups[tuple(keys[group] for group in group_by)].update(
            checkouts=1,
            upsold_checkouts=int(keys["window_has_upsell"]),
            initial_revenue=add_up(sales, "initial_sale", "initial_component"),
            upsell_revenue=add_up(sales, "upsell"),
            reversals=add_up(reversals),
            refunded_checkouts=int("refund" in kinds),
            charged_back_checkouts=int("chargeback" in kinds),
        )
    return {key: dict(sums) for key, sums in groups.items()}


def sum_paths(rows, start, end):
    paths = defaultdict(Counter)
    for keys, sales, reversals in list_checkouts(rows, start, end):
        for upsell in (row for row in sales if row["kind"] == "upsell"):
            its_own = [row for row in reversals if (row["sale_order_id"], row["sale_txn_id"]) == upsell["id"]]
            path = keys["product"], upsell["upsell_sequence"], upsell["product"]
            paths[path].update(checkouts=1, revenue=upsell["amount"], reversals=add_up(its_own))
    return {key: dict(sums) for key, sums in paths.items()}


def sum_cohorts(rows, start, end, group, cycle_days):
    """Each cohort's counts, by name: customers, then (age, measure) and (cycle, measure)."""
    ends = max(row["day"] for row in rows if row["day"] and row["kind"] not in REVERSALS)
    cohorts = defaultdict(Counter)
    for history, sales in list_customers(rows):
        first = sales[0]
        together = [row for row in sales if row["at"] == first["at"]]
        if not start <= first["day"] <= end or all(row["kind"] == "rebill" for row in together):
            continue
        dearest = min(together, key=lambda row: (-row["amount"], row["place"]))
        keys = first | find_periods(first["day"]) | {"product": dearest["product"], "campaign": first["utm_campaign"]}
        sums = cohorts[keys[group]]
        sums["customers"] += 1
        for age in AGES:
            until = first["day"] + timedelta(age)
            if until <= ends:
                sums[age, "customers"] += 1
                sums[age, "revenue"] += add_up(row for row in history if row["day"] <= until)
                sums[age, "repeat_customers"] += any(
                    first["day"] < row["day"] <= until and row["kind"] != "upsell" for row in sales
                )

        orders = {}
        for row in sales:
            if row["kind"] == "rebill":
                orders.setdefault(row["order_id"], row)
        reached = {0: first["day"]}
        for position, row in enumerate(orders.values(), 1):
            reached.setdefault(row["billing_cycle"] or position, row["day"])
        for cycle, day in reached.items():
            if day + timedelta(cycle_days) <= ends:
                sums[cycle + 1, "due"] += 1
                sums[cycle + 1, "billed"] += cycle + 1 in reached
    return {key: dict(sums) for key, sums in cohorts.items()}
