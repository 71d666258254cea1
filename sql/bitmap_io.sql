-- Text and bytes: what is accepted, what is refused, and under which error code.
\pset format unaligned
CREATE FUNCTION outcome(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE 'SELECT (' || expression || ')::text' INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;

-- Whatever bigint[] makes of a literal, so does bitmap: in braces, in brackets, and on any version.
-- But two numbers in brackets may be a range.
SELECT list, ours, theirs
FROM unnest(ARRAY['', ' ', '1', '3,1,2,1', ' 1 , 2 ', E'1,\r\n\t2', '"1","2"', '" 1 "', '+1,-0,007',
                  '1,NULL,null', 'NULL', '"NULL"', '\1,"\2"', '1,', ',1', '1,,2', '1 2', '1;2', '1.0', '1e3',
                  '""', '"1', '1"', '-', '--1', 'x', '0x1F', '1_000', '9223372036854775807',
                  '-9223372036854775808', '9223372036854775808', '-9223372036854775809',
                  '18446744073709551617', '000000000000000000000001']) list,
     unnest(ARRAY['{%s}', '[%s]', E' {%s}\n']) wrapper,
     outcome(format('%L::bitmap', format(wrapper, list))) ours,
     outcome(format('ARRAY(SELECT DISTINCT m FROM unnest(%L::bigint[]) m WHERE m IS NOT NULL ORDER BY 1)',
                    '{' || list || '}')) theirs
WHERE ours <> theirs AND NOT (wrapper = '[%s]' AND list ~ '^[^,"N\\]+,[^,]+$' AND ours = '22P02');

SELECT input, outcome(format('%L::bitmap', input))
FROM unnest(ARRAY['5', '3, 1,2', '-7', '"1","2"', '+4', '[0:1]={5,6}', '', 'null', '1,NULL', '1,2,', '{1,2',
                  '1,2}', '{1}{2}', '{1},2', '{{1},{2}}', '[[1]]', '[1,5)', '[1,2}', '\x', '\x3', '\xzz',
                  '\x3a30000000000000', ' \X3A 30 00 00 00 00 00 00 ', '\x0000000000000000']) input;
SELECT '[1,5)'::bitmap;
SELECT ''::bitmap;

-- From version 16, a caller can ask about bad text of any of our types without an error.
DO $$
BEGIN
    IF current_setting('server_version_num')::int >= 160000 THEN
        ASSERT pg_input_is_valid('1,2', 'bitmap') AND NOT pg_input_is_valid('{1,x}', 'bitmap');
        ASSERT (pg_input_error_info('99999999999999999999', 'bitmap')).sql_error_code = '22003';
        ASSERT NOT (SELECT bool_or(pg_input_is_valid('\x00', name))
                    FROM unnest('{bitmap,bloomfilter,countingbloom,bsi}'::text[]) name);
    END IF;
END $$;

-- Lists end at 1,000 members, whatever the settings.
SET bytea_output = escape;
SELECT bitmap_range(0, 1000)::text = ARRAY(SELECT generate_series(0, 999))::text AS list,
       bitmap_range(0, 1001)::text AS hex;
RESET bytea_output;

-- Bytes written out from the format's specification: {1,2} as an array, and 4 to 6 as a run.
CREATE TABLE samples AS
SELECT '\x3a300000 01000000 0000 0100 10000000 0100 0200'::bytea AS array32,
       '\x3b300000 01 0000 0200 0100 0400 0200'::bytea AS run32;
SELECT array32::bitmap, run32::bitmap,
       bitmap_to_roaring32('{1,2}') = array32 AND bitmap_to_roaring32('{4,5,6}') = run32 AS same32,
       '{-4294967292,-4294967291,-4294967290,1,2}'::bitmap::bytea =
           '\x0200000000000000 00000000'::bytea || array32 || '\xffffffff'::bytea || run32 AS same64
FROM samples;

SELECT fault, outcome(format('%L::bytea::bitmap', bytes))
FROM samples, LATERAL (VALUES
    ('trailing bytes', array32 || array32),
    ('trailing bytes, 64-bit', '{1}'::bitmap::bytea || '{2}'::bitmap::bytea),
    ('altered offset', set_byte(array32, 12, 18)),
    ('unsorted array', set_byte(array32, 16, 3)),
    ('repeated member', set_byte(array32, 16, 2)),
    ('wrong count', set_byte(run32, 7, 1)),
    ('run past the end', '\x3b300000 01 0000 0200 0100 feff 0200'),
    ('overlapping runs', '\x3b300000 01 0000 0300 0200 0400 0100 0500 0100'),
    ('no runs', '\x3b300000 01 0000 0000 0000'),
    ('repeated key', '\x3a300000 02000000 0000 0000 0000 0000 18000000 1a000000 0100 0200'),
    ('repeated high word', '\x0200000000000000 00000000'::bytea || array32 || '\x00000000'::bytea || run32),
    ('wrong bitset count', '\x3a300000 01000000 0000 0010 10000000'::bytea || decode(repeat('ff', 8192), 'hex')),
    ('huge count', '\xffffffffffffffff'),
    ('fine: runs that touch', '\x3b300000 01 0000 0300 0200 0400 0100 0600 0100'),
    ('fine: an empty high word', '\x0100000000000000 07000000 3a30000000000000')) t(fault, bytes);

-- Every cut is refused. Every altered byte is refused, or gives one consistent set.
CREATE TABLE mixed AS
SELECT ('{-5,1,9,70000,70002,200000,4294967296}'::bitmap | bitmap_range(131072, 131100))::bytea AS bytes;
SELECT DISTINCT outcome(format('%L::bytea::bitmap', substr(bytes, 1, n)))
FROM mixed, generate_series(0, length(bytes) - 1) n;
SELECT DISTINCT outcome(format(
    'SELECT b = ARRAY(SELECT DISTINCT unnest(b))::bitmap AND b = b::bytea::bitmap FROM (SELECT %L::bytea::bitmap) t(b)',
    set_byte(bytes, n, get_byte(bytes, n) # flip)))
FROM mixed, generate_series(0, length(bytes) - 1) n, unnest('{1,2,128,255}'::int[]) flip ORDER BY 1;

-- A 64-bit set whose count of high words is a 32-bit cookie.
SELECT n, b::bytea::bitmap = b
FROM generate_series(12346, 12347) n,
     LATERAL (SELECT bitmap_agg(g::bigint << 32) FROM generate_series(1, n) g) t(b);

-- 32-bit members are unsigned, unless asked otherwise.
SELECT bitmap_from_roaring32(bitmap_to_roaring32('{1,4294967295}')),
       bitmap_from_roaring32(bitmap_to_roaring32('{1,4294967295}'), signed => true);
SELECT e, outcome(e) FROM unnest(ARRAY[
    $$bitmap_to_roaring32('{-1}')$$, $$bitmap_to_roaring32('{4294967296}')$$,
    $$bitmap_to_roaring32('{2147483648}', signed => true)$$, $$bitmap_from_roaring32('{1}'::bitmap::bytea)$$,
    $$ARRAY[3,NULL,1]::smallint[]::bitmap$$, $$ARRAY[[1,2],[NULL,4]]::bitmap$$, $$'{}'::int[]::bitmap$$,
    $$'{2147483648}'::bitmap::int[]$$, $$bitmap_range(0, 200000000)::bigint[]$$,
    $$B'0100000001'::bitmap$$, $$'{1,9}'::bitmap::varbit$$, $$'{-1}'::bitmap::varbit$$,
    $$'{2147483648}'::bitmap::varbit$$, $$'{[1,3], (5,7]}'::int8multirange::bitmap$$,
    $$'{[0,)}'::int8multirange::bitmap$$, $$'{(,-9223372036854775806)}'::int8multirange::bitmap$$,
    $$'{(,-9223372036854775808)}'::int8multirange::bitmap$$,
    $$bitmap_range(-5, 10000000000)::int8multirange$$]) e;

-- The stored form: the test vector of docs/bitmap-format.md.
CREATE FUNCTION stored(bitmap) RETURNS bytea AS 'byteasend' LANGUAGE internal STRICT;
SELECT stored('{-1,5,6,7}') = '\x01000000 04000000 02000000 02000000 ffff 0500 0200 0000
    ffffffff 00000000 00000000 01000000 04000000 0e000000 ffff 0000' AS as_documented;

DROP TABLE samples, mixed;
DROP FUNCTION outcome, stored;
