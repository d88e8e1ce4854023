"""Which of Northbeam's credit a connector serves, and one spelling for the ids and the labels that name it."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from app.connectors.base.contract import Currency, Options
from app.files.columns import fold_header
from app.ledger.accounts import Connector

Mode = Literal["accrual", "cash"]

_LABELS = {
    "northbeam_custom": ("Clicks only",),
    "northbeam_custom__va": ("Clicks + Modeled Views", "Clicks and views"),
    "northbeam_custom__enh": ("Clicks + Deterministic Views",),
    "last_touch": (),
    "last_touch_non_direct": ("Last non-direct touch",),
    "first_touch": (),
    "linear": (),
}
MODELS = {fold_header(name): model for model, labels in _LABELS.items() for name in (model, *labels)}
"""Each model's id, by its folded id or label."""


class CreditSeries(NamedTuple):
    """One model, window and mode. Each covers the same sales, so two are never added together."""

    model: str
    """The model, with its window."""
    mode: Mode


def build_series(model: str, window: str, mode: Mode) -> CreditSeries:
    # No window applies to cash, whichever was asked for.
    span = "lifetime" if mode == "cash" or window == "lifetime" else f"{window}-day window"
    return CreditSeries(f"{model}, {span}", mode)


def _parse_model(name: str) -> str:
    return MODELS.get(fold_header(name), name)


class NorthbeamOptions(Options):
    model: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_parse_model)] = "northbeam_custom"
    window: Annotated[Literal["1", "3", "7", "14", "30", "60", "90"], BeforeValidator(lambda days: str(days))] = "1"
    mode: Mode = "accrual"
    currency: Currency | None = None
    """The currency of the amounts, which no export names. By default it is the client's."""
    paid_platforms: tuple[str, ...] = ()
    """The platforms whose credit is paid even on a day without spend, beside the known ad platforms."""

    @property
    def series(self) -> CreditSeries:
        return build_series(self.model, self.window, self.mode)


def get_series(connector: Connector) -> CreditSeries:
    return NorthbeamOptions.model_validate(connector.options).series


def get_window_days(connector: Connector) -> int:
    return int(NorthbeamOptions.model_validate(connector.options).window)
