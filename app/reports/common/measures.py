"""Each measure, defined once: its name, its type, its meaning and its SQL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, Field

from app.ledger.money import quantize_for_display
from app.reports.common.scope import IS_REVERSAL, REPORTABLE
from app.reports.common.types import Money


@dataclass(frozen=True)
class Sql:
    text: str


def _count_if(condition: str) -> Sql:
    return Sql(f"countIf(ifNull({condition}, false))")


def _sum_if(condition: str) -> Sql:
    return Sql(f"sumIf(net_value, ifNull({condition}, false))")


_INITIAL = "('initial_sale', 'initial_component')"
_UPSELL = "transaction_class = 'upsell'"
_EXPLICIT = f"{_UPSELL} AND classification_method = 'vendor_explicit'"
_INFERRED = f"{_UPSELL} AND classification_method != 'vendor_explicit'"
_REVERSAL = "transaction_class IN ('refund', 'chargeback')"
_UNKNOWN = f"transaction_class = 'unknown' AND {REPORTABLE}"
_ORDERS = f"uniqExactIf(connector, order_id, NOT {IS_REVERSAL})"
_DISPUTES = "uniqExactIf(connector, order_id, is_chargeback)"
_OPENS_WINDOW = "transaction_class = 'initial_sale' AND window_started_at IS NOT NULL"


class Measures(BaseModel):
    unique_orders: Annotated[int, Sql(_ORDERS)] = Field(
        description="Distinct orders of each connector, leaving out refunds and chargebacks."
    )
    initial_sales: Annotated[int, _count_if("transaction_class = 'initial_sale'")]
    initial_revenue: Annotated[Money, _sum_if(f"transaction_class IN {_INITIAL}")] = Field(
        description="Initial sales and their components."
    )
    upsells: Annotated[int, _count_if(_UPSELL)]
    upsell_revenue: Annotated[Money, _sum_if(_UPSELL)]
    explicit_upsells: Annotated[int, _count_if(_EXPLICIT)] = Field(description="Upsells that the vendor marked.")
    explicit_upsell_revenue: Annotated[Money, _sum_if(_EXPLICIT)]
    inferred_upsells: Annotated[int, _count_if(_INFERRED)] = Field(description="Upsells found by the window.")
    inferred_upsell_revenue: Annotated[Money, _sum_if(_INFERRED)]
    rebills: Annotated[int, _count_if("transaction_class = 'rebill'")]
    rebill_revenue: Annotated[Money, _sum_if("transaction_class = 'rebill'")]
    refunds: Annotated[int, _count_if("transaction_class = 'refund'")]
    refund_amount: Annotated[Money, _sum_if("transaction_class = 'refund'")]
    chargebacks: Annotated[int, _count_if("transaction_class = 'chargeback'")]
    chargeback_amount: Annotated[Money, _sum_if("transaction_class = 'chargeback'")]
    unknown: Annotated[int, _count_if(_UNKNOWN)]
    unknown_revenue: Annotated[Money, _sum_if(_UNKNOWN)] = Field(
        description="Money that moved, without the evidence to classify it. Coverage gives the reasons."
    )
    net_revenue: Annotated[Money, _sum_if(REPORTABLE)]
    take_rate: Annotated[
        float | None, Sql(f"round(countIf(window_has_upsell) / nullIf(countIf({_OPENS_WINDOW}), 0), 6)")
    ] = Field(description="Of the windows opened in the range, the share with an upsell. Null without windows.")
    initial_reversals: Annotated[Money, _sum_if(f"{_REVERSAL} AND sale_class IN {_INITIAL}")]
    upsell_reversals: Annotated[Money, _sum_if(f"{_REVERSAL} AND sale_class = 'upsell'")]
    rebill_reversals: Annotated[Money, _sum_if(f"{_REVERSAL} AND sale_class = 'rebill'")]
    other_reversals: Annotated[Money, _sum_if(f"{_REVERSAL} AND (sale_class IS NULL OR sale_class = 'unknown')")] = (
        Field(description="Reversals that name no line, or a line of unknown class.")
    )

    checkouts: Annotated[int, _count_if(_OPENS_WINDOW)] = Field(description="Windows opened in the range.")
    upsold_checkouts: Annotated[int, _count_if("window_has_upsell")] = Field(description="Those with an upsell.")
    refunded_orders: Annotated[int, Sql("uniqExactIf(connector, order_id, transaction_class = 'refund')")]
    charged_back_orders: Annotated[int, Sql("uniqExactIf(connector, order_id, transaction_class = 'chargeback')")]
    disputes: Annotated[int, Sql(_DISPUTES)] = Field(description="Orders with a chargeback, won ones included.")
    dispute_rate: Annotated[float | None, Sql(f"round({_DISPUTES} / nullIf({_ORDERS}, 0), 6)")] = Field(
        description="Disputes over `unique_orders`. It estimates the card networks' ratio, and reads low."
    )
    tax: Annotated[Money, Sql(f"sumIf(ifNull(tax, 0), {REPORTABLE})")] = Field(
        description="The part of `net_revenue` that is known to be tax."
    )
    shipping: Annotated[Money, Sql(f"sumIf(ifNull(shipping, 0), {REPORTABLE})")]
    unsplit_revenue: Annotated[Money, _sum_if(f"{REPORTABLE} AND (tax IS NULL OR shipping IS NULL)")] = Field(
        description="The revenue whose tax or shipping is not known."
    )


def build_select(names: Iterable[str]) -> str:
    """Build the SELECT list for the measures with these names."""
    fields = Measures.model_fields
    return ", ".join(item.text for name in names for item in fields[name].metadata if isinstance(item, Sql))


SELECT_MEASURES = build_select(Measures.model_fields)


def parse_measures(
    values: Sequence[Any], currency: str, names: Iterable[str] = Measures.model_fields
) -> dict[str, Any]:
    """Name the values of a result row of `build_select`. Only amounts come back as text."""
    return {
        name: quantize_for_display(Decimal(value), currency) if isinstance(value, str) else value
        for name, value in zip(names, values, strict=True)
    }
