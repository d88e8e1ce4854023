"""What has been sent to each destination, so that nothing is sent twice."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from app.ledger.accounts import Destination
from app.store.clickhouse.client import Database
from app.store.encryption import Keyring

DELIVERY = "delivery"
"""The topic whose state is `FAILED` while a destination does not take messages."""
FAILED = "failed"


class SentState(Struct, frozen=True, array_like=True):
    """The state of one topic, as one destination last heard of it."""

    client: str
    connector: str
    destination: str
    topic: str
    state: str
    noted_at: datetime
    version: int


_COLUMNS = SentState.__struct_fields__


class Notifications:
    def __init__(self, db: Database, keyring: Keyring) -> None:
        self._db = db
        self._keyring = keyring

    def hash_address(self, destination: Destination) -> str:
        """Hash a destination's address, which is a secret, to the key that it is stored under."""
        return self._keyring.digest(destination.url.encode())

    def save(self, sent: SentState) -> None:
        self._db.insert("notifications", _COLUMNS, [sent])

    def list_sent(self, client: str, destination: Destination) -> Sequence[SentState]:
        sql = f"""
            SELECT {", ".join(_COLUMNS)} FROM notifications FINAL
            WHERE client = {{client:String}} AND destination = {{destination:String}}
        """
        address_hash = self.hash_address(destination)
        return self._db.cached_select("notifications", SentState, sql, client=client, destination=address_hash)

    def list_failing(self) -> set[tuple[str, str]]:
        """List each client and destination whose last message could not be sent."""
        sql = f"SELECT client, destination FROM notifications FINAL WHERE topic = '{DELIVERY}' AND state = '{FAILED}'"
        return set(self._db.cached_select("notifications", tuple[str, str], sql))
