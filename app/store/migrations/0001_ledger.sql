-- Sorted and partitioned on identity alone. With a time in either key, a row whose time was corrected
-- would stand beside its old self instead of replacing it. The length makes numeric ids sort as
-- numbers, which keeps neighbours close in time, so that the index on time has something to skip.
-- Closed sets are enums, since LowCardinality columns double the cost of an insert from JSON.
CREATE TABLE IF NOT EXISTS marketing_sales (
    client LowCardinality(String),
    connector LowCardinality(String),
    order_id String,
    txn_id String,
    order_name Nullable(String),

    record_id String,
    feed Enum8('webhook', 'import', 'pull'),
    delivery_id String,
    received_at DateTime64(6, 'UTC'),
    triggered_at Nullable(DateTime64(6, 'UTC')),
    source_updated_at Nullable(DateTime64(6, 'UTC')),
    -- A plain column, not the engine's is_deleted: a removal has to outlive merges.
    removed Bool,

    transaction_at Nullable(DateTime64(6, 'UTC')),
    transaction_timestamp_source Nullable(String),
    transaction_timestamp_trust Nullable(Enum8('exact', 'inferred', 'untrusted')),

    customer_identity_sha Nullable(String),
    customer_identity_source Nullable(String),
    email_sha Nullable(String),

    transaction_type Nullable(String),
    status Enum8('paid', 'test', 'declined', 'pending', 'voided', 'mirrored', 'duplicate', 'unrecognized'),
    is_refund Bool,
    is_chargeback Bool,
    is_rebill Bool,
    is_legacy Bool,
    explicit_class Nullable(Enum8('initial_sale', 'initial_component', 'upsell', 'rebill', 'refund', 'chargeback', 'unknown')),
    awaiting_enrichment Bool,
    parent_order_id Nullable(String),
    parent_txn_id Nullable(String),
    line_position UInt32,

    net_value Decimal(18, 4),
    currency LowCardinality(String),
    order_total Nullable(Decimal(18, 4)),

    product_id Nullable(String),
    product_name Nullable(String),
    quantity Nullable(Decimal(18, 4)),
    utm_source Nullable(String),
    utm_medium Nullable(String),
    utm_campaign Nullable(String),
    utm_content Nullable(String),
    utm_term Nullable(String),
    attribution_eligible Bool,
    source_payload String,

    transaction_class Enum8('initial_sale', 'initial_component', 'upsell', 'rebill', 'refund', 'chargeback', 'unknown'),
    classification_method Nullable(Enum8('not_reportable', 'legacy', 'vendor_lifecycle', 'vendor_explicit', 'missing_identity', 'missing_timestamp', 'untrusted_timestamp', 'awaiting_enrichment', 'ambiguous_chronology', 'fixed_24h')),
    classification_confidence Decimal(3, 2),
    classification_version UInt16,
    excluded_as Nullable(Enum8('paid', 'test', 'declined', 'pending', 'voided', 'mirrored', 'duplicate', 'unrecognized')),
    initial_transaction_id Nullable(String),
    initial_order_id Nullable(String),
    window_started_at Nullable(DateTime64(6, 'UTC')),
    window_has_upsell Bool,
    upsell_sequence Nullable(UInt32),
    sale_order_id Nullable(String),
    sale_txn_id Nullable(String),
    sale_at Nullable(DateTime64(6, 'UTC')),
    sale_class Nullable(Enum8('initial_sale', 'initial_component', 'upsell', 'rebill', 'refund', 'chargeback', 'unknown')),
    sale_product Nullable(String),

    synced_at DateTime64(6, 'UTC'),

    INDEX by_customer customer_identity_sha TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_txn txn_id TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_parent parent_txn_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_time transaction_at TYPE minmax GRANULARITY 1,
    INDEX by_sync synced_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(synced_at)
PARTITION BY (client, connector)
ORDER BY (client, connector, length(order_id), order_id, txn_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Everything that serves rows reads this view.
CREATE VIEW IF NOT EXISTS v_sales AS
SELECT * FROM marketing_sales FINAL WHERE NOT removed;

-- An order that holds two currencies gets null amounts, since currencies are never added.
CREATE VIEW IF NOT EXISTS marketing_crm_order_events AS
WITH is_refund OR is_chargeback AS reversal, uniqExact(s.currency) = 1 AS one_currency
SELECT
    client,
    connector,
    order_id,
    anyIf(s.order_name, NOT reversal) AS order_name,
    minIf(transaction_at, NOT reversal) AS ordered_at,
    argMinIf(s.customer_identity_sha, line_position, NOT reversal) AS customer_identity_sha,
    if(one_currency, any(s.currency), NULL) AS currency,
    countIf(NOT reversal) AS sale_rows,
    countIf(transaction_class = 'initial_sale') AS initial_sales,
    countIf(transaction_class = 'upsell') AS upsells,
    if(one_currency, sumIf(s.net_value, NOT reversal), NULL) AS gross_value,
    if(one_currency, sumIf(s.net_value, reversal), NULL) AS reversed_value,
    if(one_currency, sum(s.net_value), NULL) AS net_value
FROM v_sales AS s
WHERE excluded_as IS NULL
GROUP BY client, connector, order_id
HAVING sale_rows > 0;
