-- One row for each time that a delivery arrived. A redelivery has the same delivery_id.
CREATE TABLE IF NOT EXISTS inbox (
    client LowCardinality(String),
    connector LowCardinality(String),
    received_at DateTime64(6, 'UTC'),
    delivery_id String,
    sealed String CODEC(NONE),
    size UInt32 MATERIALIZED length(sealed),
    INDEX by_delivery delivery_id TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toMonday(received_at)
ORDER BY (client, connector, received_at, delivery_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- A mark for each entry, since a cursor on time would skip what another process commits late.
CREATE TABLE IF NOT EXISTS inbox_done (
    client LowCardinality(String),
    connector LowCardinality(String),
    received_at DateTime64(6, 'UTC'),
    delivery_id String,
    done_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = MergeTree
PARTITION BY toMonday(received_at)
ORDER BY (client, connector, received_at, delivery_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Uploaded files in parts, since the worker that reads one may be on another machine.
CREATE TABLE IF NOT EXISTS inbox_files (
    delivery_id String,
    part UInt32,
    sealed String CODEC(NONE),
    stored_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = MergeTree ORDER BY (delivery_id, part)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- A failure's slot is what it was about. A later state of the same thing replaces or closes it.
CREATE TABLE IF NOT EXISTS failures (
    client LowCardinality(String),
    connector LowCardinality(String),
    order_id String,
    slot String,
    feed LowCardinality(String),
    delivery_id String,
    received_at DateTime64(6, 'UTC'),
    updated_at Nullable(DateTime64(6, 'UTC')),
    line UInt64,
    cause String,
    is_open Bool,
    noted_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(noted_at) ORDER BY (client, connector, order_id, slot, line)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

CREATE TABLE IF NOT EXISTS jobs (
    id String,
    client LowCardinality(String),
    connector LowCardinality(String),
    kind LowCardinality(String),
    is_open Bool,
    created_at DateTime64(6, 'UTC'),
    document String,
    version UInt64,
    saved_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ReplacingMergeTree(version) ORDER BY (client, connector, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
