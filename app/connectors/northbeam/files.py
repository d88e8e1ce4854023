"""An export that somebody downloaded. Every model and mode in it is kept, each on its own."""

from app.connectors.base.contract import FileKind, IngestSource
from app.connectors.base.daily_reports import build_line_error, check_daily
from app.connectors.northbeam.normalize import BY_DAY, COLUMNS, Export
from app.connectors.northbeam.options import NorthbeamOptions
from app.errors import Invalid
from app.files import ParsedTable
from app.ledger.ad_metrics import LEVELS_BELOW_ACCOUNT, AdLevel, Snapshot


def _read_export(source: IngestSource, sheet: ParsedTable) -> list[Snapshot]:
    """Read an export. A day replaces the stored one whole, so one unreadable line refuses the file."""
    options = NorthbeamOptions.model_validate(source.connector.options)
    levels = [level for level in LEVELS_BELOW_ACCOUNT if sheet.mapping.keys() & {f"{level}_id", f"{level}_name"}]
    export = Export(levels[-1] if levels else AdLevel.PLATFORM)
    export.add(sheet)
    if export.faults:
        raise build_line_error(*min(export.faults.values()))
    # The sheet has the client's currency, unless the import named another.
    currency = sheet.currency
    if options.currency and currency == source.client.currency:
        currency = options.currency
    snapshots = list(export.build_snapshots(options, currency))
    if not snapshots:
        raise Invalid(
            "No line has revenue, so nothing was written. "
            "Export it again with attributed_rev for accrual lines, or rev for cash lines."
        )
    check_daily({snapshot.day for snapshot in snapshots}, BY_DAY)
    return snapshots


EXPORT = FileKind("a Northbeam export", COLUMNS, _read_export)
