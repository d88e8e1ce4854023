"""What salesledger requires of a ClickHouse server, checked before anything is written."""

from clickhouse_connect.driver.binding import quote_identifier
from clickhouse_connect.driver.client import Client

from app.errors import Conflict

MINIMUM_VERSION = (26, 3)
"""The oldest release that `make check-oldest` runs."""

# A migration that lacks a grant fails at start by itself. Without one of these, the failure would come much later:
# without ALTER DELETE, for example, webhook bodies would outlive their 30 days.
_EVERYDAY_GRANTS = ("SELECT", "INSERT", "ALTER DELETE", "ALTER UPDATE", "OPTIMIZE")


def require_supported_version(client: Client) -> None:
    """Refuse a server that is older than the minimum."""
    version = str(client.command("SELECT version()"))
    release = tuple(int(number) for number in version.split(".")[:2])
    if release < MINIMUM_VERSION:
        minimum = ".".join(map(str, MINIMUM_VERSION))
        raise Conflict(f"This ClickHouse server is {version}, and salesledger needs {minimum} or later. Upgrade it.")


def require_grants(client: Client, database: str) -> None:
    """Refuse a user who could start the service but not do all of its work."""
    tables = f"{quote_identifier(database)}.*"

    def is_granted(*grants: str) -> bool:
        return bool(client.command(f"CHECK GRANT {', '.join(grants)} ON {tables}"))

    if not is_granted(*_EVERYDAY_GRANTS):
        missing = ", ".join(grant for grant in _EVERYDAY_GRANTS if not is_granted(grant))
        raise Conflict(f"The ClickHouse user lacks grants. As an administrator, run: GRANT {missing} ON {tables} TO …")
