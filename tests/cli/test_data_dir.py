"""The data folder: its keys, a user's own files in it, and who gets to open it."""

import tempfile

import pytest

from app import runtime
from app.errors import Conflict, Invalid
from app.settings import Settings
from app.store.clickhouse.client import Database
from app.store.data_dir import DataDir
from app.store.store import Store
from tests.support.processes import SECRET_KEY, Command


@pytest.fixture
def folder(tmp_path, monkeypatch):
    # A claim moves this process's temporary files.
    monkeypatch.setattr(tempfile, "tempdir", tempfile.tempdir)
    return DataDir(tmp_path / "data")


def test_a_users_own_files_are_left_alone(folder):
    (folder.path / "scratch").mkdir(parents=True)
    own_files = [folder.path / name for name in ("scratch/notes", "address", "lock")]
    for file in own_files:
        file.write_text("mine")
    assert folder.claim()
    assert folder.read_service_url() is None
    folder.announce("http://127.0.0.1:8000")
    folder.release()
    assert [file.read_text() for file in own_files] == ["mine"] * 3


def test_a_users_own_clickhouse_folder_is_not_taken_for_the_ledgers(folder):
    (folder.path / "clickhouse" / "tmp").mkdir(parents=True)
    with pytest.raises(Conflict, match="not salesledger's"):
        folder.prepare_clickhouse_dir()


@pytest.mark.parametrize("name", ["admin_key", "secret_key"])
@pytest.mark.parametrize("key", ["", "\n", "x"])
def test_a_short_key_is_refused(folder, name, key):
    folder.path.mkdir()
    (folder.path / name).write_text(key)
    with pytest.raises(Invalid, match="shorter than 16"):
        folder.read_or_create_key(name)


@pytest.fixture
def open_with_key_file(folder, clickhouse_url, monkeypatch):
    """Opens the test's database with the folder's keys. This process's one engine has another folder."""
    folder.path.mkdir()
    monkeypatch.setattr(Database, "open_embedded", lambda _: Database.open_remote(clickhouse_url))
    return lambda: runtime.open_runtime(Settings(_env_file=None, data_dir=folder.path))


def test_a_lost_secret_key_is_not_replaced(folder, clickhouse_url, open_with_key_file):
    Store(Database.open_remote(clickhouse_url), SECRET_KEY)
    with pytest.raises(Conflict, match="is missing"), open_with_key_file():
        pass
    assert folder.read_key("secret_key") is None


def test_data_that_was_made_with_a_short_key_still_opens(folder, clickhouse_url, open_with_key_file):
    fingerprint = Store(Database.open_remote(clickhouse_url), "x").keyring.fingerprint
    (folder.path / "secret_key").write_text("x")
    with open_with_key_file() as opened:
        assert opened.store.keyring.fingerprint == fingerprint


def test_serve_waits_for_a_command_that_has_the_folder(folder, tmp_path):
    assert folder.claim()
    with Command(tmp_path).started("serve", "--port=0", until="Waiting for another") as service:
        assert not DataDir(folder.path).reserve_for_service()
        folder.release()
        assert "Serving on" in service.stdout.readline()
        assert folder.read_service_url().startswith("http://127.0.0.1:")


def test_a_service_that_is_stopping_lets_the_next_one_wait(folder):
    assert folder.reserve_for_service()
    assert folder.claim()
    folder.announce("http://127.0.0.1:8000")
    folder.end_service()
    successor = DataDir(folder.path)
    assert successor.read_service_url() is None
    assert successor.reserve_for_service()
    assert not successor.claim()
