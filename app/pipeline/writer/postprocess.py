"""Settling the facts of a row that its own record cannot: those that follow from other records or from a setting."""

from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import Connector
from app.ledger.models import NOTE_PREFIX, LedgerRow
from app.store.tables.identity_merges import IdentityMerges


def postprocess(connector: Connector, merges: IdentityMerges, rows: list[LedgerRow]) -> list[LedgerRow]:
    """Apply the vendor's post-processing and any customer merges to whole orders. If none apply, return `rows`."""
    postprocess_vendor_rows = VENDORS[connector.vendor].postprocess
    if postprocess_vendor_rows:
        read = [row for row in rows if not (row.removed or row.is_legacy) or row.record_id.startswith(NOTE_PREFIX)]
        # It may split a row or join two, so whatever it leaves out is removed.
        removed = {(row.order_id, row.txn_id): replace(row, removed=True) for row in read}
        processed = {(row.order_id, row.txn_id): row for row in postprocess_vendor_rows(connector, read)}
        rows = list(({(row.order_id, row.txn_id): row for row in rows} | removed | processed).values())

    merged_into = merges.resolve(row.customer_identity_sha for row in rows if row.customer_identity_sha)
    if not merged_into:
        return rows
    return [_apply_merge(row, merged_into) for row in rows]


def _apply_merge(row: LedgerRow, merged_into: dict[str, str]) -> LedgerRow:
    identity = merged_into.get(row.customer_identity_sha or "")
    return replace(row, customer_identity_sha=identity) if identity else row
