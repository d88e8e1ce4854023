-- Counts of the webhooks that were refused, or accepted only under an old secret. A row sums up a few seconds.
CREATE TABLE IF NOT EXISTS webhook_incidents (
    client LowCardinality(String),
    connector LowCardinality(String),
    kind LowCardinality(String),
    deliveries UInt64,
    last_at DateTime64(6, 'UTC')
)
ENGINE = MergeTree ORDER BY (client, connector, last_at)
TTL toDateTime(last_at) + INTERVAL 8 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The last webhook of each hour, kept after its body has expired, so that a dead feed does not come to look new.
CREATE TABLE IF NOT EXISTS webhook_hours (
    client LowCardinality(String),
    connector LowCardinality(String),
    received_at DateTime64(6, 'UTC')
)
ENGINE = ReplacingMergeTree(received_at) ORDER BY (client, connector, toStartOfHour(received_at))
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
