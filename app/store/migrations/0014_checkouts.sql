-- A checkout owns its reversals whenever they are dated, so the index on transaction_at cannot find its rows.
ALTER TABLE marketing_sales
    ADD INDEX IF NOT EXISTS by_checkout
        assumeNotNull(coalesce(if(is_refund OR is_chargeback, checkout_at, window_started_at), transaction_at))
        TYPE minmax GRANULARITY 1;

ALTER TABLE marketing_sales MATERIALIZE INDEX by_checkout SETTINGS mutations_sync = 2;
