"""Adding up an export's lines into a snapshot for each day, model and mode."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from app.connectors.base.daily_reports import build_snapshots
from app.connectors.northbeam.options import MODELS, CreditSeries, Mode, NorthbeamOptions, build_series
from app.errors import Invalid
from app.files import CellType, Column, Line, ParsedTable
from app.files.columns import fold_header
from app.ledger.ad_metrics import (
    LEVELS_BELOW_ACCOUNT,
    AdLevel,
    AdMetrics,
    AdPath,
    Snapshot,
    normalize_ad_id,
    normalize_platform,
    parse_day,
    parse_metric,
)
from app.ledger.money import ZERO

_AD_PLATFORMS = {"meta", "google", "microsoft", "tiktok", "pinterest"}
_NEVER_PAID = {"unattributed", "excluded", "organic", "email", "klaviyo"}
BY_DAY = "Export it again with daily granularity, aggregated by date and not by breakdown."
REVENUE: dict[Mode, str] = {"accrual": "attributed_rev", "cash": "rev"}
"""The column that holds each mode's revenue. The other one is blank on its lines."""

_MODES: dict[str, Mode] = {
    "accrualperformance": "accrual",
    "accrual": "accrual",
    "cashsnapshot": "cash",
    "cash": "cash",
}

COLUMNS = (
    Column(
        "day", ("date",), CellType.TIME, required=True, remedy=f"Totals of a period cannot be put on days. {BY_DAY}"
    ),
    Column(
        "platform",
        ("breakdown_platform_northbeam",),
        required=True,
        remedy="Export it again with the breakdown Platform (Northbeam), which tells paid credit from the rest.",
    ),
    *(Column(name, (name,), required=True) for name in ("accounting_mode", "attribution_model", "attribution_window")),
    *(Column(name, (name,)) for level in LEVELS_BELOW_ACCOUNT for name in (f"{level}_id", f"{level}_name")),
    Column("attributed_rev", ("attributed_rev", "revAttributed"), CellType.NUMBER),
    Column("rev", ("rev",), CellType.NUMBER),
    Column("transactions", ("transactions", "txns"), CellType.NUMBER),
    Column("spend", ("spend",), CellType.NUMBER),
)


class LineError(NamedTuple):
    line: int
    cause: str


class _Credit(NamedTuple):
    """One line of an export. A blank cell is None."""

    day: date
    label: str
    """The platform's label."""
    ad_path: AdPath
    revenue: Decimal | None
    purchases: Decimal | None
    has_spend: bool
    """The amount itself repeats the ad platform's own, so it is not kept."""


class Export:
    """One export of one level, which may come in several files."""

    def __init__(self, level: AdLevel, models: Mapping[str, str] = MODELS) -> None:
        self.faults: dict[date | None, LineError] = {}
        """Each day's first unreadable line. One under None may be of any day."""
        self._level = level
        self._models = models
        self._credits: dict[CreditSeries, list[_Credit]] = defaultdict(list)

    @property
    def series(self) -> set[CreditSeries]:
        return set(self._credits)

    def add(self, sheet: ParsedTable) -> None:
        if sheet.broken:
            self.faults.setdefault(None, LineError(*sheet.broken[0]))
        for line in sheet.read_lines():
            day = None
            try:
                day = parse_day(line["day"], "day")
                self._add_line(line, day)
            except Invalid as error:
                self.faults.setdefault(day, LineError(line.number, str(error)))

    def build_snapshots(self, options: NorthbeamOptions, currency: str) -> Iterator[Snapshot]:
        """Build the snapshots of whole days.

        A series in which every revenue cell is blank was exported without revenue.
        """
        if None in self.faults:
            return
        for series, credits in self._credits.items():
            if any(credit.revenue is not None for credit in credits):
                facts = _build_facts(credits, options, currency)
                of_whole_days = ((day, fact) for day, fact in facts if day not in self.faults)
                yield from build_snapshots(of_whole_days, self._level, *series)

    def _add_line(self, line: Line, day: date) -> None:
        series = self._parse_series(line)
        ad_path = _parse_path(line).truncate(self._level)
        revenue, purchases, spend = (
            parse_metric(line[field], field) if line[field] else None
            for field in (REVENUE[series.mode], "transactions", "spend")
        )
        self._credits[series].append(_Credit(day, line["platform"], ad_path, revenue, purchases, bool(spend)))

    def _parse_series(self, line: Line) -> CreditSeries:
        model = line["attribution_model"]
        window = line["attribution_window"].casefold()
        mode = _MODES.get(fold_header(line["accounting_mode"]))
        if not mode:
            raise Invalid("accounting_mode is neither Accrual performance nor Cash snapshot.")
        if not model:
            raise Invalid("attribution_model is blank.")
        if mode == "accrual" and not (window.isdecimal() or window == "lifetime"):
            raise Invalid("attribution_window is not a number of days.")
        return build_series(self._models.get(fold_header(model), model), window, mode)


def _build_facts(
    credits: Sequence[_Credit], options: NorthbeamOptions, currency: str
) -> Iterator[tuple[date, AdMetrics]]:
    spending = {(credit.day, credit.label) for credit in credits if credit.has_spend}
    listed = {(credit.day, credit.label) for credit in credits}
    paid = {(day, label) for day, label in listed if _is_paid(label, (day, label) in spending, options.paid_platforms)}
    has_purchases = any(credit.purchases is not None for credit in credits)
    for credit in credits:
        fact = AdMetrics(
            ad_path=credit.ad_path,
            currency=currency,
            is_paid=(credit.day, credit.label) in paid,
            revenue=credit.revenue or ZERO,
            purchases=(credit.purchases or ZERO) if has_purchases else None,
        )
        yield credit.day, fact


def _parse_path(line: Line) -> AdPath:
    ids = {f"{level}_id": normalize_ad_id(_drop_placeholder(line[f"{level}_id"])) for level in LEVELS_BELOW_ACCOUNT}
    names = {f"{level}_name": _drop_placeholder(line[f"{level}_name"]) for level in LEVELS_BELOW_ACCOUNT}
    return AdPath(platform=_parse_platform(line["platform"]), **ids, **names)


def _drop_placeholder(text: str) -> str:
    return "" if text == "(no name)" else text


@lru_cache(1024)
def _parse_platform(label: str) -> str:
    """Parse a platform's label. Unattributed credit gets no platform, which is how reports know it."""
    platform = normalize_platform(label)
    return "" if platform == "unattributed" else platform


def _is_paid(label: str, has_spend: bool, stated: Iterable[str]) -> bool:
    """Tell whether a platform's credit is paid.

    `has_spend` is for the same day, so the export's span does not matter.
    """
    platform = normalize_platform(label)
    if platform in map(normalize_platform, stated):
        return True
    if not platform or _NEVER_PAID.intersection(platform.split("_")):
        return False
    return has_spend or platform in _AD_PLATFORMS or label.casefold().endswith(" ads")
