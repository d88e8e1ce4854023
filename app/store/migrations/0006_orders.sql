-- A reversal may be stored under another order than its sale's. Few are, so this finds them without a scan.
ALTER TABLE marketing_sales
    ADD INDEX IF NOT EXISTS by_stray length(nullIf(sale_order_id, order_id)) TYPE minmax GRANULARITY 1;

-- Each row that the transaction model holds, with the entry that it belongs to, and its items: those of
-- its payload's `basket` if it has one, else the row itself.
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
    client, connector, order_id, order_name, txn_id, record_id, line_position, customer_identity_sha,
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

-- The transaction model, which docs/orders.md describes. ClickHouse moves no filter down through a window
-- function, so whatever must narrow the read is a parameter. An empty `orders` means all of them.
CREATE OR REPLACE VIEW v_orders AS
WITH
    -- Without FINAL these may name more than is needed, which does no harm.
    versions AS (
        SELECT order_id, customer_identity_sha, sale_order_id FROM marketing_sales
        WHERE client = {client:String} AND connector = {connector:String}
    ),
    -- The sort key holds the length before the id, and ClickHouse does not work it out from the id.
    asked AS (SELECT length(id), id FROM (SELECT arrayJoin(CAST({orders:Array(String)}, 'Array(String)')) AS id)),
    needed AS (
        SELECT * FROM asked
        UNION ALL
        SELECT DISTINCT length(order_id), order_id FROM versions WHERE customer_identity_sha IN (
            SELECT customer_identity_sha FROM versions WHERE (length(order_id), order_id) IN (SELECT * FROM asked)
        )
        UNION ALL
        SELECT length(order_id), order_id FROM versions
        WHERE length(nullIf(sale_order_id, order_id)) > 0 AND sale_order_id IN {orders:Array(String)}
    ),
    -- The sale rows of an entry are one part. Each refund and each chargeback is another.
    parts AS (
        SELECT
            sold_in, repeat_id, currency, kind,
            if(is_reversal, (order_id, record_id), ('', '')) AS record,
            max(order_name) AS name,
            min(transaction_at) AS at,
            minIf(transaction_at, transaction_timestamp_trust != 'untrusted') AS trusted_at,
            -- Undated rows come last, where argMin alone would not put them.
            argMin(customer_identity_sha, (ifNull(transaction_at, makeDate32(2200, 1, 1)), line_position, txn_id))
                AS customer,
            groupUniqArray(toString(transaction_class)) AS classes,
            sum(net_value) AS amount,
            sum(quantity) AS units,
            arrayFlatten(arrayMap(r -> r.4, arraySort(
                r -> (r.1, r.2, r.3), groupArray((transaction_at, line_position, txn_id, items))
            ))) AS listed,
            sum(item_quantity) AS listed_units,
            -- A reversal that lists no items counts by its own value.
            sum(if(is_reversal, coalesce(item_amount, net_value), item_amount)) AS listed_amount
        FROM v_order_rows
        WHERE client = {client:String} AND connector = {connector:String}
            AND (empty({orders:Array(String)}) OR (length(order_id), order_id) IN (SELECT * FROM needed))
            AND NOT ({dedupe:Bool} AND repeat_id != '')
        GROUP BY sold_in, repeat_id, currency, kind, record
    ),
    entries AS (
        WITH kind = 'sale' AS is_sale
        SELECT
            sold_in, repeat_id, currency,
            max(name) AS order_name,
            toBool(max(is_sale)) AS has_purchase,
            if(has_purchase, minIf(at, is_sale), min(at)) AS transaction_at,
            if(minIf(trusted_at, is_sale) = transaction_at, transaction_at, NULL) AS clock,
            if(has_purchase, minIf(customer, is_sale), min(customer)) AS customer_identity_sha,
            -- Only a dated purchase has a place in its customer's history.
            if(has_purchase AND transaction_at IS NOT NULL, customer_identity_sha, NULL) AS buyer,
            arraySort(groupUniqArrayArray(classes)) AS transaction_classes,
            sumIf(amount, is_sale) AS revenue,
            sumIf(amount, kind = 'refund') AS refund_amount,
            sumIf(amount, kind = 'chargeback') AS chargeback_amount,
            sum(amount) AS net_revenue,
            sumIf(units, is_sale) AS bought,
            anyIf(listed, is_sale) AS items,
            arraySort(r -> (r.3, r.1, r.2), groupArrayIf((record.2, kind, at, amount, listed), NOT is_sale))
                AS reversals,
            (sumIf(listed_units, is_sale), sumIf(listed_amount, is_sale)) AS sold,
            (sumIf(listed_units, NOT is_sale), sumIf(listed_amount, NOT is_sale)) AS returned
        FROM parts
        GROUP BY sold_in, repeat_id, currency
    )
SELECT * FROM (
    SELECT
        {connector:String} AS connector, sold_in AS order_id, order_name, currency, transaction_at,
        customer_identity_sha, has_purchase, transaction_classes,
        1 + countIf(repeat_id != '') OVER (PARTITION BY sold_in ORDER BY repeat_id != '', transaction_at, repeat_id)
            AS duplicate_count,
        revenue, refund_amount, chargeback_amount, net_revenue,
        items,
        CAST(reversals, 'Array(Tuple(
            record_id String, kind String, transaction_at Nullable(DateTime64(6, \'UTC\')), amount Decimal(38, 4),
            items Array(Tuple(
                txn_id String, transaction_at Nullable(DateTime64(6, \'UTC\')), transaction_class String,
                product_id Nullable(String), product_name Nullable(String), quantity Nullable(Decimal(18, 4)),
                amount Nullable(Decimal(18, 4)), coupon Nullable(String)))))') AS refunds,
        CAST(sold, 'Tuple(quantity Nullable(Decimal(38, 4)), amount Nullable(Decimal(38, 4)))') AS item_totals,
        CAST(returned, toTypeName(item_totals)) AS refund_item_totals,
        CAST((sold.1 - ifNull(returned.1, 0), sold.2 + ifNull(returned.2, 0)), toTypeName(item_totals))
            AS net_item_totals,
        CAST(
            if(buyer IS NULL, (NULL, NULL, NULL, NULL, NULL), (
                -- An order in two currencies has two entries, and is one purchase.
                uniqExact(sold_in, repeat_id) OVER (history ROWS UNBOUNDED PRECEDING),
                -- Purchases at one instant share their sums, each of which includes them all.
                sum(revenue) OVER (PARTITION BY buyer, currency ORDER BY transaction_at),
                sum(bought) OVER (PARTITION BY buyer ORDER BY transaction_at),
                age('second', lagInFrame(clock) OVER history, clock),
                age('second', clock, leadInFrame(clock) OVER (history ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING))
            )),
            'Tuple(
                transactions Nullable(UInt64), revenue Nullable(Decimal(38, 4)), quantity Nullable(Decimal(38, 4)),
                seconds_since_previous_purchase Nullable(Int64), seconds_to_next_purchase Nullable(Int64))'
        ) AS running_totals
    FROM entries
    WINDOW history AS (
        PARTITION BY buyer ORDER BY transaction_at, length(sold_in), sold_in, repeat_id != '', repeat_id, currency
    )
)
WHERE empty({orders:Array(String)}) OR order_id IN {orders:Array(String)};
