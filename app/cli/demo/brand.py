"""What an invented brand hands to the demo."""

from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple

from app.cli.api import Json

DAYS = 64


class Product(NamedTuple):
    sku: str
    title: str
    price: Decimal


class Webhook(NamedTuple):
    connector: str
    body: bytes
    headers: dict[str, str]


class File(NamedTuple):
    connector: str
    content: str
    mapping: tuple[str, ...] = ()
    """Each is `field=Column`, as `--map` takes it."""


class Brand(NamedTuple):
    name: str
    story: str
    timezone: str
    connectors: dict[str, Json]
    webhooks: list[Webhook]
    files: list[File]


def pick_sale_time(random: Random, now: datetime) -> datetime:
    """Pick a time in the demo's period. The business grows, so recent days are likelier."""
    return now - timedelta(hours=2, seconds=int((DAYS - 1) * 86_400 * random.random() ** 1.15))


def pick_later_time(random: Random, at: datetime, now: datetime) -> datetime:
    return min(at + timedelta(days=random.randrange(1, 9)), now)
