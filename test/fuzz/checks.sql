-- What must hold of any value that a parser accepts. Each check takes the value and the input.

-- A chunk of each kind, and members in other buckets.
CREATE FUNCTION mixed() RETURNS bitmap IMMUTABLE LANGUAGE sql RETURN
    '{-4294967297,-1,0,2,3,900,4294967296}'::bitmap | bitmap_range(65000, 70000) |
    (SELECT bitmap_agg(131072 + 3 * g) FROM generate_series(0, 4200) g);

CREATE FUNCTION members(b bitmap) RETURNS bigint[] LANGUAGE sql RETURN ARRAY(SELECT unnest(b));

CREATE FUNCTION check_pair(a bitmap, b bitmap) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    common bitmap := a & b;
    either bitmap := a | b;
BEGIN
    ASSERT popcount(common) + popcount(either) = popcount(a) + popcount(b);
    ASSERT popcount(a & b) = popcount(common) AND (a && b) = (popcount(common) > 0);
    ASSERT (a # b) = (either - common) AND ((a - b) | common) = a AND ((a # b) # b) = a;
    ASSERT either @> a AND common <@ b AND (a <@ b) = (common = a);
    ASSERT sign(bitmap_cmp(a, b)) = -sign(bitmap_cmp(b, a)) AND (a = b) = (bitmap_cmp(a, b) = 0);
    ASSERT (SELECT bit_or(x) = either AND bit_and(x) = common AND bit_xor(x) = (a # b) AND
                   bitmap_at_least(x, 2) = common
            FROM (VALUES (a), (b)) v(x));
END $$;

CREATE FUNCTION check_bitmap(b bitmap, input bytea DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    n bigint := popcount(b);
    half bigint := (n + 1) / 2;
    middle bigint := bitmap_nth(b, half);
    inner_part bitmap := bitmap_clip(b, -9000000000000000000, 9000000000000000000);
BEGIN
    ASSERT b::bytea::bitmap = b AND b::text::bitmap = b;
    ASSERT bitmap_hash(b) = bitmap_hash((b # mixed()) # mixed()), 'one form for each set';
    PERFORM check_pair(b, mixed()), check_pair(b, bitmap_shift(inner_part, 1));
    ASSERT bitmap_shift(bitmap_shift(inner_part, -65599), 65599) = inner_part;
    ASSERT n > 100000 OR inner_part::int8multirange::bitmap = inner_part;
    IF n = 0 THEN
        RETURN;
    END IF;
    ASSERT bitmap_nth(b, 1) = bitmap_min(b) AND bitmap_nth(b, n) = bitmap_max(b);
    ASSERT b @> middle AND bitmap_rank(b, middle) = half AND NOT (b - middle) @> middle;
    ASSERT ((b - middle) | middle) = b;
    ASSERT bitmap_page(b, n, half - 1) = bitmap_clip(b, middle, NULL);
    ASSERT bitmap_page(b, n, n - half + 1, true) = bitmap_clip(b, NULL, middle);
    ASSERT popcount(bitmap_sample(b, 3, n) & b) = least(n, 3);
    IF bitmap_min(b) >= 0 AND bitmap_max(b) < 4294967296 THEN
        ASSERT bitmap_from_roaring32(bitmap_to_roaring32(b)) = b;
    END IF;
    IF n <= 500 THEN
        ASSERT b::bigint[] = ARRAY(SELECT DISTINCT x FROM unnest(b) x ORDER BY 1);
        ASSERT cardinality(members(b)) = n AND members(b)::bitmap = b;
        ASSERT members(b & mixed()) = ARRAY(SELECT x FROM unnest(b) x WHERE x <@ mixed());
        ASSERT (SELECT bit_xor(p) FROM unnest(bitmap_split(b, '{1,2}', n)) p) = b;
    END IF;
END $$;

-- Text that is also a bigint[] literal must mean the same.
CREATE FUNCTION check_bitmap_text(b bitmap, input text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
BEGIN
    PERFORM check_bitmap(b);
    BEGIN
        ids := input::bigint[];
    EXCEPTION WHEN data_exception THEN
        RETURN;
    END;
    ASSERT b::bigint[] = ARRAY(SELECT DISTINCT x FROM unnest(ids) x WHERE x IS NOT NULL ORDER BY 1);
END $$;

-- A bare list means the numbers that can be seen in it.
CREATE FUNCTION check_bitmap_list(b bitmap, input text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ASSERT input ~ '[[{\\]' OR
           members(b) = ARRAY(SELECT DISTINCT m[1]::numeric::bigint
                              FROM regexp_matches(input, '-?[0-9.]+', 'g') m ORDER BY 1);
END $$;

CREATE FUNCTION check_bitmap_jsonb(b bitmap, input text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ASSERT b::jsonb = to_jsonb(members(b)) AND b::jsonb::bitmap = b;
    ASSERT members(b)::numeric[] = ARRAY(SELECT DISTINCT x::numeric FROM jsonb_array_elements_text(input::jsonb) x
                                         WHERE x IS NOT NULL ORDER BY 1);
END $$;

CREATE FUNCTION check_bsi(v bsi, input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids bitmap := bsi_ids(v);
    middle bigint := bitmap_nth(ids, (popcount(ids) + 1) / 2);
    pivot bigint := bsi_get(v, middle);
    odd bitmap := bitmap_sample(ids, popcount(ids) / 2, 1) | mixed();
BEGIN
    ASSERT v::bytea::bsi::bytea = v::bytea AND v::text::bsi::bytea = v::bytea;
    ASSERT bsi_add(v, '{}')::bytea = v::bytea;
    ASSERT (SELECT bsi_agg(id, value)::bytea = v::bytea AND bitmap_agg(id) = ids AND
                   (coalesce(sum(value), 0), min(value), max(value),
                    coalesce(sum(value) FILTER (WHERE id <@ odd), 0),
                    min(value) FILTER (WHERE id = middle)) IS NOT DISTINCT FROM
                   (coalesce(bsi_sum(v), 0), bsi_min(v), bsi_max(v),
                    coalesce(bsi_sum(v, odd), 0), pivot) AND
                   bitmap_agg(id) FILTER (WHERE value <= pivot) = bsi_between(v, NULL, pivot) AND
                   bitmap_agg(id) FILTER (WHERE value >= pivot AND id <@ odd) =
                       bsi_between(v, pivot, NULL, odd)
            FROM bsi_each(v));
    ASSERT bsi_top(v, 3) =
           ARRAY(SELECT id FROM bsi_each(v) ORDER BY value DESC, id LIMIT 3)::bitmap;
END $$;

-- No false negative, whatever the filter's header says.
CREATE FUNCTION check_keys(f bloomfilter, keys anyarray) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    added bloomfilter := bloom_add(bloom_add_all(f, keys[2:]), keys[1]);
    built bloomfilter := bloom_add_all(bloom_empty(20), keys);
BEGIN
    ASSERT (SELECT bool_and(k <@ added AND (k <@ f) IS NOT NULL) FROM unnest(keys) k);
    ASSERT added::bytea::bloomfilter::bytea = added::bytea;
    ASSERT (SELECT bool_and(k <@ (SELECT added & built) AND k <@ (SELECT built & added))
            FROM unnest(keys) k);
    BEGIN
        ASSERT (SELECT bool_and(k <@ (SELECT (f | built)::bytea::bloomfilter) AND
                                k <@ (SELECT (added | f)::bytea::bloomfilter) AND
                                k <@ (SELECT bit_or(x) FROM (VALUES (built), (f), (added)) v(x)))
                FROM unnest(keys) k);
    EXCEPTION WHEN program_limit_exceeded THEN
        -- The merge would be useless.
    END;
END $$;

CREATE FUNCTION check_keys(f countingbloom, keys anyarray) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    added countingbloom := bloom_remove(bloom_add_all(bloom_add(f, keys[1]), keys), keys[1]);
BEGIN
    ASSERT (SELECT bool_and(k <@ added AND k <@ (SELECT added::bloomfilter)) FROM unnest(keys) k);
    ASSERT added::bytea::countingbloom::bytea = added::bytea;
    PERFORM bloom_remove(f, keys[2])::bytea::countingbloom, check_keys(f::bloomfilter, keys);
END $$;

CREATE FUNCTION check_filter(f anyelement) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids CONSTANT int[] := ARRAY(SELECT generate_series(1, 30));
BEGIN
    ASSERT bloom_fpp(f) BETWEEN 0 AND 1 AND popcount(f) >= 0 AND coalesce(bloom_count(f) >= 0, true);
    ASSERT f::bloomfilter::text::bloomfilter::bytea = f::bloomfilter::bytea;
    CASE coalesce((bloom_info(f)).key_type, 'integer')
    WHEN 'integer' THEN PERFORM check_keys(f, ids);
    WHEN 'text' THEN PERFORM check_keys(f, ids::text[]);
    WHEN 'bytea' THEN PERFORM check_keys(f, ids::text[]::bytea[]);
    WHEN 'numeric' THEN PERFORM check_keys(f, ids::numeric[]);
    ELSE PERFORM (f::bloomfilter & f::bloomfilter)::bytea::bloomfilter;
    END CASE;
END $$;

CREATE FUNCTION check_bloomfilter(f bloomfilter, input bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ASSERT f::bytea::bloomfilter::bytea = f::bytea;
    PERFORM check_filter(f);
END $$;

CREATE FUNCTION check_countingbloom(f countingbloom, input bytea) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    ASSERT f::bytea = input AND f::text::countingbloom::bytea = input;
    PERFORM check_filter(f);
END $$;

-- The ids 0 to 15 are the rows of a truth table of four tags. One tag has two rows.
CREATE FUNCTION tagged() RETURNS TABLE (tag text, b bitmap) IMMUTABLE LANGUAGE sql AS $$
    VALUES ('a', '{1,3,5,7}'::bitmap), ('a', '{9,11,13,15}'), ('b', '{2,3,6,7,10,11,14,15}'),
           ('c', '{4,5,6,7,12,13,14,15}'), ('d', '{8,9,10,11,12,13,14,15}'), ('opted "out"', mixed())
$$;

CREATE FUNCTION check_tags(result bitmap, input text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    expected bitmap;
BEGIN
    ASSERT (SELECT bitmap_eval_count(tag, b, input, true) = popcount(result) AND
                   bitmap_eval(tag, b, input, true ORDER BY tag DESC) = result AND
                   bit_or(b) @> result
            FROM tagged());
    IF input ~ '^[a-d&|!() ]*$' AND input !~ '[a-d]{2}' THEN
        EXECUTE format('SELECT bitmap_agg(id) FROM generate_series(0, 15) id, LATERAL (VALUES
                        (id & 1 > 0, id & 2 > 0, id & 4 > 0, id & 8 > 0)) v(a, b, c, d) WHERE %s',
                       replace(replace(replace(input, '!', ' NOT '), '&', ' AND '), '|', ' OR '))
        INTO expected;
        ASSERT result = expected;
    END IF;
END $$;
