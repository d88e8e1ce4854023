"""Files of one-line orders, as a funnel brand has them, in each format."""

import csv
import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import polars as pl
from openpyxl import Workbook

HEADER = "order_id", "transaction_at", "email", "amount", "product_id", "utm_source"
_START = datetime(2025, 1, 1, tzinfo=UTC)
_YEAR_SECONDS = 365 * 86_400


def make_orders(count, first=0):
    """A year of orders. A quarter of them are by the buyer before, and so are upsells."""
    chance = random.Random(1)
    buyer = 0
    for number in range(first + count):
        if chance.random() > 0.25:
            buyer = chance.randrange(count)
        at = _START + timedelta(seconds=number * _YEAR_SECONDS // count)
        amount = f"{chance.choice([19, 29, 49, 97])}.{chance.randrange(100):02}"
        source = chance.choice(["facebook", "google", ""])
        order = str(100_000 + number), f"{at:%F %T}", f"buyer{buyer}@example.com", amount, f"P{number % 40}", source
        if number >= first:
            yield order


def add_up(orders):
    return sum(Decimal(order[HEADER.index("amount")]) for order in orders)


def write_csv(file, orders, header=HEADER):
    with gzip.open(file, "wt", 1, encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(header)
        writer.writerows(orders)


def write_json_lines(file, orders):
    file.write_text("".join(json.dumps(dict(zip(HEADER, order, strict=True))) + "\n" for order in orders))


def write_parquet(file, orders):
    frame = pl.DataFrame(list(orders), HEADER, orient="row")
    frame.with_columns(pl.col("transaction_at").str.to_datetime(), pl.col("amount").cast(float)).write_parquet(file)


def write_xlsx(file, orders):
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(HEADER)
    for order_id, at, email, amount, *rest in orders:
        sheet.append([order_id, datetime.fromisoformat(at), email, float(amount), *rest])
    workbook.save(file)


def write_shopify_export(file, orders):
    header = ["Name", "Id", "Created at", "Email", "Financial Status", "Currency", "Total"]
    header += ["Lineitem quantity", "Lineitem price", "Lineitem sku"]
    lines = (
        (f"#{number}", number, f"{at} +0000", email, "paid", "USD", amount, 1, amount, product)
        for number, at, email, amount, product, _ in orders
    )
    write_csv(file, lines, header)


def write_stripe_export(file, orders):
    header = ["id", "Created (UTC)", "Amount", "Amount Refunded", "Currency", "Status", "Customer Email"]
    lines = ((f"ch_{number}", at, amount, "0.00", "usd", "Paid", email) for number, at, email, amount, *_ in orders)
    write_csv(file, lines, header)
