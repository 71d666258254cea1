-- Work of every kind for harden_memory.pl and harden_load.pl, on :n rows. A job always gives the
-- same answer.
CREATE TABLE ids AS
    SELECT g AS id, (g * 7919::bigint) % (:n * 40) AS spread, g % 7 AS kind, g % 100 AS city
    FROM generate_series(1, :n) g;
CREATE INDEX ON ids (id);
CREATE INDEX ON ids USING bitmap (kind, city);
CREATE TABLE sets AS
    SELECT 't' || k AS tag, bitmap_agg(spread * k) AS b, bloom_agg(spread * k, :n * 4) AS f
    FROM ids, generate_series(1, 4) k GROUP BY k;
CREATE TABLE halves AS SELECT bloom_agg(id, :n / 5) AS f FROM ids GROUP BY id % 10;
CREATE TABLE amounts AS SELECT bsi_agg(spread, id) AS v FROM ids;
VACUUM ANALYZE;

CREATE FUNCTION edit() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    b bitmap := (SELECT s.b FROM sets s WHERE tag = 't1');
    f bloomfilter := (SELECT s.f FROM sets s WHERE tag = 't1');
    c countingbloom := counting_bloom_empty(popcount(b));
BEGIN
    FOR i IN 1..20 LOOP
        b := (b | (i * 65537)) - bitmap_min(b);
        f := bloom_add(f, -i);
        c := bloom_remove(bloom_add(c, i), i / 2 * 2);
    END LOOP;
    RETURN concat_ws('/', bitmap_hash(b), popcount(f), popcount(c));
END $$;

-- Variables that outlive a failed edit must hold what they held, with or without the new key.
CREATE FUNCTION edit_and_recover() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    b bitmap := '{}';
    f bloomfilter := bloom_empty(100);
    step CONSTANT int := (SELECT max(id) / 20 FROM ids);
    done int := 0;
BEGIN
    BEGIN
        WHILE done < 20 * step LOOP
            b := b | ARRAY(SELECT g * 999::bigint FROM generate_series(done + 1, done + step) g)::bitmap;
            f := bloom_add_all(f, ARRAY(SELECT generate_series(done + 1, done + step)));
            f := bloom_add(f, -done);
            done := done + step;
        END LOOP;
    EXCEPTION WHEN out_of_memory OR query_canceled THEN
        ASSERT bitmap_rank(b, done * 999::bigint) = done;
        FOR i IN 1..done BY 37 LOOP
            ASSERT f @> i;
        END LOOP;
        RAISE;
    END;
    RETURN concat_ws('/', popcount(b), f @> 1, f @> done);
END $$;

-- The rows are set aside in a temporary file, and read again.
CREATE FUNCTION merge_twice() RETURNS bigint SET work_mem = '64kB'
RETURN (SELECT popcount(bit_or(f | NULL)) FROM halves, generate_series(1, 3));

CREATE FUNCTION build_index() RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    answer bigint;
BEGIN
    CREATE TEMP TABLE copied AS SELECT spread, kind FROM ids;
    CREATE INDEX ON copied USING bitmap (spread, kind);
    INSERT INTO copied SELECT -g, 3 FROM generate_series(1, 500) g;
    SELECT count(*) INTO answer FROM copied WHERE kind = 3 AND spread < 50000;
    DROP TABLE copied;
    RETURN answer;
END $$;

CREATE TABLE jobs (number serial, name text, query text, answer text);
INSERT INTO jobs (name, query) VALUES
    ('cached operands', 'SELECT sum(bitmap_hash((x.b # y.b) | x.b)) FROM sets x, sets y'),
    ('text and bytes', 'SELECT sum(popcount(b::text::bitmap::bytea::bitmap::bigint[]::bitmap) +
                                   popcount(f::text::bloomfilter)) FROM sets'),
    ('bitmap_agg', 'SELECT bitmap_hash(bitmap_agg(spread * 1000)) FROM ids'),
    ('groups', 'SELECT bitmap_hash(bit_xor(b)) FROM (SELECT bitmap_agg(spread) b FROM ids GROUP BY city) g'),
    ('windows', 'SELECT sum(popcount(b)) FROM
                 (SELECT bit_or(b) OVER (ORDER BY tag ROWS 1 PRECEDING) b FROM sets) w'),
    ('tags', $$SELECT bitmap_hash(bitmap_eval(tag, b, '(t1 | t2) & !t3') # bitmap_at_least(b, 2))
               FROM sets$$),
    ('samples', $$SELECT sum(bitmap_hash(bitmap_sample(b, popcount(b) / 2, 1) #
                                         (bitmap_split(b, '{1,2}', 1))[1])) FROM sets$$),
    ('bsi', 'SELECT bsi_sum(bsi_add(v, (SELECT bsi_agg(id, spread) FROM ids)), bsi_top(v, 99)) FROM amounts'),
    ('bloom_agg', 'SELECT popcount(bloom_agg(spread)) + popcount(bloom_agg(id, 100)) +
                          popcount(counting_bloom_agg(id, 1e5)) FROM ids'),
    ('filters', 'SELECT count(*) FROM ids WHERE spread * 3 <@ (SELECT bit_or(f) FROM sets)'),
    ('second merges', 'SELECT merge_twice()'),
    ('PL/pgSQL edits', 'SELECT edit()'),
    ('caught errors', 'SELECT edit_and_recover()'),
    ('look-ups', $$SELECT sum(spread) FROM ids WHERE id <@ (SELECT bit_or(b) FROM sets)$$),
    ('index scans', 'SELECT (SELECT count(*) FROM ids WHERE kind <> 2 AND city < 50) +
                            (SELECT sum(id) FROM ids WHERE kind = 2 AND city = 5)'),
    ('index build', 'SELECT build_index()');

CREATE FUNCTION answer_to(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text;
BEGIN
    EXECUTE query INTO STRICT answer;
    RETURN answer;
END $$;

UPDATE jobs SET answer = answer_to(query);
