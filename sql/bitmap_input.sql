-- Lists as people type and save them, JSON and ranges: the set, or an error that names the cause.
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION outcome(input text, type text DEFAULT 'text') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
BEGIN
    EXECUTE format('SELECT $1::%s::bitmap::text', type) INTO result USING input;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || coalesce(nullif(detail, ''), SQLERRM);
END $$;

-- Each of these is {3,7,9}, so none is listed.
SELECT to_json(input), outcome(input)
FROM unnest(ARRAY[
    '7,3,9', '7;3;9', '7 3 9', E'7\t3\t9', '7, 3 ,9,', '7;3;9;;;', '007,03,+9', '"7"," 3 ","9"',
    E'7\n3\n9', E'7\r\n3\r\n\r\n9\r\n', E'7\r3\r9\r', E'\n\n 7 \n\t3\t\n9', E'7 3 9\r\n',
    E'\uFEFF7\r\n3\r\n9', E'\uFEFF"7"\r\n""\r\n"3"\r\n"9"\r\n', E'\uFEFF{7,3,9}\r\n', E'7\n\uFEFF3\n9',
    E'7,,\r\n,,\r\n3,,\r\n9,,\r\n', E'7;\n3;\n9;', E',7\n,3\n,9\n', E'"7",""\n"3",""\n"9",""\n',
    E'7,3,\n9', E'7,3,\n9,\n', E'7\n,3\n,9', E'7.0\n3.00\n9.0\n', E'7\u00A0\n\u200B3\n9',
    '[7,3,9]', '[7,3,9,null]', '[0:2]={7,3,9}', '[3] = {7,3,9}',
    E'\uFEFF' || '{7,3,9}'::bitmap::bytea::text || E'\r\n']) input
WHERE outcome(input) <> '{3,7,9}';

SELECT to_json(input), outcome(input)
FROM unnest(ARRAY[
    '0', '{007}', '007,', '[5]', '[]', '["1","10"]', '1,234',
    '007', E'00\n', '0003010002000300', '3a30000000000000', '[1,10]', ' [ 1, 10 ] ', '[1,10)', '(1,10]',
    E'1,2\n3,4', E'1\t2\n3\t4', E'1,2,\n3,4,\n', E'1,\n,2', '1,2;3', '1 2,3', '1,,2', ',1',
    E'999\n1,000\n1,001', E'1 234\n5 678', E'999\n"1,000"', E'999\n1.000', E'1''234', E'1\u00A0234',
    E'7\n1.2E+15', E'1,2E+15\n7', E'7\n3.5', '7.0', E'1,000.0\n',
    E'user_id\r\n7\r\n3', E'\uFEFF"id","name"\n7,"a"', E'7\r\n3\r\n#N/A', '1-5', '1,"2', '"1"2', '1,null', E',\n',
    E'7\n9223372036854775808', '{1,9223372036854775808}', '{1,x}', '{1 2}', '{1,}', '{1,2', '{"1"2}', '{1} 2',
    '{{1}}', '[0:2]={1}', '\x3a3z']) input;
SELECT outcome('[1,10]'::int8range::text, 'int8range'), outcome('[1,10]', 'jsonb');
SELECT count(*) FROM generate_series(1, 100) id WHERE id <@ '[1,10]'::text::bitmap;

-- A million lines load, and an error in the last quotes only that.
CREATE TABLE saved AS
SELECT string_agg(format('"%s",,', hashint4(g)), E'\r\n') AS lines, string_agg(hashint4(g)::text, ',') AS list,
       bitmap_agg(hashint4(g)) AS ids
FROM generate_series(1, 1000000) g;
SELECT (E'\uFEFF' || lines)::bitmap = ids, outcome(lines || E'\r\ntotal') FROM saved;
SELECT length(outcome(input)) < 200
FROM saved, unnest(ARRAY['{' || list, '{' || translate(list, ',', ' ') || '}', '{1}' || list, list || E'\n1',
                         '"' || list || '"', '\x' || list]) input;
SELECT ('\x00' || repeat('z', 1000))::bloomfilter;
SELECT repeat('0', 1000)::countingbloom;

-- 32-bit Roaring does not say whether {-1,5} is {5,4294967295}.
SELECT bitmap_to_roaring32('{-1,5}', signed => true) AS bytes \gset
SELECT outcome(:'bytes');
SELECT :'bytes'::bytea::bitmap;
SELECT bitmap_from_roaring32(:'bytes', signed => true), bitmap_from_roaring32(:'bytes', signed => false),
       bitmap_to_roaring32('{2147483647}')::bitmap, outcome(bitmap_to_roaring32('{2147483648}')::text);

SELECT input, outcome(input, 'jsonb')
FROM unnest(ARRAY[
    '[]', '[null]', '[7, "3", null, 9.000, 7e0, " 7.0 "]', '[-9223372036854775808, "9223372036854775807"]',
    '[1, 7.5]', '[1.234]', '["1.000"]', '[1, "x"]', '[""]', '[9223372036854775808]', '[1e100]', '[true]', '[1, [2]]',
    '[{}]', '{"ids": [1]}', '7', '"7"', 'null']) input;
SELECT '{}'::bitmap::jsonb, '{9223372036854775807,-1,5}'::bitmap::jsonb;
SELECT part::jsonb = to_jsonb(part::bigint[]), part::jsonb::bitmap = part FROM saved, bitmap_page(ids, 100000) part;
SELECT bitmap_range(0, 10000001)::jsonb;

SELECT input, outcome(input, 'int4range'), outcome(input, 'int8range')
FROM unnest(ARRAY['[1,3]', '(-3,0)', 'empty', '[-2147483648,-2147483647]', '[1,)', '(,1)']) input;
SELECT '[-9223372036854775808,-9223372036854775807]'::int8range::bitmap,
       outcome('[0,9223372036854775807)', 'int8range');

DROP TABLE saved;
DROP FUNCTION outcome;
