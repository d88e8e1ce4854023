"""The peer: DuckDB finding a ledger's 24-hour windows, measures and cohorts. Prints each answer and its times."""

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
# The all-time cohorts report by month. The ledger states no billing cycles, so a cycle is a rebill order's position.
AGES = (0, 30, 60, 90, 180, 365)
BY_AGE = ", ".join(f"sum(net_value) FILTER (day <= first_day + {age}) AS by_{age}" for age in AGES)
OF_AGE = ", ".join(
    f"""[count(*) FILTER (first_day + {age} <= ends), sum(by_{age}) FILTER (first_day + {age} <= ends),
        count(*) FILTER (first_day + {age} <= ends AND repeat_day <= first_day + {age})]"""
    for age in AGES
)
COHORTS = f"""
    WITH counted AS NOT MATERIALIZED (
        SELECT hash(connector, customer_identity_sha) AS customer, order_id,
            transaction_at, transaction_at::DATE AS day,
            net_value, transaction_class AS class, NOT (is_refund OR is_chargeback) AS is_sale
        FROM sales WHERE excluded_as IS NULL AND currency = 'USD' AND customer_identity_sha IS NOT NULL
    ), acquired AS MATERIALIZED (
        SELECT customer, min(day) AS first_day, date_trunc('month', first_day)::DATE AS month,
            (SELECT max(day) FROM counted WHERE is_sale) AS ends
        FROM counted WHERE is_sale GROUP BY customer
        HAVING min(transaction_at) FILTER (class != 'rebill') = min(transaction_at)
    ), customers AS (
        SELECT customer, month, first_day, ends, {BY_AGE},
            min(day) FILTER (is_sale AND class != 'upsell' AND day > first_day) AS repeat_day
        FROM counted JOIN acquired USING (customer) GROUP BY customer, month, first_day, ends
    ), reached AS (
        SELECT customer, first_day AS day FROM acquired
        UNION ALL SELECT customer, min(day) FROM counted WHERE class = 'rebill' GROUP BY customer, order_id
    ), cycles AS (
        SELECT month, cycle, count(*) AS due, count(next) AS billed FROM (
            SELECT customer, day, row_number() OVER own AS cycle, lead(day) OVER own AS next
            FROM reached WINDOW own AS (PARTITION BY customer ORDER BY day)
        ) JOIN acquired USING (customer) WHERE day + 35 <= ends GROUP BY month, cycle
    )
    SELECT list((month, customers, ages, rebills) ORDER BY month) FROM (
        SELECT month, count(*) AS customers, [{OF_AGE}] AS ages FROM customers GROUP BY month
    ) LEFT JOIN (
        SELECT month, list([cycle, due, billed] ORDER BY cycle) AS rebills FROM cycles GROUP BY month
    ) USING (month)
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
    found["cohorts"] = timed(db, COHORTS, asked["replays"])
print(json.dumps(found, default=str))
