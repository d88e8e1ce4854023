"""The peer: dlt loading a gzipped CSV into DuckDB row by row. Prints its count of lines and their total."""

import csv
import gzip
import json
import sys
from pathlib import Path

import dlt

source, folder = Path(sys.argv[1]), Path(sys.argv[2])


@dlt.resource(name="sales")
def lines():
    with gzip.open(source, "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


destination = dlt.destinations.duckdb(str(folder / "retail.duckdb"))
pipeline = dlt.pipeline("peer", pipelines_dir=str(folder), destination=destination, dataset_name="loaded")
pipeline.run(lines())
with pipeline.sql_client() as client:
    [(count, total)] = client.execute_sql(
        "SELECT count(*), sum(quantity::DECIMAL(18, 0) * unit_price::DECIMAL(18, 4)) FROM sales"
    )
print(json.dumps({"lines": count, "total": str(total)}))
