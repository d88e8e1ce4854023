"""A ClickHouse that is full, silent, or will not take some rows."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from threading import Event

import pytest

from app.errors import StorageUnavailable
from app.ledger.accounts import ConnectorAddress
from app.pipeline.imports import job
from app.pipeline.leases import LocalLeases
from app.pipeline.webhooks import intake
from app.pipeline.writer import plans
from app.store.clickhouse import client
from tests.support.brand import Brand, ok, sale
from tests.support.processes import KEYS, Command, in_threads
from tests.vendors.generic import webhook
from workers.dispatcher import Dispatcher

FILE = "order_id,amount\nfile,5.00\n"


def assert_told_to_retry(reply):
    assert (reply.status_code, reply.headers.get("Retry-After")) == (503, "5"), reply.text


def catch_up(brand):
    Dispatcher(brand.http.store, LocalLeases(), 1 << 20).catch_up(ConnectorAddress(brand.name, brand.connector))


@pytest.fixture
def unattended(redis, clickhouse_url):
    """A brand in a database of its own, whose work waits for `catch_up`."""
    with in_threads(clickhouse_url=clickhouse_url, redis_url=redis.url) as admin:
        yield Brand.create(admin, "acme")


@pytest.mark.slow
def test_a_real_full_disk_is_a_503_until_there_is_room(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    # A disk that only this process sees, which takes no privilege where Linux allows user namespaces.
    small = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=64m none "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*small, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no user mount a small disk")
    with Command(tmp_path, under=small, data_dir=disk / "data", sweep_seconds=0.5, **KEYS).serve() as admin:
        brand, seen = Brand.create(admin, "acme"), Path(f"/proc/{admin.process.pid}/root{disk}")
        brand.send(sale("a", "10.00"))
        with (seen / "filler").open("wb", buffering=0) as filler:
            with pytest.raises(OSError, match="No space"):
                filler.writelines([bytes(1 << 20)] * 65)
            assert_told_to_retry(brand.post(*webhook(sale("b", "20.00"))))
            assert_told_to_retry(brand.upload(FILE))
            assert brand.totals() == "10.00"
            # A delivery that is too large for what is left must give that room back.
            filler.truncate(filler.tell() - (4 << 20))
            assert_told_to_retry(brand.post(*webhook(sale("large", "1.00", note="x" * (5 << 20)))))
            brand.send(sale("b", "20.00"))
        (seen / "filler").unlink()
        assert brand.load(FILE)["status"] == "succeeded"
        assert (brand.totals(), brand.failures()) == ("35.00", [])


@pytest.mark.slow
def test_clickhouse_keeping_its_last_space_fails_no_delivery(unattended):
    def keep_free(ratio):
        for table in ("inbox", "inbox_files", "marketing_sales"):
            brand.http.store.db.execute(
                f"ALTER TABLE {table} MODIFY SETTING min_free_disk_ratio_to_perform_insert = {ratio}"
            )

    brand = unattended
    ok(brand.post(*webhook(sale("a", "10.00"))))
    keep_free(1)
    assert_told_to_retry(brand.post(*webhook(sale("b", "20.00"))))
    assert_told_to_retry(brand.upload(FILE))
    with pytest.raises(StorageUnavailable, match="free space"):
        catch_up(brand)
    keep_free(0)
    ok(brand.post(*webhook(sale("b", "20.00"))))
    catch_up(brand)
    assert (brand.totals(), brand.failures()) == ("30.00", [])


def test_an_import_waits_out_a_workers_full_disk(brand, monkeypatch):
    files = [partial(open, "/dev/full", "r+b"), job.TemporaryFile]
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    monkeypatch.setattr(job, "TemporaryFile", lambda: files.pop(0)())
    assert (brand.load(FILE)["status"], brand.totals(), files) == ("succeeded", "5.00", [])


@pytest.mark.slow
def test_a_clickhouse_that_hangs_does_not_hold_a_vendor(meddled_url, redis, monkeypatch, stack):
    hangs, is_over = Event(), Event()

    def answer(query):
        if hangs.is_set():
            is_over.wait(120)
            raise ConnectionError
        return query.run()

    admin = stack.enter_context(in_threads(clickhouse_url=meddled_url(answer), redis_url=redis.url))
    stack.callback(is_over.set)
    known = Brand.create(admin, "acme")
    unknown = known.add("second", role="revenue")
    ok(known.post(*webhook(sale("a", "10.00"))))
    with monkeypatch.context() as patch:
        patch.setattr(intake, "STORAGE_TIMEOUT_SECONDS", 0.2)
        hangs.set()
        for brand in (known, unknown):
            assert_told_to_retry(brand.post(*webhook(sale("b", "20.00"))))
        patch.setattr(client, "_SHORT_SECONDS", 1)
        assert_told_to_retry(admin.get("/readyz"))
        hangs.clear()
    # The connections that hung still do.
    ok(known.post(*webhook(sale("b", "20.00"))))
    catch_up(known)
    assert known.totals() == "30.00"


@pytest.mark.slow
def test_a_delivery_whose_rows_clickhouse_refuses_fails_alone_and_can_be_retried(unattended):
    brand, db = unattended, unattended.http.store.db
    db.execute("ALTER TABLE marketing_sales ADD CONSTRAINT picky CHECK order_id != 'c'")
    for order in "abcd":
        ok(brand.post(*webhook(sale(order, "10.00"))))
    catch_up(brand)
    assert (brand.rows("order_id"), brand.health()["pending"]) == (["a", "b", "d"], 0)
    assert ["VIOLATED_CONSTRAINT" in failure["cause"] for failure in brand.failures()] == [True]
    db.execute("ALTER TABLE marketing_sales DROP CONSTRAINT picky")
    ok(brand.http.post(f"{brand.connector_path}/failures/retry"))
    catch_up(brand)
    assert (brand.totals(), brand.failures()) == ("40.00", [])


def test_a_fault_in_writing_fails_a_delivery_only_if_it_repeats(brand, monkeypatch):
    faults, classify = {"once": 1, "always": 100}, plans.classify

    def faulty(rows, real_identities):
        for order_id in rows["order_id"]:
            if faults.get(order_id):
                faults[order_id] -= 1
                raise OverflowError
        return classify(rows, real_identities)

    monkeypatch.setattr(plans, "classify", faulty)
    brand.send(sale("always", "1.00"), sale("once", "2.00"))
    assert brand.rows("order_id") == ["once"]
    assert ["OverflowError" in failure["cause"] for failure in brand.failures()] == [True]
