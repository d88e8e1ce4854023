"""The data folder: who has it open, its generated keys, and its scratch space."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import BaseFileLock, FileLock, Timeout

from app.errors import Conflict, Invalid, StorageUnavailable

MIN_KEY_LENGTH = 16
# ClickHouse makes one of these as soon as it opens a folder.
_ENGINE_FILES = {"status", "metadata", "store"}


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def translate_disk_full() -> Iterator[None]:
    """Treat a full disk as unavailable storage, so that the work waits for room and does not fail."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise StorageUnavailable("the disk is full") from error


class DataDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        # The folder may hold a user's own files. All that is emptied or deleted is kept under this one name.
        self._run = path / ".salesledger-run"
        self._lock = FileLock(self._run / "lock", thread_local=False)
        self._service_lock = FileLock(self._run / "service-lock", thread_local=False)
        self._address = self._run / "address"

    @translate_disk_full()
    def claim(self) -> bool:
        """Take the folder for this process, unless another has it. Embedded ClickHouse allows only one."""
        if not self._try_lock(self._lock):
            return False
        self._address.unlink(missing_ok=True)
        # Each embedded insert passes through a temporary file, which a kill leaves behind.
        scratch = self._run / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        tempfile.tempdir = str(scratch)
        return True

    def release(self) -> None:
        tempfile.tempdir = None
        self._address.unlink(missing_ok=True)
        self._lock.release()

    @translate_disk_full()
    def reserve_for_service(self) -> bool:
        """Become the folder's one service, unless it has another. A command may still have the folder open."""
        return self._try_lock(self._service_lock)

    def find_running_service(self) -> str | None:
        """Find the URL of the service that has the folder open. One that was killed leaves its URL, but no lock."""
        if not self.read_service_url():
            return None
        if self.claim():
            self.release()
        return self.read_service_url()

    def end_service(self) -> None:
        """Let commands and the next service wait for the folder, while this one finishes its work."""
        self._address.unlink(missing_ok=True)
        self._service_lock.release()

    def announce(self, url: str) -> None:
        """Tell commands where to find the service that has the folder."""
        _write(self._address, url)

    def read_service_url(self) -> str | None:
        try:
            return self._address.read_text()
        except FileNotFoundError:
            return None

    def read_key(self, name: str) -> str | None:
        """Read one of the installation's keys, or return None if it has no file."""
        try:
            return (self.path / name).read_text(errors="replace").strip()
        except FileNotFoundError:
            return None

    def read_or_create_key(self, name: str) -> str:
        """Read one of the installation's keys, and make it if it has no file."""
        key = self.read_key(name)
        if key is None:
            key = secrets.token_hex(32)
            _write(self.path / name, key)
        if len(key) < MIN_KEY_LENGTH:
            raise Invalid(
                f"The key in {self.path / name} is shorter than {MIN_KEY_LENGTH} characters, so it could be guessed. "
                "Delete the file, and a new key will be made."
            )
        return key

    def prepare_clickhouse_dir(self) -> Path:
        path = self.path / "clickhouse"
        path.mkdir(mode=0o700, exist_ok=True)
        names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")} - {"lost+found"}
        if names and not names & _ENGINE_FILES:
            raise Conflict(f"{path} holds files that are not salesledger's. Set SALESLEDGER_DATA_DIR to a new folder.")
        return path

    def _try_lock(self, lock: BaseFileLock) -> bool:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._run.mkdir(mode=0o700, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        return True


@translate_disk_full()
def _write(file: Path, text: str) -> None:
    with write_atomically(file) as draft:
        draft.write(text.encode())


@contextmanager
def write_atomically(file: Path) -> Iterator[IO[bytes]]:
    """Write a file whole, durably, and for its owner only."""
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=file.parent) as drafts:
        with tempfile.NamedTemporaryFile(dir=drafts, delete=False) as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
