"""Trying a connector's credentials, without storing anything."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import islice

from pydantic import BaseModel, Field

from app.connectors.base.http import RetryableVendorError, VendorError
from app.ledger.accounts import Connector
from app.ledger.date_ranges import DateRange
from app.ledger.models import Feed
from app.messages import format_count
from app.pipeline.pulls.http_client import get_pull_spec, open_http
from app.pipeline.writer.writer import build_source
from app.store.store import Store

_MOST_RECORDS = 20
_PATIENCE_SECONDS = 20


class CredentialCheck(BaseModel):
    works: bool
    detail: str = Field(description="What the credentials can see, or else the cause and the remedy.")
    records: int | None = Field(description=f"How many of yesterday's were read, up to {_MOST_RECORDS}.")
    history_from: datetime | None = Field(description="Set if the credentials cannot see further back than this.")


def check_credentials(store: Store, connector: Connector) -> CredentialCheck:
    """Read the start of yesterday's records, as a pull would."""
    spec = get_pull_spec(connector)
    now = datetime.now(UTC)
    source = build_source(store, connector.address, Feed.PULL, "check", now)
    yesterday = now.astimezone(source.zone).date() - timedelta(days=1)
    days = DateRange(yesterday, yesterday)
    try:
        with open_http(connector, _make_impatient_wait()) as http:
            if spec.api:
                api = spec.api(connector, http)
                limit = api.fetch_history_limit()
                outcomes = api.list_created(source, days)
            else:
                assert spec.metrics, "a vendor without orders is pulled for its metrics"
                limit = None
                outcomes = spec.metrics.read(source, http, days)
            records = sum(1 for _ in islice(outcomes, _MOST_RECORDS))
    except VendorError as error:
        return CredentialCheck(works=False, detail=str(error), records=None, history_from=None)

    seen = f"{'at least ' if records == _MOST_RECORDS else ''}{format_count(records, 'record')}"
    detail = f"The credentials work, and see {seen} from {yesterday}."
    if limit:
        detail += f" They see nothing from before {limit.since:%Y-%m-%d}. {limit.remedy}"
    return CredentialCheck(works=True, detail=detail, records=records, history_from=limit.since if limit else None)


def _make_impatient_wait() -> Callable[[float], None]:
    """Make a way to wait that gives up soon, since somebody is waiting for the answer."""
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def wait(seconds: float) -> None:
        if time.monotonic() + seconds > deadline:
            raise RetryableVendorError("The vendor has not answered in time, so the credentials are not proved yet.")
        time.sleep(seconds)

    return wait
