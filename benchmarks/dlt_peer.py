"""The peer: dlt loading a gzipped CSV into DuckDB, by Arrow. Prints its lines, and the sum of an SQL expression."""

import csv
import gzip
import json
import sys
from pathlib import Path

import dlt
import pyarrow.csv

source, folder, amount = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]


def read_table():
    with gzip.open(source, "rt", encoding="utf-8", newline="") as file:
        header = next(csv.reader(file))
    # As text, so that no amount is a float and an id need not be a number.
    types = dict.fromkeys(header, pyarrow.string())
    yield pyarrow.csv.read_csv(source, convert_options=pyarrow.csv.ConvertOptions(column_types=types))


destination = dlt.destinations.duckdb(str(folder / "retail.duckdb"))
pipeline = dlt.pipeline("peer", pipelines_dir=str(folder), destination=destination, dataset_name="loaded")
pipeline.run(dlt.resource(read_table(), name="sales"))
with pipeline.sql_client() as client:
    [(count, total)] = client.execute_sql(f"SELECT count(*), sum({amount}) FROM sales")
print(json.dumps({"lines": count, "total": str(total)}))
