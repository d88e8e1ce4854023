"""Setting something up in one of the processes that start together, with no lock but ClickHouse's own."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from app.store.database import Database

CLAIM_SECONDS = 60
_POLL_SECONDS = 0.1


def once(db: Database, name: str, is_done: Callable[[], bool], steps: Sequence[Callable[[], None]]) -> None:
    """Returns when some process has taken the steps. The last must make `is_done` true, and each may run twice."""
    while not is_done():
        with _claim(db, name) if db.is_shared else nullcontext(True) as is_ours:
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
def _claim(db: Database, name: str) -> Iterator[bool]:
    """Of those who create a view under one name, one succeeds. An old claim is passed over for the next name."""
    prefix, token = f"claim_{name}_", uuid.uuid4().hex
    sql = """
        SELECT name, comment, now() - metadata_modification_time FROM system.tables
        WHERE database = currentDatabase() AND startsWith(name, {prefix:String}) ORDER BY length(name), name
    """
    claims = db.select(tuple[str, str, int], sql, prefix=prefix)
    if all(age >= CLAIM_SECONDS for *_, age in claims):
        number = int(claims[-1][0].removeprefix(prefix)) + 1 if claims else 0
        # Without the brackets, ClickHouse 26.3 reads COMMENT as an alias.
        db.execute(f"CREATE VIEW IF NOT EXISTS {prefix}{number} AS (SELECT 1) COMMENT '{token}'")
        claims = db.select(tuple[str, str, int], sql, prefix=prefix)
    is_ours = bool(claims) and claims[-1][1] == token
    try:
        yield is_ours
    finally:
        for view, *_ in claims if is_ours else ():
            db.execute(f"DROP VIEW IF EXISTS {view}")
