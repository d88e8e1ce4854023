"""Pulling Northbeam's credit: one export for each level, of the one model and mode that the connector serves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, timedelta
from io import BytesIO

from app.connectors.base.contract import IngestSource, MetricsSpec, Outcome, Rejected
from app.connectors.base.http import MAX_REPLY_BYTES, HttpClient
from app.connectors.northbeam.client import PLATFORM_BREAKDOWN, NorthbeamClient
from app.connectors.northbeam.normalize import COLUMNS, REVENUE, Export
from app.connectors.northbeam.options import MODELS, NorthbeamOptions, get_window_days
from app.errors import Invalid, TooLarge
from app.files import ParsedTable
from app.files.columns import fold_header, locate_columns, match_columns
from app.files.detect import open_table
from app.files.parsed_table import ReadingDefaults, parse_table
from app.ledger.ad_metrics import LEVELS_BELOW_ACCOUNT, AdLevel
from app.ledger.date_ranges import DateRange

_DAY = timedelta(days=1)
_METRICS = {"attributed_rev": "revAttributed", "rev": "rev", "transactions": "txns", "spend": "spend"}


def _pull_attribution(source: IngestSource, http: HttpClient, days: DateRange) -> Iterator[Outcome]:
    options = NorthbeamOptions.model_validate(source.connector.options)
    client = NorthbeamClient(source.connector, http)
    models = {fold_header(label): model for label, model in client.fetch_models().items()} | MODELS
    # The platforms that a request names are also its filter, so a cached list would drop new ones.
    platforms = client.fetch_platforms()
    # The zone of a period's bounds is not published. With a day to spare, no zone cuts one of ours short.
    today = source.received_at.astimezone(UTC).date()
    period = DateRange(days.first - _DAY, days.last + _DAY if days.last < today else days.last)
    for level in (AdLevel.PLATFORM, *LEVELS_BELOW_ACCOUNT):
        export = Export(level, models)
        request = _build_request(level, period, options, platforms)
        try:
            for content in filter(bytes.strip, client.export(request)):
                with _open_export(content, source, options) as sheet:
                    export.add(sheet)
        except (Invalid, TooLarge):
            # The reader's own words would quote the reply.
            yield _reject(level, "It is damaged, or lacks a column that was asked for.")
        else:
            yield from _list_outcomes(export, level, days, options, options.currency or source.client.currency)


# An accrual day grows until its window closes.
ATTRIBUTION = MetricsSpec(
    "attribution", _pull_attribution, restated_days=7, window_days=get_window_days, days_at_once=14
)


def _build_request(
    level: AdLevel, period: DateRange, options: NorthbeamOptions, platforms: Sequence[str]
) -> dict[str, object]:
    return {
        "level": level,
        "time_granularity": "DAILY",
        "period_type": "FIXED",
        "period_options": {
            "period_starting_at": f"{period.first}T00:00:00Z",
            "period_ending_at": f"{period.last}T23:59:59Z",
        },
        "breakdowns": [{"key": PLATFORM_BREAKDOWN, "values": platforms}],
        "options": {
            "export_aggregation": "DATE",
            "include_ids": True,
            "remove_zero_spend": False,
            "aggregate_data": False,
        },
        "attribution_options": {
            "attribution_models": [options.model],
            "attribution_windows": [options.window],
            "accounting_modes": [options.mode],
        },
        "metrics": [{"id": _METRICS[name], "label": name} for name in (REVENUE[options.mode], "transactions", "spend")],
    }


@contextmanager
def _open_export(content: bytes, source: IngestSource, options: NorthbeamOptions) -> Iterator[ParsedTable]:
    defaults = ReadingDefaults("", source.client.currency, source.zone, decimal_mark=".")
    with open_table(BytesIO(content), lambda cells: len(match_columns(cells, COLUMNS, {})), MAX_REPLY_BYTES) as table:
        picked = locate_columns(table.headers, COLUMNS, {})
        fields = [column.field for column in COLUMNS]
        with parse_table(table, fields, picked, defaults, MAX_REPLY_BYTES) as sheet:
            if REVENUE[options.mode] not in sheet.mapping:
                raise Invalid("No column holds revenue.")
            yield sheet


def _list_outcomes(
    export: Export, level: AdLevel, days: DateRange, options: NorthbeamOptions, currency: str
) -> Iterator[Outcome]:
    for day, fault in export.faults.items():
        if day is None or day in days:
            of_day = f", of {day}" if day else ""
            yield _reject(level, f"Line {fault.line}{of_day}: {fault.cause}")
    # Cash lines come unasked beside accrual ones, and may be all that some days have.
    found = {series for series in export.series if series.mode == options.mode}
    if found and options.series not in found:
        yield _reject(level, f"Its lines are of another model or window than {options.series.model}.")
    for snapshot in export.build_snapshots(options, currency):
        if (snapshot.model, snapshot.mode) == options.series and snapshot.day in days:
            yield snapshot


def _reject(level: AdLevel, cause: str) -> Rejected:
    return Rejected(f"Northbeam's export by {level} could not be read whole. {cause}")
