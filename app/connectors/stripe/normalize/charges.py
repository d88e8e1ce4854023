"""A charge as the rows of a sale."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple, cast

from msgspec import UNSET
from msgspec.structs import replace

from app.connectors.base import rows
from app.connectors.base.contract import IngestSource
from app.connectors.stripe.normalize.fields import convert_amount, convert_time, get_unit_gap
from app.connectors.stripe.options import MappedField, StripeOptions
from app.connectors.stripe.schemas import Charge, Customer, Invoice, Line, Session
from app.ledger.identity import Identity, identify_by_email_first
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, Completeness, LedgerRow, Status, TimestampTrust
from app.ledger.money import parse_currency

_REBILL_REASONS = ("subscription_cycle", "subscription_threshold", "subscription_update")


class Renewal(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()


class Purchase(NamedTuple):
    """What the API adds to a charge."""

    invoice: Invoice | None = None
    session: Session | None = None
    lines: Sequence[Line] = ()


def build_sale(source: IngestSource, options: StripeOptions, charge: Charge, fetched: Purchase | None) -> RecordVersion:
    """Build a charge's rows. `fetched` is None for a webhook, which holds no invoice or Checkout Session."""
    purchase = fetched or Purchase()
    currency = parse_currency(charge.currency)
    metadata = _merge_metadata(charge, purchase)
    renewal = Renewal.YES if options.marks_rebill(metadata) else _find_renewal(charge, fetched)
    captured = charge.amount if charge.amount_captured is None or not charge.captured else charge.amount_captured
    created_at = convert_time(charge.created)
    card = charge.payment_method_details and charge.payment_method_details.card
    address = charge.billing_details and charge.billing_details.address
    whole = replace(
        rows.build_base_row(source, charge.id, WHOLE_ORDER),
        txn_id=charge.id,
        listed_at=created_at,
        detail=Completeness.RICH if fetched else Completeness.THIN,
        **rows.build_time_fields(created_at, "created"),
        **rows.build_identity_fields(_identify_buyer(source, charge, purchase)),
        **build_mapped_fields(options, metadata, card and card.brand, address and address.country),
        transaction_type="charge",
        status=choose_status(charge),
        is_rebill=renewal is Renewal.YES,
        gap=get_unit_gap(currency),
        net_value=convert_amount(captured, currency),
        order_total=convert_amount(captured, currency),
        currency=currency,
        source_payload=rows.encode_payload(
            status=rows.clean_label(charge.status),
            payment_intent=charge.payment_intent,
            invoice=purchase.invoice and purchase.invoice.id,
            billing_reason=purchase.invoice and rows.clean_label(purchase.invoice.billing_reason),
            uncaptured=convert_amount(max(charge.amount - captured, 0), currency) or None,
            refunded=None if fetched else convert_amount(charge.amount_refunded, currency) or None,
        ),
    )
    if renewal is Renewal.UNKNOWN:
        whole = mark_as_awaiting(whole)
    # A line that only gives credit, as in a change of plan, lowers the others and sells nothing.
    lines = [line for line in purchase.lines if _weigh_line(line) >= 0]
    weights = [Decimal(_weigh_line(line)) for line in lines]
    sales = rows.split_sale(whole, weights, list(map(_build_product_fields, lines))) if lines else [whole]
    minor_units = _find_tax_and_shipping(purchase, captured)
    tax, shipping = (None if units is None else convert_amount(units, currency) for units in minor_units)
    return tuple(rows.spread_parts(sales, tax, shipping))


def choose_status(charge: Charge) -> Status:
    if not charge.livemode:
        return Status.TEST
    if charge.status != "succeeded":
        return {"pending": Status.PENDING, "failed": Status.DECLINED}.get(charge.status, Status.UNRECOGNIZED)
    if charge.captured:
        return Status.PAID
    # `paid` is already true for a mere authorization.
    return Status.VOIDED if charge.refunded or charge.amount_refunded else Status.PENDING


