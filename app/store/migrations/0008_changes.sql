-- Every version of every ledger row, cut down to what moves a measure or says why it moved. It is only appended to.
-- Each write pays for it, so txn_id stays out of the sort key, and a part is one file, with one fsync.
CREATE TABLE IF NOT EXISTS sales_log
ENGINE = MergeTree
PARTITION BY (client, connector)
ORDER BY (client, connector, order_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    min_bytes_for_wide_part = 268435456
EMPTY AS SELECT
    client, connector, order_id, txn_id, order_name, feed, delivery_id, removed, transaction_at,
    customer_identity_sha, is_refund, is_chargeback, net_value, currency, transaction_class, classification_method,
    excluded_as, window_started_at, window_has_upsell, sale_at, sale_class, synced_at, synced_at AS logged_at
FROM marketing_sales;

ALTER TABLE sales_log ADD INDEX IF NOT EXISTS by_logging logged_at TYPE minmax GRANULARITY 1;

-- The log of a connector knows nothing from before it `began`. No version outlives the connector being `cleared`.
CREATE TABLE IF NOT EXISTS sales_log_marks (
    client LowCardinality(String),
    connector String,
    mark Enum8('began', 'cleared'),
    marked_at DateTime64(6, 'UTC')
)
ENGINE = MergeTree ORDER BY (client, connector, marked_at)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The rows that are already stored are logged by their connector's writer, before it first changes one.
INSERT INTO sales_log_marks
SELECT DISTINCT client, connector, 'began', now64(6) FROM marketing_sales
WHERE (client, connector) NOT IN (SELECT client, connector FROM sales_log);

-- synced_at says which version wins, but it is taken before the writer reads. logged_at is when the version landed.
CREATE MATERIALIZED VIEW IF NOT EXISTS sales_logger TO sales_log AS
SELECT
    client, connector, order_id, txn_id, order_name, feed, delivery_id, removed, transaction_at,
    customer_identity_sha, is_refund, is_chargeback, net_value, currency, transaction_class, classification_method,
    excluded_as, window_started_at, window_has_upsell, sale_at, sale_class, synced_at, now64(6, 'UTC') AS logged_at
FROM marketing_sales;
