CREATE FUNCTION bitmap_import(bytes bytea, format text) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_import' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_import(bytea, text) IS 'reads another product''s bitmap: clickhouse32, clickhouse64, doris, java64 or redis';

CREATE FUNCTION bitmap_export(b bitmap, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_export' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_export(bitmap, text) IS 'writes another product''s bitmap: clickhouse32, clickhouse64, doris, java64 or redis';
