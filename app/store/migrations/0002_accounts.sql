CREATE TABLE IF NOT EXISTS installation (
    key_fingerprint String,
    created_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = MergeTree ORDER BY created_at
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- In these tables a change is a new row with a higher version.
CREATE TABLE IF NOT EXISTS clients (
    name String,
    document String,
    version UInt64
)
ENGINE = ReplacingMergeTree(version) ORDER BY name
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE TABLE IF NOT EXISTS connectors (
    client String,
    name String,
    document String,
    sealed_secrets String,
    version UInt64
)
ENGINE = ReplacingMergeTree(version) ORDER BY (client, name)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE TABLE IF NOT EXISTS read_keys (
    client String,
    id String,
    digest String,
    created_at DateTime64(6, 'UTC'),
    revoked UInt8
)
ENGINE = ReplacingMergeTree(revoked) ORDER BY (client, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
