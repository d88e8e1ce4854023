"""The peer: dlt loading a gzipped CSV into DuckDB, by `rows` or by `arrow`. Prints its lines and their total."""

import csv
import gzip
import json
import sys
from pathlib import Path

import dlt

source, folder, way = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]


def rows():
    with gzip.open(source, "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def arrow():
    import pyarrow.csv

    # As text, like the rows, so that no amount is a float and an id need not be a number.
    types = dict.fromkeys(next(rows()), pyarrow.string())
    yield pyarrow.csv.read_csv(source, convert_options=pyarrow.csv.ConvertOptions(column_types=types))


destination = dlt.destinations.duckdb(str(folder / "retail.duckdb"))
pipeline = dlt.pipeline("peer", pipelines_dir=str(folder), destination=destination, dataset_name="loaded")
pipeline.run(dlt.resource({"rows": rows, "arrow": arrow}[way](), name="sales"))
with pipeline.sql_client() as client:
    [(count, total)] = client.execute_sql(
        "SELECT count(*), sum(quantity::DECIMAL(18, 0) * unit_price::DECIMAL(18, 4)) FROM sales"
    )
print(json.dumps({"lines": count, "total": str(total)}))
