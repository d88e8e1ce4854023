DROP VIEW IF EXISTS sales_logger;

ALTER TABLE sales_log
    MODIFY COLUMN excluded_as Nullable(Enum8('paid', 'test', 'declined', 'pending', 'voided', 'mirrored', 'duplicate', 'unrecognized', 'gift_card', 'withdrawn')),
    ADD COLUMN IF NOT EXISTS tax Nullable(Decimal(18, 4)) AFTER sale_class,
    ADD COLUMN IF NOT EXISTS shipping Nullable(Decimal(18, 4)) AFTER tax;

ALTER TABLE marketing_sales
    MODIFY COLUMN status Enum8('paid', 'test', 'declined', 'pending', 'voided', 'mirrored', 'duplicate', 'unrecognized', 'gift_card', 'withdrawn'),
    MODIFY COLUMN excluded_as Nullable(Enum8('paid', 'test', 'declined', 'pending', 'voided', 'mirrored', 'duplicate', 'unrecognized', 'gift_card', 'withdrawn')),
    ADD COLUMN IF NOT EXISTS tax Nullable(Decimal(18, 4)) AFTER source_payload,
    ADD COLUMN IF NOT EXISTS shipping Nullable(Decimal(18, 4)) AFTER tax,
    ADD COLUMN IF NOT EXISTS funnel Nullable(String) AFTER shipping,
    ADD COLUMN IF NOT EXISTS affiliate Nullable(String) AFTER funnel,
    ADD COLUMN IF NOT EXISTS coupon Nullable(String) AFTER affiliate,
    ADD COLUMN IF NOT EXISTS country Nullable(String) AFTER coupon,
    ADD COLUMN IF NOT EXISTS card_brand Nullable(String) AFTER country,
    ADD COLUMN IF NOT EXISTS billing_cycle Nullable(UInt32) AFTER card_brand,
    ADD COLUMN IF NOT EXISTS checkout_order_id Nullable(String) AFTER has_shared_identity,
    ADD COLUMN IF NOT EXISTS checkout_txn_id Nullable(String) AFTER checkout_order_id,
    ADD COLUMN IF NOT EXISTS checkout_at Nullable(DateTime64(6, 'UTC')) AFTER checkout_txn_id;

CREATE MATERIALIZED VIEW IF NOT EXISTS sales_logger TO sales_log AS
SELECT
    client, connector, order_id, txn_id, order_name, feed, delivery_id, removed, transaction_at,
    customer_identity_sha, is_refund, is_chargeback, net_value, currency, transaction_class, classification_method,
    excluded_as, window_started_at, window_has_upsell, sale_at, sale_class, tax, shipping, synced_at,
    now64(6, 'UTC') AS logged_at
FROM marketing_sales;

CREATE OR REPLACE VIEW v_sales AS
SELECT * FROM marketing_sales FINAL WHERE NOT removed;

-- What the stored payloads of sales already hold. Each key is one vendor's. A replay then passes it on to reversals.
ALTER TABLE marketing_sales UPDATE
    funnel = coalesce(
        nullIf(JSONExtractString(source_payload, 'campaignId'), ''),
        if(JSONHas(source_payload, 'order_status'), nullIf(JSONExtractString(source_payload, 'campaign_id'), ''), NULL),
        nullIf(JSONExtractString(source_payload, 'upsell_path_code'), '')
    ),
    affiliate = coalesce(
        nullIf(JSONExtractString(source_payload, 'affId'), ''),
        nullIf(JSONExtractString(source_payload, 'afid'), ''),
        nullIf(JSONExtractString(source_payload, 'affid'), ''),
        nullIf(JSONExtractString(source_payload, 'affiliate'), ''),
        nullIf(JSONExtractString(source_payload, 'source_affiliate_id'), '')
    ),
    coupon = nullIf(JSONExtractString(source_payload, 'coupon'), ''),
    billing_cycle = coalesce(
        toUInt32OrNull(JSONExtractString(source_payload, 'billing_cycle')),
        toUInt32(nullIf(toUInt32OrNull(JSONExtractString(source_payload, 'billingCycleNumber')), 0) - 1),
        toUInt32(nullIf(toUInt32OrNull(extract(if(is_rebill AND JSONHas(source_payload, 'role'), order_id, ''), '-B([0-9]+)$')), 0) - 1)
    )
WHERE NOT (is_refund OR is_chargeback) AND source_payload != '{}'
SETTINGS mutations_sync = 2;

-- A payload holds its whole order's tax and shipping, so they are known only for a row that is the whole order.
ALTER TABLE marketing_sales UPDATE
    tax = coalesce(
        toDecimal64OrNull(JSONExtractString(source_payload, 'order_sales_tax_amount'), 4),
        toDecimal64OrNull(JSONExtractString(source_payload, 'totalTaxAmount'), 4),
        toDecimal64OrNull(JSONExtractString(source_payload, 'total_tax'), 4),
        toDecimal64OrNull(if(JSONHas(source_payload, 'current_stage'), JSONExtractString(source_payload, 'tax'), ''), 4),
        toDecimal64OrNull(if(JSONLength(source_payload, 'items') = 1, JSONExtractString(source_payload, 'items', 1, 'salesTax'), ''), 4)
    ),
    shipping = coalesce(
        toDecimal64OrNull(JSONExtractString(source_payload, 'shipping_amount'), 4),
        toDecimal64OrNull(JSONExtractString(source_payload, 'totalShippingAmount'), 4),
        toDecimal64OrNull(JSONExtractString(source_payload, 'total_shipping'), 4),
        toDecimal64OrNull(JSONExtractString(source_payload, 'shipping_handling_total'), 4),
        toDecimal64OrNull(if(JSONLength(source_payload, 'items') = 1, JSONExtractString(source_payload, 'items', 1, 'shipping'), ''), 4)
    )
WHERE NOT (is_refund OR is_chargeback) AND source_payload != '{}' AND net_value = ifNull(order_total, net_value)
SETTINGS mutations_sync = 2;
