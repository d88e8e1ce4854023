"""Telling an error about a request from one about the server, which only waiting can mend."""

import re

from app.errors import StorageUnavailable

# Parts of the names of ClickHouse's errors.
_OF_THE_SERVER = re.compile(
    "SPACE|FILE|DIRECTORY|FSYNC|S3_|AZURE|STD_EXCEPTION|SYSTEM_ERROR|POCO"  # its disk
    "|TOO_MANY|OVERLOADED|QUOTA|TIMEOUT|CANNOT_SCHEDULE|CANNOT_ALLOCATE"  # its load
    "|REPLICA|QUORUM|KEEPER|READ_?ONLY|NETWORK|SOCKET|UNKNOWN_STATUS"  # its cluster
    "|CANCELLED|ABORTED|ACCESS_DENIED|AUTHENTICATION|UNKNOWN_TABLE|UNKNOWN_DATABASE"  # its administrator
)


class StorageRefused(StorageUnavailable):
    """ClickHouse is well, and will probably refuse the same request again."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


def storage_error(error: Exception) -> StorageUnavailable:
    message, name = str(error), getattr(error, "name", None)
    # One error name serves both a query's memory limit and the whole server's.
    if not name or _OF_THE_SERVER.search(name) or "(total)" in message:
        return StorageUnavailable(message[:500])
    return StorageRefused(message[:500], name)
