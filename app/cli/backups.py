"""Writing a backup to a file, and restoring one."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import httpx

from app.cli import console
from app.cli.api import connect
from app.errors import Conflict, Invalid, Problem
from app.runtime import DataDirBusy, open_database
from app.settings import Settings, load_settings
from app.store.backup import restore as restoring
from app.store.backup.archive import Archive, Manifest, add_keys, read_manifest
from app.store.backup.create import stream_backup
from app.store.data_dir import DataDir, write_atomically
from app.store.encryption import Keyring, require_key

_CUT_SHORT = "The service did not finish the backup, so no file was written. Check its log, and back up again."


def write_backup(file: Path) -> None:
    settings = load_settings()
    earlier = _read_earlier_backup(file)
    found = {name: DataDir(settings.data_dir).read_key(name) for name in _list_key_files(settings)}
    keys = {name: key for name, key in found.items() if key is not None}
    secret_key = settings.secret_key.get_secret_value() if settings.secret_key else keys.get("secret_key")
    try:
        with (
            console.show_progress("Backing up"),
            write_atomically(file) as draft,
            closing(_stream_backup(settings)) as blocks,
        ):
            draft.writelines(blocks)
            manifest = Archive(draft).manifest
            # Without its key, a backup cannot be restored.
            require_key(secret_key, manifest.key_fingerprint)
            if earlier and not manifest.may_replace(earlier):
                raise Conflict(
                    f"{file} is a backup of other data than this store holds, so it was kept. "
                    "Check SALESLEDGER_DATA_DIR or SALESLEDGER_CLICKHOUSE_URL, or choose another name."
                )
            add_keys(draft, keys)
    except OSError as error:
        raise Problem(f"{file} was not written ({error.strerror}). Check its folder and its disk.") from None
    console.print_line(f"Wrote {file}: {file.stat().st_size:,} bytes.")
    if "secret_key" in keys:
        console.print_line("It holds the secret key, so whoever can read it can read the vendors' credentials.")
    else:
        console.print_line(
            "It does not hold SALESLEDGER_SECRET_KEY, and cannot be restored without it. Keep that key too."
        )


def restore_backup(file: Path) -> None:
    settings = load_settings()
    with file.open("rb") as opened, console.show_progress("Restoring"):
        archive = Archive(opened)
        _require_backup_key(settings, archive, file)
        with open_database(settings) as db:
            # This comes before any key is replaced, since stored data would be lost with its key.
            restoring.require_empty(db)
            for name, path in _list_key_files(settings).items():
                if name in archive.keys:
                    with write_atomically(path) as draft:
                        draft.write(archive.keys[name].encode())
            left_out = restoring.restore(db, archive)
    console.print_line(f"Restored the backup of {archive.manifest.began_at:%Y-%m-%d %H:%M} UTC.")
    console.print_line("Vendors will not send later webhooks again, so pull or import the days since then.")
    console.print_line("Secrets and read keys are as they were then. Revoke or change again any that you have since.")
    if left_out:
        console.print_line(f"These tables are not salesledger's, and stay in the file: {', '.join(left_out)}.")


def _list_key_files(settings: Settings) -> dict[str, Path]:
    """List the files that hold the keys that no setting gives."""
    return {name: settings.data_dir / name for name in ("admin_key", "secret_key") if not getattr(settings, name)}


def _require_backup_key(settings: Settings, archive: Archive, file: Path) -> None:
    def is_right_key(key: str) -> bool:
        return Keyring(key).fingerprint == archive.manifest.key_fingerprint

    enclosed = archive.keys.get("secret_key", "")
    key = settings.secret_key.get_secret_value() if settings.secret_key else enclosed
    if not is_right_key(key):
        where = f", which `unzip -p {file} keys/secret_key` prints" if is_right_key(enclosed) else ""
        raise Invalid(
            f"This backup needs the secret key that its data was made with{where}. Set SALESLEDGER_SECRET_KEY."
        )


def _stream_backup(settings: Settings) -> Generator[bytes, None, None]:
    try:
        with open_database(settings) as db:
            db.create()
            yield from stream_backup(db)
    except DataDirBusy:
        yield from _stream_from_service()


def _stream_from_service() -> Iterator[bytes]:
    try:
        with connect() as api, api.http.stream("GET", "/v1/backup") as reply:
            if reply.is_error:
                reply.read()
                raise Problem(reply.json()["detail"])
            yield from reply.iter_bytes()
    except httpx.TransportError:
        raise Conflict(_CUT_SHORT) from None


def _read_earlier_backup(file: Path) -> Manifest | None:
    """Read the manifest of the backup that is to be replaced. Refuse to replace any other kind of file."""
    if not file.exists():
        return None
    manifest = read_manifest(file) if file.is_file() else None
    if manifest is None:
        raise Conflict(f"{file} exists, and is not an earlier backup. Choose another name.")
    return manifest
