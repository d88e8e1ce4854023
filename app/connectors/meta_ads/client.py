"""The client of the Graph API: its errors, its pages, and reports that run in the background."""

import hmac
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

import httpx
import msgspec
from msgspec import Meta, Raw, Struct

from app.connectors.base.http import FatalVendorError, HttpClient, RetryableVendorError, VendorError
from app.connectors.base.pagination import CursorPage, paginate_by_cursor
from app.connectors.base.replies import UNDECODABLE, decode_reply
from app.connectors.meta_ads.options import MetaOptions
from app.ledger.accounts import Connector

T = TypeVar("T")

Query = Mapping[str, str | int]

PAGE_SIZE = 500
MAX_PAGES = 5_000
THROTTLED_SECONDS = 300
_SUBMISSIONS = 3
# A little over the hour that a report can take.
_POLL_PAUSES = (1, 2, 4, 8, 15, *[30] * 125)

_THROTTLES = {4, 17, 613, 80000, 80004}
_TOO_LARGE = {(100, 1487534), (100, 1504018), (2, 1504038)}
_TEMPORARY_CODES = {1, 2}
_TOO_OLD = 3018
_NOT_PERMITTED = (
    "The access token may not read this ad account.",
    "Check account_id, and give the token's user the account and the permission ads_read.",
)
_REFUSALS = {
    190: ("Meta refused the access token.", "Set the connector's access_token to one that has not expired."),
    10: _NOT_PERMITTED,
    200: _NOT_PERMITTED,
    2635: ("Meta has retired this version of its API.", "Set the connector's option version to a current one."),
}


class Throttled(RetryableVendorError):
    pass


class ReportTooLarge(VendorError):
    """A smaller request may work."""


class _Error(Struct):
    code: int
    error_subcode: int | None = None
    is_transient: bool = False


class _Failure(Struct):
    error: _Error


def _parse_reply(reply: httpx.Response, shape: type[T]) -> T:
    with suppress(*UNDECODABLE):
        failure = msgspec.json.decode(reply.content, type=_Failure)
        raise _translate_error(failure.error)
    if not reply.is_success:
        raise FatalVendorError(f"Meta answered HTTP {reply.status_code}.", "If the connector has a base_url, check it.")
    return decode_reply("Meta", reply.content, shape)


def _translate_error(error: _Error) -> VendorError:
    code = error.code
    if (code, error.error_subcode) in _TOO_LARGE:
        return ReportTooLarge("Meta found the report too large.", "Pull again later.")
    if code in _THROTTLES:
        return Throttled(f"Meta is limiting requests (code {code}).")
    if code in _REFUSALS:
        return FatalVendorError(*_REFUSALS[code])
    if code in _TEMPORARY_CODES or error.is_transient:
        return RetryableVendorError(f"Meta could not answer for now (code {code}).")
    if code == _TOO_OLD:
        return VendorError("Meta keeps figures for only 37 months.", "Pull from a later day.")
    return VendorError(
        f"Meta did not accept a request (code {code}, subcode {error.error_subcode or 'none'}).",
        "Check account_id and the option version. If the app requires a proof of its secret, set app_secret.",
    )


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


class GraphClient:
    def __init__(self, connector: Connector, http: HttpClient) -> None:
        token = connector.secrets.credentials["access_token"]
        secret = connector.secrets.credentials.get("app_secret")
        self._headers = {"Authorization": f"Bearer {token}"}
        self._proof: dict[str, str] = {}
        if secret:
            self._proof["appsecret_proof"] = hmac.digest(secret.encode(), token.encode(), "sha256").hex()
        self._version = MetaOptions.model_validate(connector.options).version
        self._http = http

    def request(self, path: str, query: Query, shape: type[T], method: str = "GET") -> T:
        sent = {"params" if method == "GET" else "data": {**query, **self._proof}}
        parse = partial(_parse_reply, shape=shape)
        try:
            return self._http.request(method, f"/{self._version}/{path}", parse, headers=self._headers, **sent)
        except Throttled as error:
            # A limit that outlasts a few seconds is counted by the hour.
            raise Throttled(error.cause, THROTTLED_SECONDS) from None

    def list_rows(self, path: str, query: Query) -> Iterator[Raw]:
        """Yield the rows of every page."""

        def fetch(cursor: str = "") -> CursorPage[Raw]:
            page = self.request(path, {**query, "limit": PAGE_SIZE} | ({"after": cursor} if cursor else {}), _Page)
            # The last page has a cursor too. `next` is never followed, since it could lead the token anywhere.
            return CursorPage(page.data, page.paging.cursors.after if page.paging.next else None)

        yield from paginate_by_cursor("Meta", fetch(), fetch, MAX_PAGES)

    def list_in_background(self, path: str, query: Query) -> Iterator[Raw]:
        for _ in range(_SUBMISSIONS):
            run_id = str(self.request(path, query, _Submitted, "POST").report_run_id)
            if self._wait_for_report(run_id):
                return self.list_rows(f"{run_id}/insights", {})
        raise RetryableVendorError(f"Meta failed {_SUBMISSIONS} times to prepare a report.")

    def _wait_for_report(self, run_id: str) -> bool:
        """Wait for a report to end, and tell whether it succeeded."""
        for pause in _POLL_PAUSES:
            run = self.request(run_id, {}, _Run)
            if (run.async_status, run.async_percent_completion) == ("Job Completed", 100):
                return True
            if run.async_status in ("Job Failed", "Job Skipped"):
                return False
            self._http.wait(pause)
        raise RetryableVendorError("Meta took more than an hour to prepare a report.")
