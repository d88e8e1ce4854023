"""The generic record as a ledger row."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache, partial
from itertools import compress
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.connectors.base.fields import MAX_ID, parse_detail_amount
from app.connectors.generic.normalize import values
from app.connectors.generic.normalize.fields import PRICE_FIELDS, PRODUCT_FIELDS
from app.connectors.generic.normalize.reversals import NOT_REVERSED, Reversed, build_reversals
from app.connectors.generic.normalize.values import Fields
from app.connectors.generic.normalize.vocabulary import translate_word
from app.errors import Invalid
from app.files.profile import REVERSAL_TYPES
from app.ledger.identity import hash_emails, identify
from app.ledger.merging import derived_ids
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import DIMENSIONS, UTM_FIELDS, Feed, LedgerRow, Status, TimestampTrust, TransactionClass
from app.ledger.money import parse_currency
from app.ledger.times import canonicalize_timestamp, parse_time

Cells = Sequence[str]
T = TypeVar("T")
_STATUSES = {None: Status.UNRECOGNIZED, "refunded": Status.PAID, "charged_back": Status.PAID}
_REMEMBERED = 8_000
RESERVED_PREFIXES = (*(f"{kind}:" for kind in REVERSAL_TYPES), derived_ids.DERIVED_PREFIX)


class Price(Struct, frozen=True, gc=False):
    amount: Decimal
    quantity: Decimal | None
    is_negative: bool
    json: str


class Product(Struct, frozen=True, gc=False):
    id: str | None
    name: str | None
    json: str


class Purchase(Struct, frozen=True, gc=False):
    """Who bought, when, and how: the rest of the row."""

    row: LedgerRow
    is_reversal: bool
    id_start: str
    json: str
    reversed: Reversed


class _Part(Generic[T]):
    """Reads one part of a line. Cells that it has met lately are not parsed again."""

    def __init__(self, fields: Sequence[str], wanted: Sequence[str], parse: Callable[[Fields], T]) -> None:
        names = [field for field in fields if field in wanted]
        self._is_wanted = [field in wanted for field in fields]
        self._parse = lru_cache(_REMEMBERED)(lambda *cells: parse(values.name_cells(names, cells)))

    def read(self, cells: Cells) -> T:
        return self._parse(*compress(cells, self._is_wanted))


class RecordReader:
    """Reads the lines of one delivery, whose cells are in the order of `fields`.

    The lines of an order share their purchase, and orders share prices and products, so each is parsed once.
    """

    def __init__(
        self, source: IngestSource, fields: Sequence[str], *, currency: str | None = None, legacy: bool = False
    ) -> None:
        self._fields = fields
        self._currency = currency or source.client.currency
        self._legacy = legacy
        self._needs_ids = source.feed is Feed.WEBHOOK
        self._identify = partial(identify, source.identity_key)
        self._hash_emails = partial(hash_emails, source.identity_key, source.client.name)
        self._zones = source.zone, source.client.zone
        self.blank = rows.build_base_row(source, "", "")
        self._id_at = fields.index("txn_id") if "txn_id" in fields else None
        purchase = [field for field in fields if field not in (*PRICE_FIELDS, *PRODUCT_FIELDS, "txn_id")]
        self._price = _Part(fields, PRICE_FIELDS, parse_price)
        self._product = _Part(fields, PRODUCT_FIELDS, parse_product)
        # The type of a line that states none follows from its sign.
        self._positive = _Part(fields, purchase, partial(self._read_purchase, False))
        self._negative = _Part(fields, purchase, partial(self._read_purchase, True))

    def read_order(self, lines: Iterable[tuple[int, Cells]]) -> list[Outcome]:
        """Read each numbered line that the delivery holds for one order."""
        outcomes: list[Outcome] = []
        with_ids: list[Accepted] = []
        counts: dict[str, int] = {}
        for position, (line, cells) in enumerate(lines):
            try:
                price = self._price.read(cells)
                product = self._product.read(cells)
                purchases = self._negative if price.is_negative else self._positive
                purchase = purchases.read(cells)
                own_id = self._get_own_id(cells)
                if own_id:
                    row = _assign_own_id(purchase, price, product, own_id)
                    with_ids.append(Accepted(_build_version(row, purchase), line))
                elif self._needs_ids:
                    raise Invalid("txn_id is missing. A webhook needs one, so that a repeat is not counted twice.")
                else:
                    record_id = _derive_id(purchase, product, counts)
                    row = _build_row(purchase, price, product, record_id, record_id, position)
                    outcomes.append(Accepted(_build_version(row, purchase), line))
            except Invalid as error:
                outcomes.append(self._reject(str(error), line, cells, counts))
        return outcomes + _reject_contradictions(with_ids)

    def _get_own_id(self, cells: Cells) -> str:
        return "" if self._id_at is None else self._hash_emails(cells[self._id_at].strip())

    def _reject(self, cause: str, line: int, cells: Cells, counts: dict[str, int]) -> Rejected:
        """Reject a line. If its amount alone is bad it keeps its id, or the next lines would take one another's."""
        given = {field: cell.strip() for field, cell in zip(self._fields, cells, strict=True)}
        # A line that failed may have its cells in the wrong columns.
        order_id, own_id = (self._hash_emails(given.get(name, "")[:MAX_ID]) for name in ("order_id", "txn_id"))
        record_id = own_id and _build_record_id(translate_word("type", given.get("type", "")), own_id)
        updated_at = None
        is_negative = any("-" in given.get(field, "") for field in PRICE_FIELDS)
        purchases = self._negative if is_negative else self._positive
        with suppress(Invalid):
            purchase = purchases.read(cells)
            product = self._product.read(cells)
            updated_at = purchase.row.source_updated_at
            if not (own_id or self._needs_ids):
                record_id = _derive_id(purchase, product, counts)
        return Rejected(cause, line, order_id, record_id, updated_at, self._build_fingerprint(given, cells))

    def _build_fingerprint(self, given: Fields, cells: Cells) -> str:
        """Describe a rejected line by its money and product, and by its time too if it names no order."""
        try:
            price = self._price.read(cells)
            product = self._product.read(cells)
            at = (
                None if given["order_id"] else self._parse_time(values.name_cells([*given], cells), "transaction_at")[0]
            )
        except Invalid:
            return ""
        return derived_ids.fingerprint_line(price.amount, product.id or product.name, at)

    def read_terms(self, is_negative: bool, fields: Fields) -> Purchase:
        """Read the part of a purchase that many orders share: all but its ids, its buyer and its times."""
        kind = values.parse_type(fields, is_negative)
        status = values.parse_status(fields)
        if status is None:
            # The word may be any text at all, so it is not kept.
            del fields["status"]
        row = replace(
            self.blank,
            transaction_type=kind,
            status=_STATUSES.get(status) or Status(str(status)),
            is_refund=kind == "refund",
            is_chargeback=kind == "chargeback",
            is_rebill=kind == "rebill",
            is_legacy=values.parse_legacy(fields, self._legacy),
            explicit_class=TransactionClass.UPSELL if kind == "upsell" else None,
            currency=parse_currency(fields.get("currency", self._currency)),
            **{field: fields[field] for field in UTM_FIELDS if field in fields},
            **_read_details(fields, is_reversal=kind in REVERSAL_TYPES),
        )
        is_paid_sale = row.status is Status.PAID and not row.is_reversal
        reversed_ = self._read_reversed(fields, status) if is_paid_sale else NOT_REVERSED
        id_start = f"{derived_ids.DERIVED_PREFIX}{kind}:"
        return Purchase(row, row.is_reversal, id_start, _write_json_members(fields), reversed_)

    def _read_purchase(self, is_negative: bool, fields: Fields) -> Purchase:
        fields |= {
            field: self._hash_emails(fields[field]) for field in ("order_id", "parent_txn_id") if field in fields
        }
        order_id = values.parse_order_id(fields)
        identity = self._identify(fields.pop("customer_id", None), fields.pop("email", None))
        terms = self.read_terms(is_negative, fields)
        at, trust = self._parse_time(fields, "transaction_at")
        row = replace(
            terms.row,
            order_id=order_id,
            source_updated_at=self._parse_time(fields, "updated_at")[0],
            listed_at=at if terms.row.is_legacy else None,
            parent_txn_id=fields.get("parent_txn_id"),
            **rows.build_time_fields(at, "transaction_at", trust),
            **rows.build_identity_fields(identity),
        )
        when = canonicalize_timestamp(fields["transaction_at"], "transaction_at") if at else ""
        return replace(terms, row=row, id_start=f"{terms.id_start}{when}:", json=terms.json.removeprefix(","))

    def _read_reversed(self, fields: Fields, status: str | None) -> Reversed:
        is_of_order = "order_refunded" in fields
        refunded = values.parse_reversed(fields, "order_refunded" if is_of_order else "refunded")
        charged_back = values.parse_reversed(fields, "charged_back")
        if status == "paid" and not (refunded or charged_back):
            return NOT_REVERSED
        refunded_at, charged_back_at = (
            self._read_timing(fields, field) for field in ("refunded_at", "charged_back_at")
        )
        return Reversed(str(status), refunded, charged_back, refunded_at, charged_back_at, is_of_order)

    def _read_timing(self, fields: Fields, field: str) -> dict[str, Any]:
        at, trust = self._parse_time(fields, field)
        return rows.build_time_fields(at, field, trust) if at else {}

    def _parse_time(self, fields: Fields, field: str) -> tuple[datetime | None, TimestampTrust]:
        if field not in fields:
            return None, TimestampTrust.UNTRUSTED
        return parse_time(fields[field], field, *self._zones)


