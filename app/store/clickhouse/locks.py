"""Locks between processes that share only ClickHouse, for migrations and for changes to settings."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from app.errors import StorageUnavailable
from app.store.clickhouse.client import Database

CLAIM_SECONDS = 60
_POLL_SECONDS = 0.1


def run_once(db: Database, name: str, is_done: Callable[[], bool], steps: Sequence[Callable[[], None]]) -> None:
    """Run the steps in one process only, and return when they are done.

    The last step must make `is_done` true, and each must be safe to run twice.
    """
    while not is_done():
        with _try_claim(db, name) if db.is_shared else nullcontext(True) as is_ours:
            if not is_ours:
                time.sleep(_POLL_SECONDS)
                continue
            for step in steps:
                # Another process may have finished just before the claim, or while this one stalled.
                if db.is_shared and is_done():
                    return
                step()
            return


@contextmanager
def hold_claim(db: Database, name: str) -> Iterator[Callable[[], None]]:
    """Wait until no other process holds the name, and hold it.

    Yields a check to make just before each write. It fails long before others would pass over a holder that stalled.
    """
    if not db.is_shared:
        yield lambda: None
        return

    def check() -> None:
        if time.monotonic() - claimed_at > CLAIM_SECONDS / 3:
            raise StorageUnavailable(f"the claim on {name} was held too long to be trusted")

    while True:
        claimed_at = time.monotonic()
        with _try_claim(db, name) as is_ours:
            if is_ours:
                yield check
                return
        time.sleep(_POLL_SECONDS)


class _Claim(NamedTuple):
    view: str
    token: str
    age: int


@contextmanager
def _try_claim(db: Database, name: str) -> Iterator[bool]:
    """Try to claim a name, and yield whether that worked.

    Of those who create a view under one name, only one succeeds. A claim that has expired is skipped by using the next
    number.
    """
    prefix = f"claim_{name}_"
    claims = _list_claims(db, prefix)
    if any(claim.age < CLAIM_SECONDS for claim in claims):
        yield False
        return
    token = uuid.uuid4().hex
    passed_over = {claim.token for claim in claims}
    number = int(claims[-1].view.removeprefix(prefix)) + 1 if claims else 0
    try:
        # Without the brackets, ClickHouse 26.3 reads COMMENT as an alias.
        db.execute(f"CREATE VIEW IF NOT EXISTS {prefix}{number} AS (SELECT 1) COMMENT '{token}'")
        # Once old claims are dropped, numbers start again, so a rival may have succeeded under another number.
        yield {claim.token for claim in _list_claims(db, prefix)} - passed_over == {token}
    finally:
        claims = _list_claims(db, prefix)
        # By token, because the name of a holder that stalled may be another's by now.
        if any(claim.token == token for claim in claims):
            for claim in claims:
                if claim.token == token or claim.token in passed_over:
                    db.execute(f"DROP VIEW IF EXISTS {claim.view}")


def _list_claims(db: Database, prefix: str) -> list[_Claim]:
    sql = """
        SELECT name, comment, now() - metadata_modification_time FROM system.tables
        WHERE database = currentDatabase() AND startsWith(name, {prefix:String}) ORDER BY length(name), name
    """
    return db.select(_Claim, sql, prefix=prefix)
