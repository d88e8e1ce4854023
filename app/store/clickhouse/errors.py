"""Sorts ClickHouse's errors by what ends them: waiting, an administrator, or a different request."""

import re

from app.errors import StorageUnavailable

# Parts of the names of the errors that pass by themselves.
_TEMPORARY = re.compile(
    "SPACE|FILE|DIRECTORY|FSYNC|S3_|AZURE|STD_EXCEPTION|SYSTEM_ERROR|POCO"  # the server's disk
    "|TOO_MANY_(?!ARGUMENTS|ROWS|BYTES|COLUMNS)|OVERLOADED|QUOTA|TIMEOUT|CANNOT_SCHEDULE|CANNOT_ALLOCATE"  # its load
    "|REPLICA|QUORUM|KEEPER|READ_ONLY|NETWORK|SOCKET|UNKNOWN_STATUS|UNFINISHED"  # its cluster
    "|CANCELLED|ABORTED|DEADLOCK"  # its other queries
)
_FIX_GRANTS = "Give its user the grants that docs/operations/clickhouse.md lists."
_FIX_PASSWORD = "Correct the user and the password in SALESLEDGER_CLICKHOUSE_URL."
_FIX_PROFILE = "Let its user write, and change settings, as docs/operations/clickhouse.md describes."
_FIX_MISSING = "Check the database's name. If something was dropped, restore a backup into a new database."
FIX_DAMAGE = "Run `salesledger damage`, which lists what was hit and the ways to recover."
DAMAGE_ERRORS = (
    "CHECKSUM_DOESNT_MATCH",
    "CORRUPTED_DATA",
    "CANNOT_DECOMPRESS",
    "UNKNOWN_CODEC",
    "TOO_LARGE_SIZE_COMPRESSED",
)
_REMEDIES = {
    **dict.fromkeys(DAMAGE_ERRORS, f"Stored data is damaged. {FIX_DAMAGE}"),
    "TOO_MANY_UNEXPECTED_DATA_PARTS": "A table is too damaged to open. Restore a backup into a new store.",
    "ACCESS_DENIED": _FIX_GRANTS,
    "AUTHENTICATION_FAILED": _FIX_PASSWORD,
    "REQUIRED_PASSWORD": _FIX_PASSWORD,
    "READONLY": _FIX_PROFILE,
    "SETTING_CONSTRAINT_VIOLATION": _FIX_PROFILE,
    "UNKNOWN_DATABASE": _FIX_MISSING,
    "UNKNOWN_TABLE": _FIX_MISSING,
    "CERTIFICATE_VERIFY_FAILED": (
        "Use the host name that is on its certificate. "
        "For a private authority, add ?ca_cert=/path/to/ca.pem to SALESLEDGER_CLICKHOUSE_URL."
    ),
}


class StorageRefused(StorageUnavailable):
    """ClickHouse is working, but refused the request and will probably refuse it again."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


class StorageMisconfigured(StorageUnavailable):
    """ClickHouse will refuse until an administrator acts. The work in hand is not at fault, so it waits."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(f"{message} {_REMEDIES[name]}")
        self.name = name


def translate_error(error: Exception) -> StorageUnavailable:
    """Translate an error of the driver into one of the three kinds."""
    message = str(error)
    name = getattr(error, "name", None) or _name_driver_error(message)
    if name in _REMEDIES:
        return StorageMisconfigured(message[:500], name)
    # One error name serves both a query's memory limit and the whole server's.
    if not name or _TEMPORARY.search(name) or "(total)" in message:
        return StorageUnavailable(message[:500])
    return StorageRefused(message[:500], name)


def describe_permanent_error(error: Exception) -> str | None:
    """Say what to do about an error that a retry will not end, or return None if a retry may.

    ClickHouse's own message is left out, because it can quote rows and name the server.
    """
    if isinstance(error, StorageMisconfigured):
        return f"ClickHouse refused salesledger ({error.name}), and trying again will not help. {_REMEDIES[error.name]}"
    if isinstance(error, StorageRefused) and error.name == "MEMORY_LIMIT_EXCEEDED":
        return "This needs more memory than one query may use. Ask for fewer days, or for one connector."
    if isinstance(error, StorageRefused):
        return f"ClickHouse refused a query ({error.name}), and trying again will not help. Report it with the log."
    return None


def _name_driver_error(message: str) -> str | None:
    """Name the permanent errors that the driver raises before ClickHouse has seen a query."""
    if "CERTIFICATE_VERIFY_FAILED" in message:
        return "CERTIFICATE_VERIFY_FAILED"
    if re.fullmatch(r"Setting \w+ is readonly", message):
        return "READONLY"
    return None
