-- A view's columns are fixed when it is made. A writer logs whatever is written while this one is missing.
DROP VIEW IF EXISTS sales_logger;

-- New members of an enum go at its end, since a frame reads it by its numbers.
ALTER TABLE sales_log
    MODIFY COLUMN classification_method Nullable(Enum8('not_reportable', 'legacy', 'vendor_lifecycle', 'vendor_explicit', 'missing_identity', 'missing_timestamp', 'untrusted_timestamp', 'awaiting_enrichment', 'ambiguous_chronology', 'fixed_24h', 'shared_identity'));

ALTER TABLE marketing_sales
    MODIFY COLUMN classification_method Nullable(Enum8('not_reportable', 'legacy', 'vendor_lifecycle', 'vendor_explicit', 'missing_identity', 'missing_timestamp', 'untrusted_timestamp', 'awaiting_enrichment', 'ambiguous_chronology', 'fixed_24h', 'shared_identity')),
    ADD COLUMN IF NOT EXISTS has_shared_identity Bool AFTER sale_product;

-- An import's part is then one file with one fsync, and takes a third less time to write.
ALTER TABLE marketing_sales MODIFY SETTING min_bytes_for_wide_part = 134217728;

CREATE MATERIALIZED VIEW IF NOT EXISTS sales_logger TO sales_log AS
SELECT
    client, connector, order_id, txn_id, order_name, feed, delivery_id, removed, transaction_at,
    customer_identity_sha, is_refund, is_chargeback, net_value, currency, transaction_class, classification_method,
    excluded_as, window_started_at, window_has_upsell, sale_at, sale_class, synced_at, now64(6, 'UTC') AS logged_at
FROM marketing_sales;

CREATE OR REPLACE VIEW v_sales AS
SELECT * FROM marketing_sales FINAL WHERE NOT removed;

-- The buyers behind a shared identity are no one customer, so their orders have no running totals.
CREATE OR REPLACE VIEW v_order_rows AS
WITH
    -- A field at a time: asked for an array of tuples, ClickHouse loses items that are empty objects.
    arrayMap(item -> (
        JSONExtract(item, 'product_id', 'Nullable(String)'),
        JSONExtract(item, 'product_name', 'Nullable(String)'),
        toDecimal64OrNull(JSONExtractString(item, 'quantity'), 4),
        toDecimal64OrNull(JSONExtractString(item, 'amount'), 4),
        JSONExtract(item, 'coupon', 'Nullable(String)')
    ), JSONExtractArrayRaw(source_payload, 'basket')) AS basket,
    multiIf(
        JSONHas(source_payload, 'basket'),
        basket,
        is_reversal AND coalesce(product_id, product_name) IS NULL AND quantity IS NULL,
        [],
        [(product_id, product_name, if(is_reversal, abs(quantity), quantity), net_value, NULL)]
    ) AS products
SELECT
    client, connector, order_id, order_name, txn_id, record_id, line_position,
    if(has_shared_identity, NULL, v_sales.customer_identity_sha) AS customer_identity_sha,
    transaction_at, transaction_timestamp_trust, transaction_class, net_value, currency, quantity,
    is_refund OR is_chargeback AS is_reversal,
    multiIf(is_chargeback, 'chargeback', is_refund, 'refund', 'sale') AS kind,
    coalesce(sale_order_id, order_id) AS sold_in,
    if(status = 'duplicate', record_id, '') AS repeat_id,
    CAST(
        arrayMap(p -> (txn_id, transaction_at, toString(transaction_class), p.1, p.2, p.3, p.4, p.5), products),
        'Array(Tuple(
            txn_id String, transaction_at Nullable(DateTime64(6, \'UTC\')), transaction_class String,
            product_id Nullable(String), product_name Nullable(String), quantity Nullable(Decimal(18, 4)),
            amount Nullable(Decimal(18, 4)), coupon Nullable(String)))'
    ) AS items,
    arrayReduce('sumOrNull', arrayMap(p -> p.3, products)) AS item_quantity,
    arrayReduce('sumOrNull', arrayMap(p -> p.4, products)) AS item_amount
FROM v_sales
WHERE excluded_as IS NULL OR status = 'duplicate' AND NOT is_reversal;
