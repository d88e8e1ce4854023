"""Unpacking gzip files, and ZIP archives that hold one export."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from app.errors import Invalid
from app.files.limits import Allowance
from app.ledger.identity import redact_emails

GZIP_SIGNATURE = b"\x1f\x8b"
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)

_MAX_LAYERS = 2
# Room for about ten thousand names.
_MAX_DIRECTORY_BYTES = 1 << 20
_COPY_BYTES = 1 << 20
_NAMES_SHOWN = 5
_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "_success"})
_ENCRYPTED_FLAG = 0x1


@contextmanager
def unpack(file: IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    """Give the export inside a gzip file or a ZIP archive, as a temporary file. Any other file is given as it is."""
    packed_size = measure_file(file)
    with ExitStack() as stack:
        layers = 0
        while _is_packed(file):
            layers += 1
            if layers > _MAX_LAYERS:
                raise Invalid("The file is an archive of archives. Unpack it, and import the export inside.")
            extract = _extract_gzip if read_signature(file).startswith(GZIP_SIGNATURE) else _extract_zip
            unpacked = stack.enter_context(TemporaryFile())
            extract(file, unpacked, Allowance.for_compression(packed_size, limit))
            file = unpacked
        yield file


def read_signature(file: IO[bytes]) -> bytes:
    """Read the first bytes, which name a binary format, and leave the file at its start."""
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    return signature


def measure_file(file: IO[bytes]) -> int:
    return file.seek(0, io.SEEK_END)


def open_zip(file: IO[bytes]) -> ZipFile:
    """Open an archive whose members can all be read in bounded memory."""
    try:
        archive = ZipFile(cast(IO[bytes], _SmallReads(file)))
    except (*ZIP_ERRORS, OSError):
        raise _build_damaged_error() from None
    for member in archive.infolist():
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise Invalid("The ZIP archive has a password. Unpack it, and import the export inside.")
        # The library unpacks bzip2 and LZMA with no bound on what one read gives.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise Invalid("The ZIP archive uses an unusual compression. Unpack it, and import the export inside.")
    return archive


class _SmallReads:
    """A file that refuses a large read. `ZipFile` has no limit on members, but takes their list in one read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise Invalid("The ZIP archive holds thousands of files. Unpack it, and import each export on its own.")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _is_packed(file: IO[bytes]) -> bool:
    signature = read_signature(file)
    if signature not in ZIP_SIGNATURES:
        return signature.startswith(GZIP_SIGNATURE)
    names = open_zip(file).namelist()
    if "mimetype" in names or any(name.endswith(".iwa") for name in names):
        raise Invalid("This is an OpenDocument or Numbers file. Save it as XLSX or CSV, and import that.")
    is_workbook = "[content_types].xml" in map(str.lower, names)
    return not is_workbook


def _extract_gzip(file: IO[bytes], target: IO[bytes], allowance: Allowance) -> None:
    try:
        with gzip.open(file, "rb") as source:
            while chunk := source.read(_COPY_BYTES):
                allowance.use(len(chunk))
                target.write(chunk)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise Invalid("The gzip file is cut short or damaged. Export it again.") from None


def _extract_zip(file: IO[bytes], target: IO[bytes], allowance: Allowance) -> None:
    archive = open_zip(file)
    member = _find_export(archive)
    # The library stops a member at the size that it declares.
    allowance.use(member.file_size)
    if member.header_offset < 0:
        raise _build_damaged_error()
    try:
        with archive.open(member) as source:
            while chunk := source.read(_COPY_BYTES):
                target.write(chunk)
    except ZIP_ERRORS:
        raise _build_damaged_error() from None


def _find_export(archive: ZipFile) -> ZipInfo:
    members = [member for member in archive.infolist() if _may_be_export(member.filename)]
    if not members:
        raise Invalid("The ZIP archive holds no file. Export it again.")
    if len(members) > 1:
        names = ", ".join(repr(redact_emails(member.filename)[-60:]) for member in members[:_NAMES_SHOWN])
        more = " and others" if len(members) > _NAMES_SHOWN else ""
        raise Invalid(
            f"The ZIP archive holds {len(members):,} files: {names}{more}. "
            "Unpack it, and import each export on its own."
        )
    return members[0]


def _may_be_export(name: str) -> bool:
    """Tell a user's file from a folder, and from what an operating system or a spreadsheet leaves beside it."""
    path = PurePosixPath(name.replace("\\", "/").lower())
    is_folder = name.endswith(("/", "\\"))
    return not is_folder and not path.name.startswith((".", "~$")) and _SYSTEM_NAMES.isdisjoint(path.parts)


def _build_damaged_error() -> Invalid:
    return Invalid("The ZIP archive or workbook is cut short or damaged. Export or download it again.")