def _read_details(fields: Fields, *, is_reversal: bool) -> dict[str, Any]:
    given = {field: fields[field] for field in DIMENSIONS if field in fields}
    details = rows.build_dimension_fields(**given) if given else {}
    for field in ("tax", "shipping"):
        amount = parse_detail_amount(fields.get(field))
        details[field] = amount and (-abs(amount) if is_reversal else amount)
    return details


def parse_price(fields: Fields) -> Price:
    amount, quantity = values.parse_amount_and_quantity(fields)
    return Price(amount, quantity, amount < 0, _write_json_members(fields))


def parse_product(fields: Fields) -> Product:
    return Product(fields.get("product_id"), fields.get("product_name"), _write_json_members(fields))


def _build_row(
    purchase: Purchase, price: Price, product: Product, record_id: str, txn_id: str, position: int
) -> LedgerRow:
    return replace(
        purchase.row,
        record_id=record_id,
        txn_id=f"{purchase.row.transaction_type}:{txn_id}" if purchase.is_reversal else txn_id,
        line_position=position,
        net_value=-abs(price.amount) if purchase.is_reversal else price.amount,
        product_id=product.id,
        product_name=product.name,
        quantity=price.quantity,
        source_payload=f"{{{purchase.json}{product.json}{price.json}}}",
    )


