-- What each import wrote over, so that it can be undone. A row that it only added needs no entry.
CREATE TABLE IF NOT EXISTS import_journal (
    client LowCardinality(String),
    connector LowCardinality(String),
    import_id String,
    kind Enum8('row', 'snapshot', 'report'),
    -- For a ledger row, its order_id and txn_id.
    key String,
    subkey String,
    document String,
    written_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(written_at) ORDER BY (client, connector, import_id, kind, key, subkey)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
