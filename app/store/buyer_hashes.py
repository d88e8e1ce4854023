"""Finding a buyer's hashes in what one connector has stored, and replacing them in every version of every row."""

from collections.abc import Collection, Mapping

from msgspec.structs import asdict

from app.batching import split_by_weight
from app.ledger.accounts import ConnectorAddress
from app.ledger.classification.reversal_links import FROM_SALE
from app.ledger.erasure import ERASED
from app.ledger.identity import HASH_LENGTH
from app.store.clickhouse.client import OF_CONNECTOR, Database
from app.store.clickhouse.mutations import delete_rows, update_rows
from app.store.tables.registry import PARTITION, TABLES

MAX_IDENTITIES = 20
"""An email that more customers than this have is a placeholder, and does not make them one person."""
_KEYS_AT_ONCE = 4_000
_HASHES = "{hashes:Array(String)}"
_HASH = f"[0-9a-f]{{{HASH_LENGTH}}}"
_IS_THEIRS = f"customer_identity_sha IN {_HASHES}"
_IN_PAYLOAD = "multiSearchAny(source_payload, {needles:Array(String)})"
_NAMES_THEM = f"({_IS_THEIRS} OR email_sha IN {_HASHES} OR {_IN_PAYLOAD} OR order_id IN {{orders:Array(String)}})"
_CURRENT = f"FROM marketing_sales FINAL WHERE {OF_CONNECTOR}"
_KEYS = {
    "marketing_sales": "cityHash64(order_id, txn_id, synced_at)",
    "sales_log": "cityHash64(order_id, txn_id, synced_at)",
    "import_journal": "cityHash64(import_id, key, subkey)",
    "identity_merges": "cityHash64(one, other)",
    "jobs": "cityHash64(id)",
}
"""For each table, a number that tells its rows apart and says nothing of them."""
_SET_IDENTITY = "customer_identity_sha = {pseudonym:String}"
_SET_SOURCE = f"customer_identity_source = if(customer_identity_source = '{FROM_SALE}', '{FROM_SALE}', '{ERASED}')"
# Post-processing may take a row's identity from its payload. It must find the same customer there as before, and must
# never find that two strangers are one.
_SET_PAYLOAD = f"""
    source_payload = arrayFold(
        (payload, found) -> replaceAll(payload, found, multiIf(
            ifNull(customer_identity_source, '') = '{ERASED}', assumeNotNull(customer_identity_sha),
            found = ifNull(customer_identity_sha, ''), found,
            lower(hex(SHA256(concat(order_id, txn_id))))
        )),
        extractAll(source_payload, '{_HASH}'),
        source_payload
    )
"""
_SET_DOCUMENT = "document = replaceRegexpAll(document, {pattern:String}, {replacement:String})"
# In a journal's document, a hash follows the name of its field, or an escaped quote of the payload.
_JOURNAL_HASH = rf'((?:_sha":|\\)"){_HASH}'


