"""Erased buyers. Their rows keep their money, under a pseudonym that keeps their classes too."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from app.grouping import group_by_key
from app.ledger.classification.reversal_links import FROM_SALE
from app.ledger.identity import HASH
from app.ledger.models import LedgerRow

ERASED = "erased"
"""The `customer_identity_source` of a row whose identity is a pseudonym."""


class Buyer(Struct, frozen=True, kw_only=True):
    """A buyer who is to be erased, by the hashes that are known for them."""

    email_sha: str | None = None
    id_shas: tuple[str, ...] = ()
    order_ids: tuple[str, ...] = ()
    connector: str | None = None
    """The connector whose ids those are, if that is known. An email is the same person in every connector."""


def keep_erased(rows: list[LedgerRow], stored: Iterable[LedgerRow], pseudonyms: Mapping[str, str]) -> list[LedgerRow]:
    """Keep an erased buyer's hashes from returning to their orders. `pseudonyms` has one for each such order.

    It is empty for an order that had only their email. A hash that the stored order still holds is somebody else's.
    """
    if not pseudonyms:
        return rows
    held = group_by_key((row.order_id, found) for row in stored for found in list_hashes(row))
    return [
        _erase_row(row, pseudonyms[row.order_id], held.get(row.order_id, [])) if row.order_id in pseudonyms else row
        for row in rows
    ]


def drop_buyer(reversal: LedgerRow) -> LedgerRow:
    """Take the buyer off a reversal of an erased sale. It then has its sale's pseudonym."""
    return replace(reversal, customer_identity_sha=None, customer_identity_source=None, email_sha=None)


def list_hashes(row: LedgerRow) -> list[str]:
    return [*filter(None, (row.customer_identity_sha, row.email_sha)), *HASH.findall(row.source_payload)]


def _erase_row(row: LedgerRow, pseudonym: str, held: list[str]) -> LedgerRow:
    def replace_hash(found: re.Match[str]) -> str:
        return found[0] if found[0] in held else pseudonym

    if row.email_sha not in held or row.email_sha == pseudonym:
        row = replace(row, email_sha=None)
    if not pseudonym:
        return row
    identity = row.customer_identity_sha
    # A vendor that has erased the buyer too sends their orders without one.
    has_lost_buyer = identity is None and pseudonym in held and not row.is_reversal
    if has_lost_buyer or identity == pseudonym or (identity and identity not in held):
        source = FROM_SALE if row.customer_identity_source == FROM_SALE else ERASED
        row = replace(row, customer_identity_sha=pseudonym, customer_identity_source=source)
    return replace(row, source_payload=HASH.sub(replace_hash, row.source_payload))
