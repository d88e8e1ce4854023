"""The orders export of Shopify's admin, made from the bodies of order webhooks."""

import csv
import io
from datetime import datetime
from decimal import Decimal


def lines_of(order, **cells):
    """One for each line item. Only the first has the order's own cells, which `cells` can change."""
    refunded = sum(Decimal(paid["amount"]) for refund in order["refunds"] for paid in refund["transactions"])
    head = {
        "Financial Status": order["financial_status"],
        "Currency": order["currency"],
        "Total": order["total_price"],
        "Billing Name": "Given Family",
        "Billing Street": "1 Example Street",
        "Cancelled at": _time(order["cancelled_at"]),
        "Refunded Amount": f"{refunded:.2f}",
        "Outstanding Balance": order["total_outstanding"],
        "Id": str(order["id"]),
        "Tags": order["tags"],
        "Source": order["source_name"],
        "Receipt Number": "",
    }
    first, *rest = (
        {"Name": order["name"], "Email": order["email"]}
        | dict.fromkeys(head, "")
        | {
            "Created at": _time(order["created_at"]),
            "Lineitem quantity": item["quantity"],
            "Lineitem name": item["title"],
            "Lineitem price": item["price"],
            "Lineitem sku": item["sku"],
            "Lineitem discount": f"{sum(Decimal(part['amount']) for part in item['discount_allocations']):.2f}",
        }
        for item in order["line_items"]
    )
    return [first | head | cells, *rest]


def csv_of(lines, without=()):
    headers = [name for name in lines[0] if name not in without]
    writer = csv.DictWriter(file := io.StringIO(), headers, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(lines)
    return file.getvalue()


def export(*orders):
    return csv_of([line for order in orders for line in lines_of(order)])


def _time(text):
    return text and datetime.fromisoformat(text).strftime("%Y-%m-%d %H:%M:%S %z")
