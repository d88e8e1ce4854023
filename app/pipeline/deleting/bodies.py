"""Finding the stored webhooks that hold a buyer. Some of them wrote no row, so every body is searched."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from app.connectors.base.contract import Accepted, Erase, IngestSource, Outcome, Rejected, Reread
from app.ledger.erasure import list_hashes
from app.ledger.identity import hash_customer_id, hash_email
from app.pipeline.webhooks.normalize import read_delivery
from app.store.tables.inbox import Delivery, Inbox

_EMAIL = r"[\w.+-][\w.+'-]*@[\w-]+(?:\.[\w-]+)+"
_CUSTOMER_FIELD = r'(?i)customer_?id"?\s*[:=]\s*"?'
# A form or a query string spells these two characters of an email otherwise.
_ESCAPES = {"%40": "@", "%2B": "+", "%2b": "+"}


def find_bodies(inbox: Inbox, source: IngestSource, hashes: set[str], order_ids: set[str]) -> Iterator[list[str]]:
    """List the deliveries that hold one of a buyer's emails, ids or orders. Yield after each block, found or not."""
    key = source.identity_key
    for deliveries in inbox.stream_done(source.connector.address):
        texts = pl.Series(map(_get_text, deliveries), dtype=pl.String).str.replace_many(_ESCAPES)
        emails = texts.str.extract_all(_EMAIL)
        ids = texts.str.extract_all(rf'{_CUSTOMER_FIELD}[^",&}}\s]+').list.eval(
            pl.element().str.replace(_CUSTOMER_FIELD, "")
        )
        # A short id is in many bodies by chance, so these are only worth reading.
        may_hold_order = texts.str.contains_any(list(order_ids)) if order_ids else [False] * len(texts)
        yield [
            delivery.id
            for delivery, its_emails, its_ids, is_candidate in zip(
                deliveries, emails.to_list(), ids.to_list(), may_hold_order, strict=True
            )
            if any(hash_email(key, email) in hashes for email in set(its_emails))
            or any(hash_customer_id(key, its_id) in hashes for its_id in set(its_ids))
            or ((is_candidate or not its_emails) and _reads_as_theirs(source, delivery, hashes, order_ids))
        ]


def _get_text(delivery: Delivery) -> str:
    return " ".join([*delivery.headers.values(), delivery.body.decode(errors="replace")])


def _reads_as_theirs(source: IngestSource, delivery: Delivery, hashes: set[str], order_ids: set[str]) -> bool:
    outcomes = read_delivery(replace(source, delivery_id=delivery.id), delivery)
    names = {name for outcome in outcomes for name in _list_names(outcome)}
    return not (names.isdisjoint(hashes) and names.isdisjoint(order_ids))


def _list_names(outcome: Outcome) -> list[str]:
    """List the orders and the hashes that an outcome names."""
    match outcome:
        case Accepted():
            return [outcome.row.order_id, *list_hashes(outcome.row)]
        case Rejected():
            return [outcome.order_id]
        case Reread():
            return [outcome.id]
        case Erase(buyer):
            return [*buyer.id_shas, *buyer.order_ids]
    return []
