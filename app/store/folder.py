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

from filelock import FileLock, Timeout

from app.errors import StorageUnavailable


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def needing_room() -> Iterator[None]:
    """A full disk is no fault of the work in hand, which can be done once there is room."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise StorageUnavailable("the disk is full") from error


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / "lock", thread_local=False)
        self._address = path / "address"

    @needing_room()
    def claim(self) -> bool:
        """Takes the folder for this process, unless another has it. Embedded ClickHouse allows only one."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        self._address.unlink(missing_ok=True)
        # Each embedded insert passes through a temporary file, which a kill leaves behind.
        scratch = self.path / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        tempfile.tempdir = str(scratch)
        return True

    def release(self) -> None:
        tempfile.tempdir = None
        self._address.unlink(missing_ok=True)
        self._lock.release()

    def announce(self, url: str) -> None:
        """Tells commands where to find the service that has the folder."""
        _write(self._address, url)

    def service(self) -> str | None:
        try:
            return self._address.read_text()
        except FileNotFoundError:
            return None

    def key(self, name: str) -> str:
        """A key of the installation, made at first use."""
        file = self.path / name
        if not file.exists():
            _write(file, secrets.token_hex(32))
        return file.read_text().strip()

    def clickhouse(self) -> Path:
        path = self.path / "clickhouse"
        path.mkdir(mode=0o700, exist_ok=True)
        return path


@needing_room()
def _write(file: Path, text: str) -> None:
    with replacing(file) as draft:
        draft.write(text.encode())


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """Writes a file whole, durably, and for its owner only."""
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