class BuyerHashes:
    def __init__(self, db: Database, address: ConnectorAddress) -> None:
        self._db = db
        self._bound = asdict(address)

    def find_identities(
        self, ids: Collection[str], emails: Collection[str], order_ids: Collection[str] = ()
    ) -> set[str]:
        """Find the customers who have one of these hashes on a row, or one of these orders."""
        sql = f"""
            SELECT DISTINCT customer_identity_sha {_CURRENT} AND {_NAMES_THEM}
                AND customer_identity_sha IS NOT NULL AND NOT has_shared_identity
                AND customer_identity_source NOT IN ('{FROM_SALE}', '{ERASED}')
            LIMIT {MAX_IDENTITIES + 1}
        """
        found = self._db.select_column(str, sql, **_bind(ids, emails), orders=list(order_ids), **self._bound)
        return set(found) if len(found) <= MAX_IDENTITIES else set()

    def find_emails(self, identities: Collection[str]) -> set[str]:
        """Find these customers' emails, except placeholders."""
        sql = f"""
            SELECT email_sha {_CURRENT} AND email_sha IN (SELECT email_sha {_CURRENT} AND {_IS_THEIRS})
            GROUP BY email_sha HAVING uniqExact(customer_identity_sha) <= {MAX_IDENTITIES} LIMIT {MAX_IDENTITIES}
        """
        return set(self._db.select_column(str, sql, hashes=list(identities), **self._bound))

    def find_orders(
        self, hashes: Collection[str], emails: Collection[str], order_ids: Collection[str]
    ) -> dict[str, str]:
        """Find the orders that hold these hashes or have these ids, each with its identity if that is among them."""
        sql = f"""
            SELECT order_id, ifNull(maxIf(customer_identity_sha, {_IS_THEIRS}), '') {_CURRENT} AND {_NAMES_THEM}
            GROUP BY order_id
        """
        return dict(
            self._db.select(tuple[str, str], sql, **_bind(hashes, emails), orders=list(order_ids), **self._bound)
        )

    def replace(self, pseudonyms: Mapping[str, str], emails: Collection[str]) -> None:
        """Replace each of these hashes by its pseudonym where it is an identity, and remove it anywhere else."""
        for found, pseudonym in pseudonyms.items():
            theirs = {"hashes": [found], "needles": [f'"customer_identity_sha":"{found}']}
            self._update("sales_log", _SET_IDENTITY, _IS_THEIRS, theirs, pseudonym=pseudonym)
            self._update("marketing_sales", f"{_SET_IDENTITY}, {_SET_SOURCE}", _IS_THEIRS, theirs, pseudonym=pseudonym)
            self._replace_in_journal(theirs, _JOURNAL_HASH, rf"\1{pseudonym}")
        # By now the buyer's own rows have the pseudonyms.
        sought = _bind(pseudonyms, emails) | {"hashes": [*pseudonyms, *pseudonyms.values()]}
        has_hashes = f"({_IN_PAYLOAD} OR ({_IS_THEIRS} AND match(source_payload, '{_HASH}')))"
        self._update("marketing_sales", _SET_PAYLOAD, has_hashes, sought)
        has_email = f"email_sha IS NOT NULL AND (email_sha IN {_HASHES} OR {_IS_THEIRS})"
        self._update("marketing_sales", "email_sha = NULL", has_email, sought)
        self._replace_in_journal({"needles": list(emails)}, f'"email_sha":"{_HASH}"', '"email_sha":null')

    def delete_mentions(self, hashes: Collection[str]) -> None:
        """Delete the merges of these identities, and the replays that were asked for one of them."""
        mentions = {
            "identity_merges": f"(one IN {_HASHES} OR other IN {_HASHES})",
            "jobs": f"JSONExtractString(document, 'task', 'customer') IN {_HASHES}",
        }
        for table, condition in mentions.items():
            for keys in self._find_keys(table, condition, {"hashes": list(hashes)}):
                delete_rows(self._db, table, _build_keyed_sql(table), keys=keys, **self._bound)

    def _replace_in_journal(self, sought: dict[str, list[str]], pattern: str, replacement: str) -> None:
        condition = "multiSearchAny(document, {needles:Array(String)})"
        self._update("import_journal", _SET_DOCUMENT, condition, sought, pattern=pattern, replacement=replacement)

    def _update(
        self, table: str, assignments: str, condition: str, sought: dict[str, list[str]], **values: str
    ) -> None:
        if TABLES[table].is_partitioned:
            # Otherwise ClickHouse examines each part of every client.
            assignments += f" IN {PARTITION}"
        for keys in self._find_keys(table, condition, sought):
            update_rows(self._db, table, assignments, _build_keyed_sql(table), keys=keys, **values, **self._bound)

    def _find_keys(self, table: str, condition: str, sought: dict[str, list[str]]) -> list[list[int]]:
        """Find the rows that a mutation is for, so that its text need not hold the hashes."""
        sql = f"SELECT DISTINCT {_KEYS[table]} FROM {table} WHERE {OF_CONNECTOR} AND {condition}"
        return list(split_by_weight(self._db.select_column(int, sql, **sought, **self._bound), _KEYS_AT_ONCE))


def _bind(ids: Collection[str], emails: Collection[str]) -> dict[str, list[str]]:
    # A payload may hash any value as an id, such as a count of visits. Only its `user_id` is known to be a buyer's.
    return {"hashes": [*ids, *emails], "needles": [*emails, *(f'"user_id":"{found}' for found in ids)]}


def _build_keyed_sql(table: str) -> str:
    return f"{OF_CONNECTOR} AND {_KEYS[table]} IN {{keys:Array(UInt64)}}"
