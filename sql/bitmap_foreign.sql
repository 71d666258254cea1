\i sql/audience_helpers.psql
-- What ClickHouse 26.7, RoaringBitmap 1.6.20 for Java and Redis wrote for these sets.
-- "same" marks the bytes that bitmap_export must give too; the others differ in order or kind.
CREATE TEMP TABLE vector (format text, same boolean, b bitmap, hex text);
INSERT INTO vector VALUES
    ('clickhouse32', true, '{}', '0000'),
    ('clickhouse32', true, '{7}', '000107000000'),
    ('clickhouse32', false, '{1,70000,4294967295}', '0003ffffffff7011010001000000'),
    ('clickhouse32', true, bitmap_range(0, 33), '010f3b3000000100002000010000002000'),
    ('clickhouse64', true, '{7}', '00010700000000000000'),
    ('clickhouse64', false, '{-9223372036854775808,-1,5,9223372036854775807}',
     '0004ffffffffffffff7fffffffffffffffff05000000000000000000000000000080'),
    ('clickhouse64', true, bitmap_range(0, 33), '011b0100000000000000000000003b3000000100002000010000002000'),
    ('clickhouse64', false, '{}', '01080000000000000000'),
    ('clickhouse64', true, bitmap_range(100, 140) | '{-9223372036854775808,-1,1099511627776}'::bitmap,
     '015d0400000000000000000000003b3000000100002700010064002700000100003a3000000100000000000000100000000000'
     '000000803a3000000100000000000000100000000000ffffffff3a30000001000000ffff000010000000ffff'),
    ('java64', true, '{}', '0000000000'),
    ('java64', true, bitmap_range(0, 33), '0000000001000000003b3000000100002000010000002000'),
    ('java64', true, '{-9223372036854775808,-1,5,9223372036854775807}',
     '0000000004000000003a30000001000000000000001000000005007fffffff3a30000001000000ffff000010000000ffff'
     '800000003a3000000100000000000000100000000000ffffffff3a30000001000000ffff000010000000ffff'),
    -- In signed order.
    ('java64', false, '{-9223372036854775808,-1,5,9223372036854775807}',
     '0100000004800000003a3000000100000000000000100000000000ffffffff3a30000001000000ffff000010000000ffff'
     '000000003a30000001000000000000001000000005007fffffff3a30000001000000ffff000010000000ffff'),
    -- With a high word whose members have been removed.
    ('java64', false, '{-9223372036854775808,-1,5,9223372036854775807}',
     '0000000005000000003a30000001000000000000001000000005000000004d3a300000000000007fffffff3a30000001000000'
     'ffff000010000000ffff800000003a3000000100000000000000100000000000ffffffff3a30000001000000ffff000010000000ffff'),
    ('redis', true, '{0,1,7,8,13,100}', 'c1840000000000000000000008');
-- Each type of Doris and StarRocks, put together from the description in their source.
INSERT INTO vector VALUES
    ('doris', true, '{}', '00'),
    ('doris', true, '{4294967295}', '01ffffffff'),
    ('doris', true, '{1,9999999}', '023a300000020000000000000098000000180000001a00000001007f96'),
    ('doris', true, '{-2}', '03feffffffffffffff'),
    ('doris', true, '{5,4294967303}',
     '0402000000003a3000000100000000000000100000000500010000003a3000000100000000000000100000000700'),
    ('doris', false, '{1,9999999}', '05027f969800000000000100000000000000'),
    ('StarRocks', false, '{-1,3}', '0a02000000ffffffffffffffff0300000000000000'),
    ('doris', false, '{1,70000}', '0c01020000000100000070110100'),
    ('doris', false, bitmap_range(0, 33), '0c023b3000000100002000010000002000'),
    ('doris', false, bitmap_range(0, 33) | -1,
     '0d0200000000023b3000000100002000010000002000ffffffff0101000000ffffffff');
SELECT format, count(*), count(*) FILTER (WHERE bitmap_import(decode(hex, 'hex'), format) = b) AS read,
       bool_and((bitmap_export(b, format) = decode(hex, 'hex')) = same) AS written
FROM vector GROUP BY format ORDER BY format;

-- Round trips of every shape, on both sides of ClickHouse's longest list.
SELECT format, count(*), count(*) FILTER (WHERE bitmap_import(bitmap_export(b, format), format) = b) AS right
FROM (VALUES ('clickhouse32', 0, 4294967296), ('clickhouse64', NULL, NULL), ('doris', 0, 4294967296),
             ('doris', NULL, NULL), ('java64', NULL, NULL), ('redis', 0, 30000000)) f (format, lo, hi),
     (SELECT ARRAY(SELECT pg_temp.random_ids(shape, 20000))::bitmap AS ids FROM generate_series(0, 5) shape) s,
     unnest('{0,1,2,32,33,20000}'::int[]) n, bitmap_page(bitmap_clip(ids, lo, hi), n) b
GROUP BY format ORDER BY format;
SELECT bitmap_import('\x408000', 'redis'), bitmap_export('{}', 'redis');

-- Damaged bytes are refused or give a set. No prefix or extension of a value is accepted.
SELECT length(damaged) = length(bytes) AS same_length, left(outcome, 5) AS outcome
FROM vector, decode(hex, 'hex') bytes, pg_temp.damaged(bytes) damaged,
     pg_temp.error_of(format('SELECT bitmap_import(%L, %L)::text', damaged, format)) outcome
WHERE format <> 'redis' GROUP BY 1, 2 ORDER BY 1, 2;
SELECT pg_temp.error_of(format('SELECT bitmap_import(%L, %L)', bytes, format)) FROM (VALUES
    ('\x00020700000007000000', 'clickhouse32'),
    ('\x0021', 'clickhouse32'),
    ('\x01ffffffffffffffffff01', 'clickhouse64'),
    ('\x0affffffff', 'doris'),
    ('\x0c03', 'doris'),
    ('\x02', 'java64'),
    ('\x0100000002000000003a30000000000000ffffffff3a30000000000000', 'java64'),
    ('\x0000000002ffffffff3a30000000000000000000003a30000000000000', 'java64')) v (bytes, format);

SELECT bitmap_import('\x00010700000000000000', 'clickhouse32');
SELECT bitmap_import('AQEAAAA=', 'doris');
SELECT bitmap_import('\x0000', 'clickhouse');
SELECT '\x000107000000'::bytea::bitmap;
SELECT pg_temp.error_of(format('SELECT bitmap_export(%L, %L)', b, format))
FROM unnest('{clickhouse32,redis}'::text[]) format, unnest(ARRAY['{-1}', '{4294967296}']) b;
