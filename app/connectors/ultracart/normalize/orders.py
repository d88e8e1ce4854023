"""Turning an order into ledger rows, and ranking it against other versions of that order."""

from datetime import datetime, timedelta
from decimal import Decimal

from msgspec import Raw
from msgspec.structs import asdict, replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, IngestSource, Outcome, Rejected
from app.connectors.ultracart import schemas
from app.connectors.ultracart.normalize.lines import build_line_rows, parse_money
from app.connectors.ultracart.normalize.status import get_status
from app.connectors.ultracart.options import UltraCartOptions
from app.connectors.ultracart.schemas import EXPANSION, Checkout, Click, Money, Order, Payment, Summary
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.merging.record_versions import RecordVersion
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, Completeness, Feed, LedgerRow, Status
from app.ledger.money import ZERO

MISSING_ID = Rejected("UltraCart sent an order without a usable order_id. Ask its support why.")
_TICK = timedelta(microseconds=1)
_REMEDIES = {
    Feed.WEBHOOK: f"Set the connector's api_key and retry, or give each webhook event the expansion {EXPANSION}.",
    Feed.PULL: "Retry, or ask UltraCart's support why.",
}


def normalize_order(source: IngestSource, raw: Raw) -> list[Outcome]:
    order_id = schemas.get_order_id(raw)
    if not order_id:
        return [MISSING_ID]
    latest = None
    try:
        order = schemas.decode_order(raw)
        latest = _find_latest_time(source, order)
        version = _build_version(source, order)
    except Invalid as error:
        return [Rejected(str(error), order_id=order_id, record_id=WHOLE_ORDER, updated_at=latest)]
    if version[0].detail is Completeness.THIN and any(row.is_refund for row in version):
        cause = (
            "The order came without its items or billing, so its refund is left out if a fuller copy is stored. "
            f"{_REMEDIES[source.feed]}"
        )
        return [Accepted(version), Rejected(cause, order_id=order_id, record_id=WHOLE_ORDER, updated_at=latest)]
    return [Accepted(version)]


def _build_version(source: IngestSource, order: Order) -> RecordVersion:
    summary = order.summary or Summary()
    payment = order.payment or Payment()
    total = parse_money(summary.total, "summary.total")
    # Only the payment shows a test order. A pull asks for it, so there its absence means that nobody paid.
    if total is None or (order.payment is None and source.feed is Feed.WEBHOOK):
        raise Invalid(f"The order came without its total or its payment. {_REMEDIES[source.feed]}")
    if total < 0:
        raise Invalid("summary.total is negative, which no order's can be. Ask UltraCart's support why.")
    refunded = abs(parse_money(summary.total_refunded, "summary.total_refunded") or ZERO)
    options = UltraCartOptions.model_validate(source.connector.options)
    status = get_status(order, total, refunded)
    partner = order.channel_partner.channel_partner_code if order.channel_partner else None
    is_mirrored = status is not Status.TEST and partner in options.mirrored_channel_partners
    created = rows.parse_time_fields(source, order.creation_dts, "creation_dts")
    original = _find_original_order(order)
    click = order.utms[0] if order.utms else Click()
    buyer = identify(source.identity_key, email=order.billing.email if order.billing else None)
    whole = replace(
        _build_ranked_row(source, order),
        txn_id=order.order_id,
        listed_at=created.get("transaction_at"),
        **(created or rows.parse_time_fields(source, payment.payment_dts, "payment_dts")),
        **rows.build_identity_fields(buyer),
        transaction_type=rows.clean_text(payment.payment_status),
        status=Status.MIRRORED if is_mirrored else status,
        is_rebill=original is not None,
        parent_order_id=original,
        net_value=total,
        currency=_check_currency(options.base_currency or source.client.currency, order, summary.total or Money()),
        order_total=total,
        **{field: rows.clean_utm(getattr(click, field)) for field in UTM_FIELDS},
        source_payload=_build_payload(order, click, partner),
        tax=parse_money(summary.tax, "summary.tax"),
        shipping=_compute_shipping(summary),
        **rows.build_dimension_fields(
            funnel=order.checkout and order.checkout.upsell_path_code,
            coupon=", ".join(sorted(coupon.coupon_code for coupon in order.coupons or () if coupon.coupon_code)),
            country=order.billing and order.billing.country_code,
        ),
    )
    if total and not refunded and (order.refund_dts or payment.payment_status == "Refunded"):
        whole = replace(whole, gap="refund_without_amount")
    refunded_at = rows.parse_time_fields(source, order.refund_dts, "refund_dts")
    return tuple(build_line_rows(whole, order.items or (), refunded, refunded_at))