def _build_version(row: LedgerRow, purchase: Purchase) -> RecordVersion:
    return (row,) if purchase.reversed is NOT_REVERSED else (row, *build_reversals(row, purchase.reversed))


def _assign_own_id(purchase: Purchase, price: Price, product: Product, own_id: str) -> LedgerRow:
    values.check("txn_id", own_id)
    if own_id.startswith(RESERVED_PREFIXES) and not purchase.is_reversal:
        raise Invalid(f"A sale's txn_id may not start with {' or '.join(RESERVED_PREFIXES)}. Use the source's own id.")
    row = _build_row(purchase, price, product, _build_record_id(purchase.row.transaction_type, own_id), own_id, 0)
    if purchase.is_reversal and row.parent_txn_id is None:
        # Some systems give a refund its sale's id. That links them within the order only.
        return replace(row, parent_order_id=row.order_id, parent_txn_id=own_id)
    return row


def _build_record_id(kind: str | None, own_id: str) -> str:
    return f"txn:{kind}:{own_id}" if kind in REVERSAL_TYPES else f"txn:{own_id}"


def _derive_id(purchase: Purchase, product: Product, counts: dict[str, int]) -> str:
    stem = f"{purchase.id_start}{product.id or product.name or ''}:"
    counts[stem] = counts.get(stem, 0) + 1
    return f"{stem}{counts[stem]}"


def _reject_contradictions(lines: list[Accepted]) -> list[Outcome]:
    """Reject the versions of a record that differ when `updated_at` cannot put them in order."""
    unordered = {line.row.record_id for line in lines if line.row.source_updated_at is None}
    ties: dict[tuple[str, datetime | None], list[Accepted]] = {}
    for line in lines:
        record_id = line.row.record_id
        ties.setdefault((record_id, None if record_id in unordered else line.row.source_updated_at), []).append(line)

    cause = (
        "Another record here has the same order_id and txn_id, and differs. "
        "Give each its own txn_id, or an updated_at that orders them."
    )
    outcomes: list[Outcome] = []
    for tie in ties.values():
        if len(tie) == 1 or len({_get_facts(accepted.version) for accepted in tie}) == 1:
            outcomes += tie
        else:
            outcomes += [
                Rejected(cause, accepted.line, accepted.row.order_id, accepted.row.record_id) for accepted in tie
            ]
    return outcomes


def _get_facts(version: RecordVersion) -> RecordVersion:
    return tuple(replace(row, source_payload="", source_updated_at=None) for row in version)


def _write_json_members(fields: Fields) -> str:
    """Write the fields as members of a JSON object, each after a comma."""
    return f",{msgspec.json.encode(fields)[1:-1].decode()}" if fields else ""
