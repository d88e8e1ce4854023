-- A key whose client is empty is for every client.
ALTER TABLE read_keys
    ADD COLUMN IF NOT EXISTS label String,
    ADD COLUMN IF NOT EXISTS is_admin Bool,
    ADD COLUMN IF NOT EXISTS last_used_at Nullable(DateTime64(6, 'UTC'));
