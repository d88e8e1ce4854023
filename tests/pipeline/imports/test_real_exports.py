"""Files with the headers of real exports give their totals with no options."""

import json
import uuid
from decimal import Decimal

import pytest

from tests.support.brand import SAMPLES, Brand

EXPORTS = SAMPLES.parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text()) if EXPORTS.is_dir() else {}


@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.endswith(".jsonl")])
def test_an_export_gives_its_totals_in_a_new_client_and_changes_nothing_when_repeated(admin, tidy, name):
    brand = Brand(admin, f"new-{uuid.uuid4().hex[:8]}", "")
    content = (EXPORTS / name).read_bytes()
    job = brand.finish(admin.post(f"{brand.path}/imports", content=content))
    assert (job["error"], job["rows_rejected"]) == (None, 0)

    report = brand.report()
    expected = dict(EXPECTED[name]["expected"])
    assert report["currency"] == expected.pop("currency", report["currency"])
    assert {key: Decimal(str(report["totals"][key])) for key in expected} == {
        key: Decimal(value) for key, value in expected.items()
    }
    again = brand.finish(admin.post(f"{brand.path}/imports", content=content))
    assert (again["error"], again["rows_written"], again["warnings"]) == (None, 0, [])
