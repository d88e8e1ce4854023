-- Each merge is stored both ways round, so that either identity finds the other by the sort key.
CREATE TABLE IF NOT EXISTS identity_merges (
    client LowCardinality(String),
    connector LowCardinality(String),
    one String,
    other String
)
ENGINE = ReplacingMergeTree ORDER BY (client, connector, one, other)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
