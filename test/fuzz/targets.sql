-- The fuzz targets. A parser takes the input as cstring, text or bytea, and may refuse it with a
-- data exception. Its result goes to the checker. pgbloom itself makes the seeds.

CREATE TABLE targets (name text, parser regproc, checker regproc, max_length int, seeds bytea[]);

CREATE FUNCTION parse_parquet(input bytea) RETURNS bloomfilter LANGUAGE plpgsql AS $$
BEGIN
    RETURN bloom_from_parquet(input, (ARRAY['integer', 'bigint', 'text', 'bytea', 'uuid'])
                                     [get_byte(sha224(input), 0) % 5 + 1]);
END $$;

CREATE FUNCTION parse_roaring32(input bytea) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    RETURN bitmap_from_roaring32(input, signed => true);
END $$;

SELECT format($f$CREATE FUNCTION parse_%1$s(input bytea) RETURNS bitmap LANGUAGE plpgsql AS $$ BEGIN
                     RETURN bitmap_import(input, '%1$s');
                 END $$ $f$, name)
FROM unnest('{clickhouse32,clickhouse64,doris,java64,redis}'::text[]) name \gexec

CREATE FUNCTION parse_jsonb(input text) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    RETURN input::jsonb::bitmap;
END $$;

CREATE FUNCTION parse_tags(input text) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT bitmap_eval(tag, b, input, true) FROM tagged());
END $$;

CREATE FUNCTION parse_program(input text) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    RETURN bitmap_fused(input, mixed(), bitmap_range(2, 66000), '{}'::bitmap, '{0,131072}'::bitmap);
END $$;