def build_mapped_fields(
    options: StripeOptions, metadata: Mapping[str, str], card_brand: object, country: object
) -> dict[str, Any]:
    """Build the dimensions, the product and the UTM values."""
    product = rows.clean_label(options.get_value("product", metadata))
    funnel = options.get_value("funnel", metadata)
    affiliate = options.get_value("affiliate", metadata)
    return {
        **rows.build_dimension_fields(funnel=funnel, affiliate=affiliate, card_brand=card_brand, country=country),
        **{name: rows.clean_utm(options.get_value(cast(MappedField, name), metadata)) for name in UTM_FIELDS},
        "product_id": product,
        "product_name": product,
    }


def mark_as_awaiting(sale: LedgerRow) -> LedgerRow:
    """Mark a sale that may be a renewal. It then has no class, and opens no window."""
    return replace(sale, awaiting_enrichment=True, transaction_timestamp_trust=TimestampTrust.UNTRUSTED)


def _find_renewal(charge: Charge, fetched: Purchase | None) -> Renewal:
    if fetched is None:
        # A guest has no invoices.
        may_have_invoice = charge.customer and (charge.invoice is UNSET or charge.invoice)
        return Renewal.UNKNOWN if may_have_invoice else Renewal.NO
    reason = (fetched.invoice and fetched.invoice.billing_reason) or ""
    if reason in _REBILL_REASONS:
        return Renewal.YES
    return Renewal.UNKNOWN if reason.startswith("subscription") and reason != "subscription_create" else Renewal.NO


def _merge_metadata(charge: Charge, purchase: Purchase) -> dict[str, str]:
    invoice = purchase.invoice
    holders = (invoice and invoice.get_subscription(), invoice, purchase.session, charge)
    return {key: value for holder in holders if holder for key, value in (holder.metadata or {}).items()}


def _identify_buyer(source: IngestSource, charge: Charge, purchase: Purchase) -> Identity:
    """Identify a buyer by email wherever there is one. A checkout may lack the customer id that its upsell has."""
    customer = charge.customer if isinstance(charge.customer, Customer) else Customer(id=charge.customer or "")
    contacts = (customer, charge.billing_details, purchase.session and purchase.session.customer_details)
    emails = [*(contact.email for contact in contacts if contact), charge.receipt_email]
    email = next(filter(None, emails), purchase.invoice.customer_email if purchase.invoice else None)
    return identify_by_email_first(source.identity_key, email, customer.id)


def _weigh_line(line: Line) -> int:
    """Find what the buyer paid for a line."""
    if line.amount_total is not None:
        return line.amount_total
    taxes = line.tax_amounts or line.taxes or []
    added = sum(tax.amount for tax in taxes if not (tax.inclusive or tax.tax_behavior == "inclusive"))
    return line.amount - sum(discount.amount for discount in line.discount_amounts or []) + added


def _build_product_fields(line: Line) -> dict[str, Any]:
    price = line.price or (line.pricing and line.pricing.price_details)
    return {
        "product_id": rows.clean_label(price.product) if price else None,
        "product_name": rows.clean_label(line.description),
        "quantity": None if line.quantity is None else Decimal(line.quantity),
    }


def _find_tax_and_shipping(purchase: Purchase, captured: int) -> tuple[int | None, int | None]:
    """Find the tax and the shipping. They are not known for a charge that pays only part of its bill."""
    session, invoice = purchase.session, purchase.invoice
    if session and session.amount_total == captured:
        tax = session.total_details.amount_tax if session.total_details else None
        shipping = session.shipping_cost
    elif invoice and invoice.total == captured:
        tax = sum(part.amount for part in invoice.total_tax_amounts or invoice.total_taxes or [])
        shipping = invoice.shipping_cost
    else:
        return None, None
    return tax, shipping.amount_total - shipping.amount_tax if shipping else 0
