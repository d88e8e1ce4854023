"""The peer: DuckDB finding a ledger's 24-hour windows, and its measures. Prints each answer and its times."""

import json
import sys
import time
from pathlib import Path

import duckdb

WINDOWS = """
    WITH RECURSIVE timeline AS MATERIALIZED (
        SELECT customer_identity_sha AS customer, transaction_at AS moment FROM sales
        WHERE status = 'paid' AND NOT (is_refund OR is_chargeback OR is_rebill) AND explicit_class IS NULL
    ), windows AS (
        SELECT customer, min(moment) AS start FROM timeline GROUP BY customer
        UNION ALL
        SELECT customer, min(moment) FROM windows JOIN timeline USING (customer)
        WHERE moment > start + INTERVAL 24 HOURS GROUP BY customer
    )
    SELECT count(*), sum(epoch_us(start) // 1000000) FROM windows
"""
# With these, DuckDB reads the measures as the report spells them.
MACROS = """
    CREATE MACRO sumIf(amount, is_counted) AS coalesce(sum(amount) FILTER (is_counted), 0);
    CREATE MACRO uniqExactIf(one, other, is_counted) AS count(DISTINCT (one, other)) FILTER (is_counted);
"""


def timed(db, sql, rounds):
    seconds = []
    for _ in range(rounds):
        started = time.perf_counter()
        answer = db.execute(sql).fetchone()
        seconds.append(time.perf_counter() - started)
    return {"answer": answer, "seconds": seconds}


file, asked = Path(sys.argv[1]), json.load(sys.stdin)
with duckdb.connect(file.with_suffix(".duckdb")) as db:
    db.execute("CREATE TABLE sales AS FROM read_parquet(?)", [str(file)])
    db.execute(f"{MACROS} CHECKPOINT; SET TimeZone = 'UTC'")
    report = f"""
        SELECT {asked["measures"]} FROM sales
        WHERE excluded_as IS NULL AND transaction_at >= '{asked["start"]}' AND transaction_at < '{asked["end"]}'
        GROUP BY currency
    """
    found = {"replay": timed(db, WINDOWS, asked["replays"]), "report": timed(db, report, asked["reports"])}
print(json.dumps(found, default=str))
