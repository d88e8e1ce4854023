-- The readiness check writes here, durably like intake. Every row has the same key, so a merge leaves one.
CREATE TABLE IF NOT EXISTS write_probes (
    probe UInt8
)
ENGINE = ReplacingMergeTree ORDER BY probe
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
