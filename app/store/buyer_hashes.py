"""Finding a buyer's hashes in what one connector has stored, and replacing them in every version of every row."""

from collections.abc import Collection, Mapping

from msgspec.structs import asdict

from app.batching import split_by_weight
from app.ledger.accounts import ConnectorAddress
from app.ledger.erasure import ERASED
from app.ledger.identity import HASH_LENGTH
from app.ledger.reversal_links import FROM_SALE
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.clickhouse.mutations import delete_rows, update_rows
from app.store.tables.registry import PARTITION, TABLES

MAX_IDENTITIES = 20
"""An email that more customers than this have is a placeholder, and does not make them one person."""
_KEYS_AT_ONCE = 4_000
_HASHES = "{hashes:Array(String)}"
_HASH = f"[0-9a-f]{{{HASH_LENGTH}}}"
_IS_THEIRS = f"customer_identity_sha IN {_HASHES}"
_IN_PAYLOAD = f"multiSearchAny(source_payload, {_HASHES})"
_NAMES_THEM = f"({_IS_THEIRS} OR email_sha IN {_HASHES} OR {_IN_PAYLOAD})"
_CURRENT = f"FROM marketing_sales FINAL WHERE {OF_CONNECTOR}"
_ROW_VERSION = "cityHash64(order_id, txn_id, synced_at)"
_SET_IDENTITY = "customer_identity_sha = {pseudonym:String}"
_SET_SOURCE = f"customer_identity_source = if(customer_identity_source = '{FROM_SALE}', '{FROM_SALE}', '{ERASED}')"
# In a journal's document, a hash follows the name of its field, or an escaped quote of the payload.
_JOURNAL_HASH = rf'((?:_sha":|\\)"){_HASH}'


class BuyerHashes:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def find_identities(self, hashes: Collection[str], order_ids: Collection[str] = ()) -> set[str]:
        """Find the customers who have one of these hashes on a row, or one of these orders."""
        sql = f"""
            SELECT DISTINCT customer_identity_sha {_CURRENT} AND ({_NAMES_THEM} OR order_id IN {{orders:Array(String)}})
                AND customer_identity_sha IS NOT NULL AND NOT has_shared_identity
                AND customer_identity_source NOT IN ('{FROM_SALE}', '{ERASED}')
            LIMIT {MAX_IDENTITIES + 1}
        """
        found = self._db.select_column(str, sql, hashes=list(hashes), orders=list(order_ids), **self._bound)
        return set(found) if len(found) <= MAX_IDENTITIES else set()

    def find_emails(self, identities: Collection[str]) -> set[str]:
        """Find these customers' emails, except any that another customer has too."""
        sql = f"""
            SELECT email_sha {_CURRENT} AND email_sha IN (SELECT email_sha {_CURRENT} AND {_IS_THEIRS})
            GROUP BY email_sha HAVING NOT countIf(NOT {_IS_THEIRS} AND customer_identity_sha != email_sha)
            LIMIT {MAX_IDENTITIES}
        """
        return set(self._db.select_column(str, sql, hashes=list(identities), **self._bound))

    def find_orders(self, hashes: Collection[str]) -> dict[str, str]:
        """Find the orders that hold these hashes or once did, each with the identity among them that it has, if any."""
        sql = f"""
            SELECT order_id, ifNull(argMaxIf(customer_identity_sha, synced_at, {_IS_THEIRS}), '') FROM (
                SELECT order_id, customer_identity_sha, synced_at FROM marketing_sales
                WHERE {OF_CONNECTOR} AND {_NAMES_THEM}
                UNION ALL
                SELECT order_id, customer_identity_sha, synced_at FROM sales_log WHERE {OF_CONNECTOR} AND {_IS_THEIRS}
            )
            GROUP BY order_id
        """
        return dict(self._db.select(tuple[str, str], sql, hashes=list(hashes), **self._bound))

    def replace(self, pseudonyms: Mapping[str, str]) -> None:
        """Replace each of these hashes by its pseudonym where it is an identity, and remove it where it is an email."""
        for found, pseudonym in pseudonyms.items():
            self._update("sales_log", _SET_IDENTITY, _IS_THEIRS, [found], pseudonym=pseudonym)
            self._update("marketing_sales", f"{_SET_IDENTITY}, {_SET_SOURCE}", _IS_THEIRS, [found], pseudonym=pseudonym)
        stand_in = next(iter(pseudonyms.values()))
        # A payload's hashes all become the row's identity, so post-processing finds the same customer in them.
        own = f"if(customer_identity_source = '{ERASED}', assumeNotNull(customer_identity_sha), {{pseudonym:String}})"
        set_payload = f"source_payload = replaceRegexpAll(source_payload, '{_HASH}', {own})"
        self._update("marketing_sales", set_payload, _IN_PAYLOAD, pseudonyms, pseudonym=stand_in)
        its_pseudonyms = [*pseudonyms, *pseudonyms.values()]
        has_email = f"email_sha IS NOT NULL AND (email_sha IN {_HASHES} OR {_IS_THEIRS})"
        self._update("marketing_sales", "email_sha = NULL", has_email, its_pseudonyms)
        # An undo passes through the writer, which gives each restored row its order's own pseudonym.
        self._update(
            "import_journal",
            "document = replaceRegexpAll(document, {pattern:String}, {replacement:String})",
            f"multiSearchAny(document, {_HASHES})",
            pseudonyms,
            key="cityHash64(import_id, key, subkey)",
            pattern=_JOURNAL_HASH,
            replacement=rf"\1{stand_in}",
        )

    def delete_mentions(self, hashes: Collection[str]) -> None:
        """Delete the merges of these identities, and the replays that were asked for one of them."""
        mentions = {
            "identity_merges": ("cityHash64(one, other)", f"(one IN {_HASHES} OR other IN {_HASHES})"),
            "jobs": ("cityHash64(id)", f"JSONExtractString(document, 'task', 'customer') IN {_HASHES}"),
        }
        for table, (key, condition) in mentions.items():
            for keys in self._find_keys(table, key, condition, hashes):
                delete_rows(self._db, table, _build_keyed_sql(key), keys=keys, **self._bound)

    def _update(
        self,
        table: str,
        assignments: str,
        condition: str,
        hashes: Collection[str],
        key: str = _ROW_VERSION,
        **parameters: str,
    ) -> None:
        if TABLES[table].is_partitioned:
            # Otherwise ClickHouse examines each part of every client.
            assignments += f" IN {PARTITION}"
        for keys in self._find_keys(table, key, condition, hashes):
            update_rows(self._db, table, assignments, _build_keyed_sql(key), keys=keys, **parameters, **self._bound)

    def _find_keys(self, table: str, key: str, condition: str, hashes: Collection[str]) -> list[list[int]]:
        """Find the rows that a mutation is for, so that its text need not hold the hashes."""
        sql = f"SELECT DISTINCT {key} FROM {table} WHERE {OF_CONNECTOR} AND {condition}"
        keys = self._db.select_column(int, sql, hashes=list(hashes), **self._bound)
        return list(split_by_weight(keys, _KEYS_AT_ONCE))


def _build_keyed_sql(key: str) -> str:
    return f"{OF_CONNECTOR} AND {key} IN {{keys:Array(UInt64)}}"
