"""Asking the Graph API: pages, and reports that run in the background."""

import hmac
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, TypeVar

from msgspec import Meta, Raw, Struct

from app.connectors.http import Busy, Http, Incomplete
from app.connectors.meta_ads.access import MetaOptions
from app.connectors.meta_ads.replies import Throttled, content_of
from app.ledger.accounts import Connector

T = TypeVar("T")
Query = Mapping[str, str | int]

PAGE_SIZE = 500
MAX_PAGES = 5_000
THROTTLED_SECONDS = 300
_SUBMISSIONS = 3
# A little over the hour that a report can take.
_POLL_PAUSES = (1, 2, 4, 8, 15, *[30] * 125)


class _Cursors(Struct, frozen=True):
    after: str = ""


class _Paging(Struct, frozen=True):
    cursors: _Cursors = _Cursors()
    next: str | None = None


class _Page(Struct):
    data: list[Raw]
    paging: _Paging = _Paging()


class _Submitted(Struct):
    report_run_id: int | Annotated[str, Meta(pattern=r"\A[0-9]+\Z")]


class _Run(Struct):
    async_status: str
    async_percent_completion: int = 0


class Graph:
    def __init__(self, connector: Connector, http: Http) -> None:
        token, secret = connector.secrets.credentials["access_token"], connector.secrets.credentials.get("app_secret")
        self._headers = {"Authorization": f"Bearer {token}"}
        self._proof = (
            {"appsecret_proof": hmac.digest(secret.encode(), token.encode(), "sha256").hex()} if secret else {}
        )
        self._version = MetaOptions.model_validate(connector.options).version
        self._http = http

    def ask(self, path: str, query: Query, shape: type[T], method: str = "GET") -> T:
        sent = {"params" if method == "GET" else "data": {**query, **self._proof}}
        understand = partial(content_of, shape=shape)
        try:
            return self._http.ask(method, f"/{self._version}/{path}", understand, headers=self._headers, **sent)
        except Throttled as error:
            # A limit that outlasts a few seconds is counted by the hour.
            raise Throttled(error.cause, THROTTLED_SECONDS) from None

    def listing(self, path: str, query: Query) -> Iterator[Raw]:
        query = {**query, "limit": PAGE_SIZE}
        met = {""}
        for _ in range(MAX_PAGES):
            page = self.ask(path, query, _Page)
            yield from page.data
            # The last page has a cursor too. `next` is never followed, since it could lead the token anywhere.
            if not page.paging.next:
                return
            if (cursor := page.paging.cursors.after) in met:
                raise Incomplete("Meta repeated a page, or gave no cursor for the next.")
            met.add(cursor)
            query = {**query, "after": cursor}
        raise Incomplete(f"Meta listed more than {MAX_PAGES:,} pages.")

    def in_background(self, path: str, query: Query) -> Iterator[Raw]:
        for _ in range(_SUBMISSIONS):
            if self._completes(run := str(self.ask(path, query, _Submitted, "POST").report_run_id)):
                return self.listing(f"{run}/insights", {})
        raise Busy(f"Meta failed {_SUBMISSIONS} times to prepare a report.")

    def _completes(self, run_id: str) -> bool:
        for pause in _POLL_PAUSES:
            run = self.ask(run_id, {}, _Run)
            if (run.async_status, run.async_percent_completion) == ("Job Completed", 100):
                return True
            if run.async_status in ("Job Failed", "Job Skipped"):
                return False
            self._http.wait(pause)
        raise Busy("Meta took more than an hour to prepare a report.")
