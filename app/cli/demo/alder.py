"""An invented supplement brand, with over a year of orders in a file: three funnels, affiliates and subscriptions."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count
from random import Random
from typing import Any, NamedTuple

from app.cli.demo.ads import Ad, AdAccount
from app.cli.demo.brand import Brand, File, Product

_ZONE = "America/Chicago"
_DAYS = 400
_BUYERS = 5_000
_SHIPPING = Decimal("6.95")
_TAX_RATE = Decimal("0.06")
_COLUMNS = (
    *("order_id", "txn_id", "parent_txn_id", "customer_id", "transaction_at", "type", "amount", "tax", "shipping"),
    *("product_id", "product_name", "funnel", "affiliate", "coupon", "country", "card_brand"),
    *("utm_source", "utm_campaign", "utm_content"),
)

Line = dict[str, Any]


class _Funnel(NamedTuple):
    name: str
    ad: Ad
    front_end: Product
    offers: list[tuple[Product, float]]
    """Each upsell, with the chance that a buyer takes it."""
    refill: Product
    subscription_rate: float
    renewal_rate: float
    refund_rate: float


class _Affiliate(NamedTuple):
    name: str
    eagerness: float
    """How much likelier than others its buyers are to take an upsell, or to renew."""
    dispute_rate: float


_BUNDLE = Product("SLEEP-3", "Sleep drops, three bottles", Decimal("79.00"))
_MAGNESIUM = Product("MAG", "Magnesium", Decimal("29.00"))
_GREENS = Product("GREENS", "Daily greens", Decimal("49.00"))
_FUNNELS = [
    _Funnel(
        "Sleep quiz",
        Ad(310_111, "Sleep quiz", "Poor sleepers", "Quiz invitation", 330),
        Product("SLEEP-1", "Sleep drops", Decimal("39.00")),
        [(_BUNDLE, 0.34), (_MAGNESIUM, 0.22), (Product("MASK", "Sleep mask", Decimal("19.00")), 0.1)],
        Product("SLEEP-R", "Sleep drops refill", Decimal("34.00")),
        subscription_rate=0.45,
        renewal_rate=0.84,
        refund_rate=0.04,
    ),
    _Funnel(
        "Free trial",
        Ad(310_211, "Free trial", "Broad", "Just pay shipping", 290),
        Product("TRIAL", "Greens trial", Decimal("4.95")),
        [(_GREENS, 0.13), (Product("SHAKER", "Shaker", Decimal("12.00")), 0.07)],
        Product("GREENS-R", "Daily greens refill", Decimal("44.00")),
        subscription_rate=0.5,
        renewal_rate=0.55,
        refund_rate=0.13,
    ),
    _Funnel(
        "Joint video",
        Ad(310_311, "Joint video", "Over 55", "Morning walk", 170),
        Product("JOINT", "Joint formula", Decimal("69.00")),
        [(Product("JOINT-6", "Joint formula, six jars", Decimal("199.00")), 0.17), (_MAGNESIUM, 0.18)],
        Product("JOINT-R", "Joint formula refill", Decimal("59.00")),
        subscription_rate=0.15,
        renewal_rate=0.78,
        refund_rate=0.08,
    ),
]
_AFFILIATES = [
    _Affiliate("", 1, 0.003),
    _Affiliate("restwell-blog", 1.3, 0.002),
    _Affiliate("trail-podcast", 1.1, 0.003),
    _Affiliate("couponstorm", 0.5, 0.08),
]


def build_brand(now: datetime, secret: str) -> Brand:
    random = Random(17)
    ad_account = AdAccount([funnel.ad for funnel in _FUNNELS], now, _ZONE, _DAYS)
    numbers = count(50_001)
    orders = io.StringIO()
    writer = csv.DictWriter(orders, _COLUMNS)
    writer.writeheader()
    for buyer in range(_BUYERS):
        lines = _list_history(random, f"C{buyer}", now, ad_account, numbers)
        writer.writerows(line for line in lines if line["transaction_at"] < now)

    connectors = {"orders": {"vendor": "generic"}, "meta": {"vendor": "meta_ads"}}
    files = [File("orders", orders.getvalue()), File("meta", ad_account.write_meta_report())]
    return Brand("alder", "a year of funnels, affiliates and subscriptions", _ZONE, connectors, [], files)


def _list_history(
    random: Random, customer: str, now: datetime, ad_account: AdAccount, numbers: Iterator[int]
) -> Iterator[Line]:
    """List one buyer's sales and reversals. Some lie in the future."""
    age = timedelta(days=(_DAYS - 1) * random.random() ** 1.2, hours=2)
    at = (now - age).replace(microsecond=0)
    (funnel,) = random.choices(_FUNNELS, [4, 4, 2])
    # The coupon site is a recent partner, and brings a rise in disputes.
    (affiliate,) = random.choices(_AFFILIATES, [12, 3, 2, 6 if age.days < 110 else 0])
    common: Line = {
        "customer_id": customer,
        "funnel": funnel.name,
        "affiliate": affiliate.name,
        "coupon": "SAVE10" if affiliate.eagerness < 1 else "",
        "country": random.choices(["US", "CA", "GB"], [16, 3, 1])[0],
        "card_brand": random.choices(["visa", "mastercard", "amex"], [6, 3, 1])[0],
    }

    def sell(product: Product, when: datetime, kind: str = "sale", shipping: Decimal = Decimal(0)) -> Line:
        number = next(numbers)
        tax = round(product.price * _TAX_RATE, 2)
        ids = {"order_id": number, "txn_id": number, "product_id": product.sku, "product_name": product.title}
        amounts = {"amount": product.price + tax + shipping, "tax": tax, "shipping": shipping}
        return common | ids | amounts | {"transaction_at": when, "type": kind}

    sales = [sell(funnel.front_end, at, shipping=_SHIPPING)]
    if not affiliate.name:
        ad_account.record_sale(funnel.ad, at, sales[0]["amount"])
        sales[0] |= {"utm_source": "facebook", "utm_campaign": funnel.ad.campaign, "utm_content": funnel.ad.id}
    for offer, chance in funnel.offers:
        if random.random() < chance * affiliate.eagerness:
            sales.append(sell(offer, at + timedelta(minutes=len(sales))))

    renewed_at = at
    chance = funnel.subscription_rate * affiliate.eagerness
    while renewed_at < now and random.random() < chance:
        renewed_at += timedelta(days=30)
        sales.append(sell(funnel.refill, renewed_at, "rebill"))
        chance = funnel.renewal_rate
    if random.random() < 0.15:
        sales.append(sell(random.choice([_GREENS, _MAGNESIUM]), at + timedelta(days=random.randrange(20, 200))))

    yield from sales
    for sale in sales:
        fate = random.random()
        if fate < affiliate.dispute_rate + funnel.refund_rate:
            kind = "chargeback" if fate < affiliate.dispute_rate else "refund"
            reversed_at = sale["transaction_at"] + timedelta(days=random.randrange(2, 25))
            ids = {"txn_id": f"{sale['txn_id']}-back", "parent_txn_id": sale["txn_id"]}
            yield sale | ids | {"type": kind, "transaction_at": reversed_at}