-- For each aggregate whose state is bytea: NAME_state gives a state, and parse_NAME merges two
-- copies of one and finishes, as a coordinator does with those of its workers.
SELECT format('CREATE AGGREGATE %1$s_state(%2$s) (STYPE = bytea, SFUNC = %1$s_step)', name, input),
       format('CREATE AGGREGATE %1$s_merge(bytea)
               (STYPE = bytea, SFUNC = %1$s_combine, FINALFUNC = %1$s_final)', name),
       format('CREATE FUNCTION parse_%1$s(input bytea) RETURNS %2$s LANGUAGE plpgsql AS $$ BEGIN
                   RETURN (SELECT %1$s_merge(input) FROM generate_series(1, 2));
               END $$', name, result)
FROM (VALUES ('bitmap_eval', 'text, bitmap, text', 'bitmap'),
             ('bitmap_at_least', 'bitmap, bigint', 'bitmap'),
             ('bsi_agg', 'bigint, bigint', 'bsi')) v(name, input, result) \gexec

CREATE TEMP VIEW sets(b) AS VALUES
    ('{}'::bitmap), ('{1}'), ('{1,5,70000,4294967295}'), (bitmap_range(10, 300000) - 77), (mixed()),
    ('{-9223372036854775808,-1,0,9223372036854775807}'), (bitmap_range(-70000, 5)),
    (bitmap_clip(mixed(), 0, 200000)), ('{1,2,3,4,65536,131072,196608}'::bitmap | bitmap_range(9, 99));

CREATE TEMP VIEW maps(v, state) AS
    SELECT bsi_agg(g * step, (g * g - 9) % spread), bsi_agg_state(g * step, (g * g - 9) % spread)
    FROM (VALUES (1, 1, 1), (5, -7, 100), (70, 1, 9), (200, 70000, 3), (4200, 1, 2))
         v(n, step, spread), generate_series(1, n) g
    GROUP BY n
    UNION ALL SELECT '{}', NULL
    UNION ALL SELECT '{-1:-9223372036854775808,9223372036854775807:9223372036854775807}', NULL;

CREATE TEMP VIEW filters(f) AS
    SELECT bloom_agg(g, capacity, fpp)
    FROM (VALUES (3, NULL, 0.01), (3, 1000, 0.01), (40, 50, 0.01), (99, 10, 0.01), (20, 9, 1e-6),
                 (30, 30, 0.4)) v(n, capacity, fpp), generate_series(1, n) g
    GROUP BY n, capacity, fpp
    UNION ALL VALUES
        (bloom_empty(100)), (bloom_add(bloom_classic(100, 3), 'a'::text)), (bloom_classic(9, 1)),
        (bloom_add(NULL::bloomfilter, ROW(1, 2.5))), (bloom_add(bloom_empty(1), 2.5)),
        (bloom_add(bloom_classic(64, 2), 1) | bloom_add(bloom_empty(1000), 2)),
        ((SELECT bloom_agg(1) WHERE false));

CREATE TEMP VIEW expressions(e) AS VALUES
    ('a'), ('(a | b) & !c'), ('a & !(b | !d) | c'), ('!!a & !"opted ""out"""'), (U&'a\00A0| \00E9:x'),
    (repeat('(', 98) || 'a' || repeat(')', 98)), (repeat('a & b | ', 20) || 'd & !a');

CREATE FUNCTION utf8(VARIADIC texts text[]) RETURNS bytea[] LANGUAGE sql
RETURN ARRAY(SELECT convert_to(t, 'UTF8') FROM unnest(texts) t);

INSERT INTO targets VALUES
    ('bitmap_text', 'bitmap_in', 'check_bitmap_text', 1000,
     utf8('[3, 1,1]', ' 5,-6 ', '{"1", NULL,\2,+3}', '[0:1]={1,2}', '{0x1F,1_000}') ||
     utf8(VARIADIC ARRAY(SELECT unnest(ARRAY[b::text, b::bytea::text]) FROM sets))),
    ('bitmap_list', 'bitmap_in', 'check_bitmap_list', 200,
     utf8(E'\uFEFF"7",,\r\n"",,\r\n-3,,\r\n', '7;3;9;', E'7 3\t9', E'7,3,\n9', E'7.0\n3.00\u00A0\n',
          E'id\n1,234\n1.2E+15', '007')),
    ('bitmap_jsonb', 'parse_jsonb', 'check_bitmap_jsonb', 200,
     utf8('[7, "3", null, 9.0, -1e3]', '[9223372036854775807, " 7.0 "]', '[[1], {"a": true}]', '7')),
    ('bitmap_bytes', 'bitmap_from_bytea', 'check_bitmap', 10000,
     ARRAY(SELECT unnest(ARRAY[b::bytea, bitmap_to_roaring32(bitmap_clip(b, 0, 4294967296))])
           FROM sets)),
    ('roaring32', 'parse_roaring32', 'check_bitmap', 10000,
     ARRAY(SELECT bitmap_to_roaring32(bitmap_clip(b, 0, 4294967296)) FROM sets)),
    ('clickhouse32', 'parse_clickhouse32', 'check_bitmap', 10000,
     ARRAY(SELECT bitmap_export(bitmap_clip(b, 0, 4294967296), 'clickhouse32') FROM sets)),
    ('clickhouse64', 'parse_clickhouse64', 'check_bitmap', 10000,
     ARRAY(SELECT bitmap_export(b, 'clickhouse64') FROM sets)),
    ('doris', 'parse_doris', 'check_bitmap', 10000,
     ARRAY(SELECT bitmap_export(b, 'doris') FROM sets) ||
     ARRAY['\x05010700000000000000', '\x0a010000000700000000000000', '\x0c01020000000100000070110100',
           '\x0d0200000000023b3000000100002000010000002000ffffffff0101000000ffffffff']::bytea[]),
    ('java64', 'parse_java64', 'check_bitmap', 10000,
     ARRAY(SELECT set_byte(bitmap_export(b, 'java64'), 0, signed) FROM sets, generate_series(0, 1) signed)),
    ('redis', 'parse_redis', 'check_bitmap', 10000,
     ARRAY(SELECT bitmap_export(bitmap_clip(b, 0, 70000), 'redis') FROM sets)),
    ('bloomfilter', 'bloomfilter(bytea)'::regprocedure, 'check_bloomfilter', 1000,
     ARRAY(SELECT f::bytea FROM filters)),
    ('countingbloom', 'countingbloom', 'check_countingbloom', 1000,
     ARRAY(SELECT counting_bloom_agg(g, n, fpp)::bytea
           FROM (VALUES (1, 0.01), (9, 0.3), (20, 1e-5)) v(n, fpp), generate_series(1, n) g
           GROUP BY n) ||
     counting_bloom_empty(5)::bytea || bloom_add(counting_bloom_empty(5), 'a'::text)::bytea ||
     (SELECT counting_bloom_agg(1, 1)::bytea WHERE false)),
    ('parquet', 'parse_parquet', 'check_bloomfilter', 300,
     ARRAY(SELECT '\x15' || size || '\x1c1c00001c1c00001c1c000000' || bits
           FROM (VALUES ('\x40'::bytea, sha256('')), ('\x8001', sha512(''))) v(size, bits))),
    ('bsi_text', 'bsi_in', 'check_bsi', 1000,
     utf8(' { "1" : 2, 1:-3 } ') ||
     utf8(VARIADIC ARRAY(SELECT unnest(ARRAY[v::text, v::bytea::text]) FROM maps))),
    ('bsi_bytes', 'bsi_from_bytea', 'check_bsi', 3000, ARRAY(SELECT v::bytea FROM maps)),
    ('tags', 'parse_tags', 'check_tags', 400, utf8(VARIADIC ARRAY(SELECT e FROM expressions))),
    ('fused_program', 'parse_program', 'check_bitmap', 12, utf8('bb&b|b-', 'bbbb#-|')),
    ('eval_state', 'parse_bitmap_eval', 'check_bitmap', 1000,
     ARRAY(SELECT bitmap_eval_state(tag, bitmap_page(b, 9), e) FROM tagged(), expressions GROUP BY e)),
    ('at_least_state', 'parse_bitmap_at_least', 'check_bitmap', 1000,
     ARRAY(SELECT bitmap_at_least_state(b, k) FROM tagged(), generate_series(1, 6) k
           WHERE length(tag) = 1 GROUP BY k)),
    ('bsi_state', 'parse_bsi_agg', 'check_bsi', 3000, ARRAY(SELECT state FROM maps));

-- Writes a target's seeds into the folder's corpus, and fuzzes until the process ends.
CREATE FUNCTION run_target(target text, folder text, options text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    seed oid;
BEGIN
    CREATE FUNCTION fuzz(regproc, regproc, text[]) RETURNS int
    AS '$libdir/pgbloom', 'pgbloom_fuzz' LANGUAGE c;
    FOR seed IN SELECT lo_from_bytea(0, unnest(seeds)) FROM targets WHERE name = target LOOP
        CONTINUE WHEN seed IS NULL;
        PERFORM lo_export(seed, format('%s/corpus/seed%s', folder, seed));
    END LOOP;
    PERFORM fuzz(parser, checker,
                 ARRAY[folder || '/corpus', format('-artifact_prefix=%s/found/', folder),
                       '-max_len=' || max_length, '-timeout=60', '-rss_limit_mb=4000'] ||
                 regexp_split_to_array(trim(options), ' +'))
    FROM targets WHERE name = target;
END $$;
