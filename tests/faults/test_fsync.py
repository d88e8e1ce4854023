"""A kill leaves the page cache standing, so only watching the syncs shows what a power cut would leave."""

import re
import shutil
import signal
import subprocess

import pytest

from tests.support.brand import Brand, sale
from tests.support.processes import Command


def test_the_engine_counts_syncs_of_files_and_folders_within_each_insert(embedded, runtime, brand, monkeypatch):
    db, write, synced = runtime.store.db, runtime.store.db.write, {}

    def syncs():
        return dict(db.select(tuple[str, int], "SELECT event, value FROM system.events WHERE event LIKE '%Sync'"))

    def watched(table, columns, lines, *fmt):
        before = syncs()
        write(table, columns, lines, *fmt)
        if lines:
            synced.setdefault(table, []).append(
                {event for event, count in syncs().items() if count > before.get(event, 0)}
            )

    monkeypatch.setattr(db, "write", watched)
    # The counts are the whole engine's, so a merge could stand in for one insert, but hardly for all.
    brand.send(*(sale(order, "10.00") for order in "abc"))
    for table in ("inbox", "marketing_sales", "inbox_done"):
        assert set.intersection(*synced[table]) >= {"FileSync", "DirectorySync"}, table


def test_the_kernel_is_asked_to_sync_a_body_before_its_200_and_rows_before_their_done_mark(tmp_path):
    trace = tmp_path / "trace"
    calls = "trace=fsync,fdatasync,write,writev,sendto"
    strace = ["strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--decode-fds=path", "-e", calls, "-o", trace]
    if not shutil.which("strace") or subprocess.run([*strace, "true"], capture_output=True).returncode:
        pytest.skip("strace cannot run here")
    with Command(tmp_path, under=strace).serve() as admin:
        Brand.create(admin, "acme").send(sale("a", "10.00"))
        admin.process.send_signal(signal.SIGTERM)
        admin.process.wait(60)
    lines = trace.read_text().splitlines()

    def calls_on(table, call, path):
        definition = next((tmp_path / "data/clickhouse/metadata/salesledger").glob(f"{table}.sql")).read_text()
        folder = re.search("UUID '(.*?)'", definition)[1]
        return [n for n, line in enumerate(lines) if re.search(rf"{call}\(\d+<.*/{folder}{path}>", line)]

    def synced(table):
        """When the last of the part's data, and of the folder that names it, was synced."""
        data, folder = calls_on(table, "sync", r"/tmp_insert[^/]*/data\.\w+"), calls_on(table, "sync", "")
        assert all([data, folder]), table
        return max(data + folder)

    acknowledged = next(n for n, line in enumerate(lines) if "stored" in line)
    assert synced("inbox") < acknowledged
    assert max(synced("marketing_sales"), synced("sales_log")) < min(calls_on("inbox_done", "write", "/tmp_insert.*"))
