ALTER TABLE marketing_sales
    ADD COLUMN IF NOT EXISTS listed_at Nullable(DateTime64(6, 'UTC')) AFTER source_updated_at,
    ADD COLUMN IF NOT EXISTS detail Enum8('thin', 'plain', 'rich') DEFAULT 'plain' AFTER listed_at,
    ADD COLUMN IF NOT EXISTS is_void Bool AFTER awaiting_enrichment,
    ADD COLUMN IF NOT EXISTS gap Nullable(String) AFTER is_void,
    ADD INDEX IF NOT EXISTS by_listing listed_at TYPE minmax GRANULARITY 1;

-- Merged a column at a time, the small parts of a backfill need far less memory.
ALTER TABLE marketing_sales MODIFY SETTING vertical_merge_algorithm_min_rows_to_activate = 10000;

-- A view's columns are fixed when it is made.
CREATE OR REPLACE VIEW v_sales AS
SELECT * FROM marketing_sales FINAL WHERE NOT removed;

CREATE TABLE IF NOT EXISTS pull_states (
    client LowCardinality(String),
    connector LowCardinality(String),
    document String,
    version UInt64
)
ENGINE = ReplacingMergeTree(version) ORDER BY (client, connector)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- A try is noted under the same asked_at, so an order that was asked for again meanwhile stays open.
CREATE TABLE IF NOT EXISTS rereads (
    client LowCardinality(String),
    connector LowCardinality(String),
    order_id String,
    asked_at DateTime64(6, 'UTC'),
    due_at DateTime64(6, 'UTC'),
    tries UInt32,
    is_open Bool,
    has_failed Bool,
    version UInt128 MATERIALIZED bitShiftLeft(toUInt128(toUnixTimestamp64Micro(asked_at)), 32) + tries
)
ENGINE = ReplacingMergeTree(version) ORDER BY (client, connector, order_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The stored records that a replacing read has not met, kept until it has read its whole range.
CREATE TABLE IF NOT EXISTS absences (
    job_id String,
    order_id String,
    record_id String,
    rows UInt32,
    is_legacy Bool
)
ENGINE = ReplacingMergeTree ORDER BY (job_id, order_id, record_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
