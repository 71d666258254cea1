CREATE FUNCTION pgbloom_cache_info(OUT bytes bigint, OUT hits bigint, OUT misses bigint, OUT evictions bigint)
    AS 'MODULE_PATHNAME', 'pgbloom_cache_info' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION pgbloom_cache_info() IS 'this connection''s cache of stored values';
