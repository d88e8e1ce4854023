ALTER TABLE clients ADD COLUMN IF NOT EXISTS sealed_secrets String;

-- What each destination was last told about each topic. A destination is the digest of its address, which is secret.
CREATE TABLE IF NOT EXISTS notifications (
    client LowCardinality(String),
    connector LowCardinality(String),
    destination String,
    topic String,
    state String,
    noted_at DateTime64(6, 'UTC'),
    version UInt64
)
ENGINE = ReplacingMergeTree(version) ORDER BY (client, connector, destination, topic)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
