import gzip
import io
import json
import tracemalloc
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from app.errors import Invalid, Problem
from app.files import detect
from tests.support.files import previewed

CSV = "order_id,amount\n1,5\n2,7\n"


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet_of_one_long_value():
    indices = pyarrow.array([0] * 50_000, pyarrow.int32())
    ids = pyarrow.DictionaryArray.from_arrays(indices, ["x" * 100_000])
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"order_id": ids, "amount": indices}), file, store_schema=False)
    return file.getvalue()


@pytest.mark.parametrize(
    "members",
    [
        {"orders.csv": CSV},
        {"export/": "", "export/orders.csv": CSV, "__MACOSX/export/._orders.csv": "x", ".DS_Store": "x"},
        {"orders.csv.gz": gzip.compress(CSV.encode())},
    ],
    ids=["alone", "in a folder made on a Mac", "gzipped"],
)
def test_a_zip_of_one_export_is_read(members):
    assert previewed(zipped(members)).records == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.csv": CSV, "b.csv": CSV}), "holds 2 files: 'a.csv', 'b.csv'"),
        (zipped({}), "holds no file"),
        (zipped({"a.csv": CSV})[:-30], "cut short or damaged"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"a.csv": CSV})})}), "archive of archives"),
    ],
    ids=range(5),
)
def test_any_other_zip_is_refused_with_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        previewed(content)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (parquet_of_one_long_value, "expands to more than|holds more than"),
        (lambda: gzip.compress(b"[" + b"{}," * 10_000_000 + b"{}]"), "expands to more than"),
        (lambda: zipped({"a.csv": CSV + "3,5\n" * 3_000_000}), "expands to more than"),
        (lambda: ",".join(f"c{i}" for i in range(100_000)) + "\n", "more than 2,000 columns"),
        (lambda: json.dumps([{f"c{i}": 1} for i in range(100_000)]), "more than 2,000 columns"),
        (lambda: json.dumps([{"order_id": "x" * 3_000_000, "amount": 1}]), "longer than 1,048,576 characters"),
    ],
    ids=["Parquet", "gzip", "ZIP", "wide CSV", "wide JSON", "long JSON record"],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(make, cause):
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(Problem, match=cause):
            previewed(content)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 64 << 20


def test_a_file_of_broken_lines_is_refused(monkeypatch):
    monkeypatch.setattr(detect, "MAX_BROKEN_LINES", 3)
    with pytest.raises(Invalid, match=r"More than 3 lines are broken\. The first is line 2"):
        previewed('{"order_id": 1, "amount": 5}\n' + "{oops\n" * 4)
