-- A snapshot is one row, so that a newer one replaces it whole. An empty one is never written.
CREATE TABLE IF NOT EXISTS marketing_snapshots (
    client LowCardinality(String),
    connector LowCardinality(String),
    account String,
    level Enum8('platform', 'account', 'campaign', 'adset', 'ad'),
    day Date,
    model String,
    mode String,
    facts Array(Tuple(
        place Tuple(
            platform LowCardinality(String),
            account_id LowCardinality(String), account_name LowCardinality(String),
            campaign_id LowCardinality(String), campaign_name LowCardinality(String),
            adset_id LowCardinality(String), adset_name LowCardinality(String),
            ad_id LowCardinality(String), ad_name LowCardinality(String)
        ),
        currency LowCardinality(String),
        is_paid Bool,
        spend Decimal(30, 12),
        revenue Nullable(Decimal(30, 12)),
        purchases Nullable(Decimal(30, 12))
    )),
    levels Array(Enum8('platform', 'account', 'campaign', 'adset', 'ad')),
    digest String,
    delivery_id String,
    taken_at DateTime64(6, 'UTC')
)
ENGINE = ReplacingMergeTree(taken_at)
PARTITION BY (client, connector)
ORDER BY (client, connector, model, mode, day, account, level)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 32;

CREATE VIEW IF NOT EXISTS v_snapshot_facts AS
SELECT
    client, connector, account, level, day, model, mode, levels, digest, taken_at,
    platform, account_id, account_name, campaign_id, campaign_name, adset_id, adset_name, ad_id, ad_name,
    currency, is_paid, spend, revenue, purchases
FROM marketing_snapshots FINAL
ARRAY JOIN
    facts.place.platform AS platform,
    facts.place.account_id AS account_id, facts.place.account_name AS account_name,
    facts.place.campaign_id AS campaign_id, facts.place.campaign_name AS campaign_name,
    facts.place.adset_id AS adset_id, facts.place.adset_name AS adset_name,
    facts.place.ad_id AS ad_id, facts.place.ad_name AS ad_name,
    facts.currency AS currency, facts.is_paid AS is_paid,
    facts.spend AS spend, facts.revenue AS revenue, facts.purchases AS purchases;

-- Reports read these two, and nothing below them.
CREATE VIEW IF NOT EXISTS v_attribution_latest AS SELECT * FROM v_snapshot_facts WHERE model != '';

CREATE VIEW IF NOT EXISTS v_ad_facts_latest AS SELECT * FROM v_snapshot_facts WHERE model = '';

-- A vendor's own report of one day, which is shown beside the ledger and never added to it.
CREATE TABLE IF NOT EXISTS vendor_reports (
    client LowCardinality(String),
    connector LowCardinality(String),
    name LowCardinality(String),
    day Date,
    document String,
    taken_at DateTime64(6, 'UTC')
)
ENGINE = ReplacingMergeTree(taken_at)
PARTITION BY (client, connector)
ORDER BY (client, connector, name, day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
