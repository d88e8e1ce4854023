"""The facts of a row that its own record cannot settle: they follow from other records, or from a setting."""

from msgspec.structs import replace

from app.connectors import VENDORS
from app.ledger.accounts import Connector
from app.ledger.models import LedgerRow
from app.store.tables.identity_merges import IdentityMerges


def restated(connector: Connector, merges: IdentityMerges, rows: list[LedgerRow]) -> list[LedgerRow]:
    """The rows of some whole orders as they are to be classified. The very same list if nothing applies."""
    restate = VENDORS[connector.vendor].restate
    if restate:
        others = [row for row in rows if row.removed or row.is_legacy]
        rows = restate(connector, [row for row in rows if not (row.removed or row.is_legacy)]) + others
    names = merges.resolve(who for row in rows if (who := row.customer_identity_sha))
    if names:
        rows = [
            replace(row, customer_identity_sha=name) if (name := names.get(row.customer_identity_sha or "")) else row
            for row in rows
        ]
    return rows
