"""Settling the facts of a row that its own record cannot: those that follow from other records or from a setting."""

from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import Connector
from app.ledger.models import LedgerRow
from app.store.tables.identity_merges import IdentityMerges


def postprocess(connector: Connector, merges: IdentityMerges, rows: list[LedgerRow]) -> list[LedgerRow]:
    """Apply the vendor's post-processing and any customer merges to whole orders. If none apply, return `rows`."""
    postprocess_vendor_rows = VENDORS[connector.vendor].postprocess
    if postprocess_vendor_rows:
        live = [row for row in rows if not (row.removed or row.is_legacy)]
        others = [row for row in rows if row.removed or row.is_legacy]
        rows = postprocess_vendor_rows(connector, live) + others

    merged_into = merges.resolve(row.customer_identity_sha for row in rows if row.customer_identity_sha)
    if not merged_into:
        return rows
    return [_apply_merge(row, merged_into) for row in rows]


def _apply_merge(row: LedgerRow, merged_into: dict[str, str]) -> LedgerRow:
    identity = merged_into.get(row.customer_identity_sha or "")
    return replace(row, customer_identity_sha=identity) if identity else row