def _compute_shipping(summary: Summary) -> Decimal | None:
    charged = parse_money(summary.shipping_handling_total, "summary.shipping_handling_total")
    discount = parse_money(summary.shipping_handling_total_discount, "summary.shipping_handling_total_discount")
    return charged and max(charged - abs(discount or ZERO), ZERO)


def _build_ranked_row(source: IngestSource, order: Order) -> LedgerRow:
    """Build a base row whose times say which other versions it replaces. UltraCart gives no update or event time."""
    row = rows.build_base_row(source, order.order_id, WHOLE_ORDER)
    if order.items and source.feed is Feed.PULL:
        # Only a pull is sure to have asked for `auto_order`, and to show the order as it is now.
        return replace(row, detail=Completeness.RICH)
    latest = _find_latest_time(source, order)
    if order.items and order.billing:
        return replace(row, source_updated_at=latest)
    # A partial copy is dated just before the order was created, so that any full copy replaces it.
    created_at = rows.parse_time_fields(source, order.creation_dts, "creation_dts").get("transaction_at")
    updated_at = created_at - _TICK if created_at else None
    return replace(
        row, detail=Completeness.THIN, gap="partial_order", source_updated_at=updated_at, triggered_at=latest
    )


def _find_latest_time(source: IngestSource, order: Order) -> datetime | None:
    """Find the time of the last event that the order shows."""
    stamps = {
        "creation_dts": order.creation_dts,
        "payment_dts": order.payment.payment_dts if order.payment else None,
        "refund_dts": order.refund_dts,
        "reject_dts": order.reject_dts,
    }
    return max(
        (rows.parse_time_fields(source, text, name)["transaction_at"] for name, text in stamps.items() if text),
        default=None,
    )


def _find_original_order(order: Order) -> str | None:
    """Find the order that this one rebills. A subscription's first order names itself."""
    original = order.auto_order.original_order_id if order.auto_order else None
    if not original or original.casefold() == order.order_id.casefold():
        return None
    if not schemas.is_id(original):
        raise Invalid("auto_order.original_order_id is not an order's id. Ask UltraCart's support why.")
    return original


def _check_currency(base: str, order: Order, total: Money) -> str:
    converted = total.localized is not None and total.localized.is_finite() and total.localized != total.value
    if converted and (order.currency_code or "").upper() == base:
        raise Invalid(
            f"The order was converted into {base}, so the account's base currency is another. "
            "Set the option base_currency, and pull the history again."
        )
    return base


def _build_payload(order: Order, click: Click, partner: str | None) -> str:
    checkout = order.checkout or Checkout()
    texts = {
        "current_stage": order.current_stage,
        "payment_dts": order.payment.payment_dts if order.payment else None,
        "refund_dts": order.refund_dts,
        "reject_dts": order.reject_dts,
        "currency_code": order.currency_code,
        "channel_partner_code": partner,
        "storefront_host_name": checkout.storefront_host_name,
        "upsell_path_code": checkout.upsell_path_code,
        "utm_id": click.utm_id,
        "facebook_ad_id": click.facebook_ad_id,
    }
    return rows.encode_payload(
        **{name: rows.clean_text(text) for name, text in texts.items()},
        **{name: money.value for name, money in asdict(order.summary or Summary()).items() if money},
        auto_order_oid=order.auto_order.auto_order_oid if order.auto_order else None,
    )
