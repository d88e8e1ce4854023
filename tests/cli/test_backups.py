import io
import shutil
import stat
from zipfile import ZipFile

import pytest

from app.accounts.changes import put_client
from app.cli.commands import backup
from app.errors import Conflict, Invalid, NotFound
from app.store.clickhouse.client import Database
from app.store.store import Store
from tests.support.brand import Brand, ok, sale
from tests.support.files import workbook
from tests.support.processes import ADMIN_KEY, SECRET_KEY, Command


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A folder with embedded data, and the backup that was taken while a service had it open."""
    salesledger = Command(tmp_path_factory.mktemp("old"))
    with salesledger.serve() as admin:
        Brand.create(admin, "acme").send(sale("a", "12.50"))
        assert "It holds the secret key" in salesledger("backup", "ledger.zip").stdout
        read_key = ok(admin.post("/v1/clients/acme/keys"))["key"]
        refusals = [admin.get("/v1/backup", headers={"Authorization": f"Bearer {key}"}) for key in ("x", read_key)]
        assert [reply.status_code for reply in refusals] == [401, 403]
        assert not [
            name for name in ZipFile(io.BytesIO(admin.get("/v1/backup").content)).namelist() if "keys/" in name[:5]
        ]
    return salesledger.folder


@pytest.fixture
def server(clickhouse_url, redis, monkeypatch, tmp_path):
    """The settings of the scaled size, in which a command can run inside the test's process."""
    settings = {"clickhouse_url": clickhouse_url, "redis_url": redis.url, "data_dir": tmp_path / "data"}
    for name, value in (settings | {"admin_key": ADMIN_KEY, "secret_key": SECRET_KEY}).items():
        monkeypatch.setenv(f"SALESLEDGER_{name.upper()}", str(value))
    return Database.open_remote(clickhouse_url)


def test_embedded_data_comes_back_with_its_keys_for_its_owner_alone(old, tmp_path):
    salesledger = Command(tmp_path)
    restored = salesledger("restore", old / "ledger.zip")
    assert (restored.returncode, restored.stderr) == (0, "")
    assert "pull or import the days since" in restored.stdout
    assert "Revoke" in restored.stdout
    assert "12.50" in salesledger("report").stdout
    for name in ("data/admin_key", "data/secret_key"):
        assert (tmp_path / name).read_text() == (old / name).read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in (old / "ledger.zip", tmp_path / "data/secret_key")} == {0o600}

    (tmp_path / "data/secret_key").write_text("the key of other data")
    assert "not empty" in salesledger("restore", old / "ledger.zip").stderr
    assert (tmp_path / "data/secret_key").read_text() == "the key of other data"


def test_embedded_data_moves_to_a_server_that_has_its_secret_key(old, server, monkeypatch, tmp_path, capsys):
    with pytest.raises(Invalid, match=r"unzip -p .*ledger.zip keys/secret_key"):
        backup.restore(old / "ledger.zip")
    monkeypatch.setenv("SALESLEDGER_SECRET_KEY", key := ZipFile(old / "ledger.zip").read("keys/secret_key").decode())
    backup.restore(old / "ledger.zip")
    assert [connector.vendor for connector in Store(server, key).accounts.list_connectors("acme")] == ["generic"]
    backup.backup(shutil.copy(old / "ledger.zip", tmp_path / "server.zip"))
    assert "does not hold SALESLEDGER_SECRET_KEY" in capsys.readouterr().out


def test_a_backup_that_fails_replaces_nothing(old, server, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    files = {folder / "ledger.zip": (old / "ledger.zip").read_bytes(), folder / "sales.csv": b"order_id"}
    for (file, content), error in zip(files.items(), (NotFound, Conflict), strict=True):
        file.write_bytes(content)
        with pytest.raises(error):
            backup.backup(file)
    assert {file: file.read_bytes() for file in folder.iterdir()} == files


def test_a_backup_does_not_replace_a_workbook(tmp_path):
    (file := tmp_path / "orders.xlsx").write_bytes(content := workbook(orders=[["order_id"], ["1"]]))
    with pytest.raises(Conflict, match="not an earlier backup"):
        backup.backup(file)
    assert file.read_bytes() == content


def test_a_backup_without_its_secret_key_replaces_nothing(old, tmp_path):
    shutil.copytree(old, tmp_path, symlinks=True, dirs_exist_ok=True)
    (tmp_path / "data/secret_key").unlink()
    refused = Command(tmp_path)("backup", "ledger.zip")
    assert refused.returncode == 1
    assert "secret key of this data is missing" in refused.stderr
    assert (tmp_path / "ledger.zip").read_bytes() == (old / "ledger.zip").read_bytes()


@pytest.mark.parametrize("has_same_key", [True, False])
def test_a_store_that_began_afresh_does_not_replace_the_backup(old, server, tmp_path, monkeypatch, has_same_key):
    key = (old / "data/secret_key").read_text() if has_same_key else SECRET_KEY
    monkeypatch.setenv("SALESLEDGER_SECRET_KEY", key)
    store = Store(server, key)
    if not has_same_key:
        put_client(store, "other", {})
    file = shutil.copy(old / "ledger.zip", tmp_path / "ledger.zip")
    with pytest.raises(Conflict, match="backup of other data"):
        backup.backup(file)
    assert file.read_bytes() == (old / "ledger.zip").read_bytes()
