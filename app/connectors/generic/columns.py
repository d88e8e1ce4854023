"""Which column of a file holds which field of the generic record."""

import re
import shlex
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from app.errors import Invalid
from app.ledger.identity import without_emails
from app.ledger.row import UTM_FIELDS

FIELDS = (
    *("order_id", "txn_id", "customer_id", "email", "transaction_at", "amount", "unit_price", "quantity"),
    *("type", "status", "currency", "updated_at", "legacy", "parent_txn_id", "product_id", "product_name"),
    *UTM_FIELDS,
)
# Used only to suggest a --map, never to choose one.
_LOOKS_LIKE = {
    "order_id": ("orderid", "ordernumber", "invoiceno", "invoice", "order", "receipt"),
    "amount": ("amount", "total", "revenue", "value", "price"),
    "quantity": ("quantity", "qty", "units"),
}


def folded(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def parse_map(pairs: Sequence[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        field, equals, column = (part.strip() for part in pair.partition("="))
        if field not in FIELDS or not equals:
            raise Invalid(f"--map {pair} is not field=Column. The fields are {', '.join(FIELDS)}.")
        if mapping.setdefault(field, column) != column:
            raise Invalid(f"{field} is mapped twice. Keep one --map for it.")
    return mapping


def match(columns: Sequence[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """The position of each field that the columns hold: by the map, else by its own name.

    A field that is mapped to nothing is not read.
    """
    names = [folded(column) for column in columns]
    claimed = {folded(column) for column in mapping.values()}
    if mapping.get("unit_price"):
        # Or a column that happens to be called Amount, and holds the order's total, would win.
        mapping = {"amount": "", **mapping}
    positions = {}
    for field in FIELDS:
        if not (wanted := mapping.get(field, field)):
            continue
        found = [i for i, name in enumerate(names) if name == folded(wanted)]
        if field in mapping:
            found = [i for i in found if columns[i].strip() == wanted] or found
            if not found:
                raise _missing(f"There is no column {wanted!r} for {field}.", field, columns)
        elif folded(field) in claimed:
            continue
        if len(found) > 1:
            both = " and ".join(repr(columns[i]) for i in found)
            raise Invalid(f"The columns {both} fit {field}. Rename one, or choose with --map {field}=COLUMN.")
        if found:
            positions[field] = found[0]
    return positions


def require(positions: Mapping[str, int], columns: Sequence[str]) -> None:
    if "order_id" not in positions:
        raise _missing("No column holds order_id.", "order_id", columns)
    if "amount" not in positions and not {"unit_price", "quantity"} <= positions.keys():
        field = "quantity" if "unit_price" in positions else "amount"
        raise _missing("No column holds amount, and none hold unit_price and quantity.", field, columns)


def _missing(cause: str, field: str, columns: Sequence[str]) -> Invalid:
    # In a file without a header, the "columns" are somebody's order.
    shown = [without_emails(column)[:60] for column in columns[:100]]
    by_name = {folded(column): column for column in shown}
    likely = (get_close_matches(name, by_name, 1, 0.7) for name in _LOOKS_LIKE.get(field, (folded(field),)))
    column = next((by_name[names[0]] for names in likely if names), "COLUMN")
    remedy = f"Name the right one, like this: --map {shlex.quote(f'{field}={column}')}"
    return Invalid(f"{cause} The columns found are {', '.join(map(repr, shown))}. {remedy}")
