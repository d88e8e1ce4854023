"""An UltraCart order as ledger rows, and how it ranks against other states of that order."""

from datetime import datetime, timedelta

from msgspec import Raw
from msgspec.structs import asdict, replace

from app.connectors.base import rows
from app.connectors.base.contract import Accepted, Outcome, Rejected, Source
from app.connectors.ultracart import schemas
from app.connectors.ultracart.normalize.lines import amount, line_rows
from app.connectors.ultracart.normalize.status import status_of
from app.connectors.ultracart.options import UltraCartOptions
from app.connectors.ultracart.schemas import EXPANSION, Checkout, Click, Money, Order, Payment, Summary
from app.errors import Invalid
from app.ledger.identity import identify
from app.ledger.models import UTM_FIELDS, WHOLE_ORDER, Completeness, Feed, LedgerRow, Status
from app.ledger.money import ZERO
from app.ledger.record_versions import RecordVersion

NAMELESS = Rejected("UltraCart sent an order without a usable order_id. Ask its support why.")
_TICK = timedelta(microseconds=1)
_REMEDIES = {
    Feed.WEBHOOK: f"Set the connector's api_key and retry, or give each webhook event the expansion {EXPANSION}.",
    Feed.PULL: "Retry, or ask UltraCart's support why.",
}


def outcomes_of(source: Source, raw: Raw) -> list[Outcome]:
    order_id = schemas.id_of(raw)
    if not order_id:
        return [NAMELESS]
    latest = None
    try:
        order = schemas.order_of(raw)
        latest = _latest(source, order)
        state = _state(source, order)
    except Invalid as error:
        return [Rejected(str(error), 0, order_id, WHOLE_ORDER, latest)]
    if state[0].detail is Completeness.THIN and any(row.is_refund for row in state):
        cause = "The order came without its items or billing, so its refund is left out if a fuller copy is stored."
        return [Accepted(state), Rejected(f"{cause} {_REMEDIES[source.feed]}", 0, order_id, WHOLE_ORDER, latest)]
    return [Accepted(state)]


def _state(source: Source, order: Order) -> RecordVersion:
    summary = order.summary or Summary()
    payment = order.payment or Payment()
    total = amount(summary.total, "summary.total")
    # Only the payment shows a test order. A pull asks for it, so there its absence means that nobody paid.
    if total is None or (order.payment is None and source.feed is Feed.WEBHOOK):
        raise Invalid(f"The order came without its total or its payment. {_REMEDIES[source.feed]}")
    if total < 0:
        raise Invalid("summary.total is negative, which no order's can be. Ask UltraCart's support why.")
    refunded = abs(amount(summary.total_refunded, "summary.total_refunded") or ZERO)
    options = UltraCartOptions.model_validate(source.connector.options)
    status = status_of(order, total, refunded)
    partner = order.channel_partner.channel_partner_code if order.channel_partner else None
    is_mirrored = status is not Status.TEST and partner in options.mirrored_channel_partners
    created = rows.timed_as_written(source, order.creation_dts, "creation_dts")
    original = _original_order(order)
    click = order.utms[0] if order.utms else Click()
    whole = replace(
        _ranked(source, order),
        txn_id=order.order_id,
        listed_at=created.get("transaction_at"),
        **(created or rows.timed_as_written(source, payment.payment_dts, "payment_dts")),
        **rows.belonging_to(identify(source.identity_key, email=order.billing.email if order.billing else None)),
        transaction_type=rows.text(payment.payment_status),
        status=Status.MIRRORED if is_mirrored else status,
        is_rebill=original is not None,
        parent_order_id=original,
        net_value=total,
        currency=_currency(options.base_currency or source.client.currency, order, summary.total or Money()),
        order_total=total,
        **{field: rows.utm(getattr(click, field)) for field in UTM_FIELDS},
        source_payload=_payload(order, click, partner),
    )
    if total and not refunded and (order.refund_dts or payment.payment_status == "Refunded"):
        whole = replace(whole, gap="refund_without_amount")
    return tuple(
        line_rows(whole, order.items or (), refunded, rows.timed_as_written(source, order.refund_dts, "refund_dts"))
    )


def _ranked(source: Source, order: Order) -> LedgerRow:
    """A blank row that says which other states this one replaces. UltraCart gives no update time or event time."""
    row = rows.blank(source, order.order_id, WHOLE_ORDER)
    if order.items and source.feed is Feed.PULL:
        # Only a pull is sure to have asked for `auto_order`, and to show the order as it is now.
        return replace(row, detail=Completeness.RICH)
    latest = _latest(source, order)
    if order.items and order.billing:
        return replace(row, source_updated_at=latest)
    # Dated before the order was made, a part of it loses to any whole.
    made = rows.timed_as_written(source, order.creation_dts, "creation_dts").get("transaction_at")
    return replace(
        row, detail=Completeness.THIN, gap="partial_order", source_updated_at=made and made - _TICK, triggered_at=latest
    )


def _latest(source: Source, order: Order) -> datetime | None:
    """When the last thing happened that the order shows."""
    stamps = {
        "creation_dts": order.creation_dts,
        "payment_dts": order.payment.payment_dts if order.payment else None,
        "refund_dts": order.refund_dts,
        "reject_dts": order.reject_dts,
    }
    return max(
        (rows.timed_as_written(source, text, name)["transaction_at"] for name, text in stamps.items() if text),
        default=None,
    )


def _original_order(order: Order) -> str | None:
    """The order that this one rebills. A subscription's first order names itself."""
    original = order.auto_order.original_order_id if order.auto_order else None
    if not original or original.casefold() == order.order_id.casefold():
        return None
    if not schemas.is_id(original):
        raise Invalid("auto_order.original_order_id is not an order's id. Ask UltraCart's support why.")
    return original


def _currency(base: str, order: Order, total: Money) -> str:
    converted = total.localized is not None and total.localized.is_finite() and total.localized != total.value
    if converted and (order.currency_code or "").upper() == base:
        raise Invalid(
            f"The order was converted into {base}, so the account's base currency is another. "
            "Set the option base_currency, and pull the history again."
        )
    return base


def _payload(order: Order, click: Click, partner: str | None) -> str:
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
    return rows.payload(
        **{name: rows.text(text) for name, text in texts.items()},
        **{name: money.value for name, money in asdict(order.summary or Summary()).items() if money},
        auto_order_oid=order.auto_order.auto_order_oid if order.auto_order else None,
    )
