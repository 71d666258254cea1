-- The bitmap index access method, and the function that checks an index.

CREATE FUNCTION bitmap_index_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_index_handler' LANGUAGE c STRICT;
COMMENT ON FUNCTION bitmap_index_handler(internal) IS 'handler of the bitmap index access method';

CREATE ACCESS METHOD bitmap TYPE INDEX HANDLER bitmap_index_handler;
COMMENT ON ACCESS METHOD bitmap IS 'bitmap index: a set of rows for each value of each column';

CREATE FUNCTION bitmap_index_check(index regclass, against_table boolean DEFAULT true)
    RETURNS TABLE (part text, distinct_values bigint, entries bigint, bytes bigint)
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_index_check'
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 8;
COMMENT ON FUNCTION bitmap_index_check(regclass, boolean) IS
    'checks a bitmap index against its table, and reports its size by column';
