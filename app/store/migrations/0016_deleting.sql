-- The orders of erased buyers. A pseudonym is random, so it keeps a buyer's orders together and says nothing of who.
CREATE TABLE IF NOT EXISTS erased_orders (
    client LowCardinality(String),
    connector LowCardinality(String),
    order_id String,
    pseudonym String
)
ENGINE = ReplacingMergeTree ORDER BY (client, connector, order_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- What a vendor has asked the operator to do. One that is done stays, so that a redelivery does not open it again.
CREATE TABLE IF NOT EXISTS operator_requests (
    client LowCardinality(String),
    connector LowCardinality(String),
    id String,
    received_at DateTime64(6, 'UTC'),
    text String,
    is_done UInt8
)
ENGINE = ReplacingMergeTree(is_done) ORDER BY (client, connector, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
