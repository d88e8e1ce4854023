"""A real file of the ledger is damaged, and each way to recover is followed."""

import os
from pathlib import Path

import pytest

from app.cli.commands import damage
from tests.support.brand import Brand, ok, sale
from tests.support.commands import run
from tests.support.installation import new_database, service_on
from tests.support.processes import Command

SALES = "order_id,customer_id,transaction_at,amount\n1,c,2026-03-02 10:00,40.00\n2,c,2026-03-02 10:30,20.00\n"
MARCH = {"start": "2026-03-01", "end": "2026-03-31"}
REPORTS = ["lifecycle", "coverage", "reconciliation", "attribution", "paid-acquisition", "offers"]


@pytest.mark.slow
def test_a_truncated_part_is_told_at_the_next_start_and_a_restore_recovers(tmp_path):
    salesledger = Command(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES)
    salesledger("import", "sales.csv", "--client=acme")
    salesledger("backup", "ledger.zip")
    good_backup = (tmp_path / "ledger.zip").read_bytes()
    engine = tmp_path / "data/clickhouse"
    [file] = (engine / "data/salesledger/marketing_sales").glob("*/data.bin")
    os.truncate(file, 10)

    refused = salesledger("backup", "ledger.zip")
    assert refused.returncode == 1
    assert "`salesledger damage`" in refused.stderr
    assert (tmp_path / "ledger.zip").read_bytes() == good_backup
    health = salesledger("health")
    assert health.returncode == 1
    assert "storage damaged" in health.stderr

    salesledger("restore", "ledger.zip", data_dir=tmp_path / "new")
    report = salesledger("report", data_dir=tmp_path / "new")
    assert "60.00" in report.stdout
    assert "damaged" not in report.stdout + report.stderr


@pytest.fixture
def acme(runtime, embedded):
    """A client whose sales are in one part, of which `file` holds the rows."""
    db = new_database(runtime)
    with service_on(db, runtime.settings) as admin:
        brand = Brand.create(admin, "acme")
        brand.load(SALES)
        sql = (
            "SELECT path FROM system.parts WHERE database = currentDatabase() AND table = 'marketing_sales' AND active"
        )
        [path] = db.select_column(str, sql)
        brand.file, brand.db = Path(path) / "data.bin", db
        yield brand


def reopen_ledger(db):
    """Load the table's parts afresh, as a start does."""
    db.execute("DETACH TABLE marketing_sales SYNC")
    db.execute("ATTACH TABLE marketing_sales /* It may now have DETACHED parts. */")


def test_a_lost_part_is_told_everywhere_until_it_is_loaded_again_and_accepted(acme, monkeypatch):
    since = acme.db.read_clock().isoformat()
    empty = Brand(acme.http, "empty", "")
    ok(acme.http.put(empty.path))
    os.truncate(acme.file, 10)
    reopen_ledger(acme.db)
    acme.send(sale("late", "10.00", customer="other"))
    assert acme.totals() == "10.00"
    assert [connector["status"] for connector in acme.health()["connectors"]] == ["failing"]
    assert empty.health()["status"] == "failing"
    reports = {name: acme.get(f"reports/{name}", **MARCH) for name in REPORTS}
    reports["changes"] = acme.get("changes", since=since)
    assert [name for name, report in reports.items() if "`salesledger damage`" not in str(report["warnings"])] == []
    assert acme.http.get("/v1/backup").status_code == 409
    read_key = {"Authorization": f"Bearer {ok(acme.http.post(f'{acme.path}/keys'))['key']}"}
    assert acme.http.get("/v1/damage", headers=read_key).status_code == 403
    assert acme.http.delete("/v1/damage", headers=read_key).status_code == 403

    listed = run(damage, monkeypatch, acme.http, "damage")
    assert listed.exit_code == 1
    assert "acme/generic" in listed.output
    run(damage, monkeypatch, acme.http, "damage", "--accept", typed="n\n")
    assert acme.health()["status"] == "failing"

    acme.load(SALES)
    acme.replay(full=True)
    assert run(damage, monkeypatch, acme.http, "damage", "--accept", "--yes").exit_code == 0
    assert acme.totals("upsell_revenue", "net_revenue") == ["20.00", "70.00"]
    assert acme.health()["status"] == "ok"
    assert acme.get("changes", since=since)["warnings"] == []
    assert acme.http.get("/v1/backup").status_code == 200


def test_a_corrupt_block_fails_health_once_it_is_read_and_can_be_replaced(acme, monkeypatch):
    acme.file.write_bytes(bytes(byte ^ 0xFF for byte in acme.file.read_bytes()))
    reopen_ledger(acme.db)
    refused = acme.http.get(f"{acme.path}/reports/lifecycle")
    assert refused.status_code == 500
    assert "`salesledger damage`" in refused.text
    assert acme.health()["status"] == "failing"

    # As in a process that has not read the block yet.
    acme.db.has_read_damage = False
    assert "acme/generic" in run(damage, monkeypatch, acme.http, "damage").output
    assert acme.health()["status"] == "failing"

    run(damage, monkeypatch, acme.http, "damage", "--accept", "--yes")
    acme.load(SALES)
    assert acme.totals() == "60.00"
    assert acme.health()["status"] == "ok"
    assert run(damage, monkeypatch, acme.http, "damage").exit_code == 0
