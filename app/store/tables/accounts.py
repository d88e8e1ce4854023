"""Stored clients and connectors."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import asdict, replace

from app.errors import NotFound
from app.ledger.accounts import Client, Connector, ConnectorAddress, Destination, Secrets
from app.messages import CommandHint
from app.store.clickhouse.client import Database
from app.store.clickhouse.locks import hold_claim
from app.store.clickhouse.mutations import delete_rows
from app.store.encryption import Keyring


class Accounts:
    def __init__(self, db: Database, keyring: Keyring) -> None:
        self._db = db
        self._keyring = keyring
        self._changing = threading.Lock()
        self._check_claim: Callable[[], None] | None = None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep every other thread and process from changing a client or a connector, between a read and its save."""
        with self._changing, hold_claim(self._db, "accounts") as check:
            self._check_claim = check
            try:
                yield
            finally:
                self._check_claim = None

    def list_clients(self, name: str | None = None) -> list[Client]:
        only = "" if name is None else "WHERE name = {name:String}"
        sql = f"SELECT document, sealed_secrets FROM clients FINAL {only} ORDER BY name"
        found = self._db.cached_select("clients", tuple[str, bytes], sql, name=name)
        return [self._decode_client(document, sealed) for document, sealed in found]

    def get_client(self, name: str) -> Client:
        found = self.list_clients(name)
        if found:
            return found[0]
        raise NotFound(
            f"There is no client named {name!r}.", CommandHint(" `salesledger report` and GET /v1/clients list them.")
        )

    def list_connectors(self, client: str | None = None) -> list[Connector]:
        only = "" if client is None else "WHERE client = {client:String}"
        sql = f"SELECT document, sealed_secrets FROM connectors FINAL {only} ORDER BY client, name"
        return [
            replace(
                msgspec.json.decode(document, type=Connector),
                secrets=msgspec.json.decode(self._keyring.decrypt(sealed), type=Secrets),
            )
            for document, sealed in self._db.cached_select("connectors", tuple[str, bytes], sql, client=client)
        ]

    def get_connector(self, address: ConnectorAddress) -> Connector:
        for connector in self.list_connectors(address.client):
            if connector.name == address.connector:
                return connector
        self.get_client(address.client)
        raise NotFound(
            f"The client {address.client!r} has no connector named {address.connector!r}. ",
            CommandHint(f"`salesledger health` and GET /v1/clients/{address.client}/connectors list them."),
        )

    def save_client(self, client: Client) -> None:
        document = msgspec.json.encode(replace(client, notify=())).decode()
        sealed = self._keyring.encrypt(msgspec.json.encode(client.notify)) if client.notify else b""
        record = client.name, document, sealed, self._read_next_version("clients")
        self._db.insert("clients", ["name", "document", "sealed_secrets", "version"], [record])

    def save_connector(self, connector: Connector) -> None:
        document = msgspec.json.encode(replace(connector, secrets=Secrets())).decode()
        sealed = self._keyring.encrypt(msgspec.json.encode(connector.secrets))
        record = connector.client, connector.name, document, sealed, self._read_next_version("connectors")
        self._db.insert("connectors", ["client", "name", "document", "sealed_secrets", "version"], [record])

    def has_connector(self, address: ConnectorAddress) -> bool:
        return any(connector.address == address for connector in self.list_connectors(address.client))

    def delete_client(self, name: str) -> None:
        delete_rows(self._db, "clients", "name = {name:String}", name=name)

    def delete_connector(self, address: ConnectorAddress) -> None:
        delete_rows(self._db, "connectors", "client = {client:String} AND name = {connector:String}", **asdict(address))

    def delete_old_versions(self, client: str) -> None:
        """Delete the settings that a client and its connectors had before their present ones."""
        for table, owner in (("clients", "name"), ("connectors", "client")):
            of_client = f"{owner} = {{client:String}}"
            own = f"FROM {table} WHERE {of_client}"
            sql = f"SELECT version {own} AND version NOT IN (SELECT max(version) {own} GROUP BY name)"
            old = self._db.select_column(int, sql, client=client)
            delete_rows(self._db, table, f"{of_client} AND version IN {{old:Array(UInt64)}}", client=client, old=old)

    def _decode_client(self, document: str, sealed: bytes) -> Client:
        client = msgspec.json.decode(document, type=Client)
        if not sealed:
            return client
        return replace(client, notify=msgspec.json.decode(self._keyring.decrypt(sealed), type=tuple[Destination, ...]))

    def _read_next_version(self, table: str) -> int:
        version = self._db.select_value(int, f"SELECT max(version) + 1 FROM {table}")
        # This is the last query before the write, and any query may have stalled.
        if self._check_claim:
            self._check_claim()
        return version
