-- An aggregate reads its rows after they have gone by, whatever has become of their table by then.
CREATE FUNCTION nth(n int) RETURNS bitmap LANGUAGE sql
RETURN (SELECT bitmap_agg(g * 7 + n % 2) FROM generate_series(1, 20000) g);

-- The first call returns a stored value before anything is written. Later ones run the command.
CREATE FUNCTION stored_then(n int, command text) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    IF n = 1 THEN RETURN (SELECT b FROM scratch); END IF;
    IF n = 3 THEN EXECUTE command; END IF;
    RETURN nth(n);
END $$;
CREATE FUNCTION after(command text, call text) RETURNS bitmap LANGUAGE plpgsql AS $$
DECLARE
    result bitmap;
BEGIN
    CREATE TABLE scratch AS SELECT 1 AS n, nth(1) AS b;
    EXECUTE format('SELECT %s FROM generate_series(1, 3) n', call) INTO result USING command;
    DROP TABLE IF EXISTS scratch;
    RETURN result;
END $$;
SET client_min_messages = warning;
SELECT command, after(command, 'bitmap_at_least(stored_then(n, $1), 2)') = nth(1) AS at_least,
       after(command, $$bitmap_eval('t' || n, stored_then(n, $1), 't1 & t3 & !t2')$$) = nth(1) AS eval
FROM unnest(ARRAY['TRUNCATE scratch', 'DROP TABLE scratch', 'ALTER TABLE scratch ALTER n TYPE bigint',
                  'DELETE FROM scratch']) command;
CREATE TABLE scratch (n int, b bitmap);

-- Each call replaces what the last one returned.
CREATE FUNCTION refilled(n int) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE scratch;
    INSERT INTO scratch VALUES (n, nth(n));
    RETURN (SELECT b FROM scratch);
END $$;
SELECT popcount(bitmap_at_least(refilled(n), 2)) FROM generate_series(1, 3) n;
SELECT bitmap_eval_count('t' || n % 2, refilled(n), 't0 | t1') FROM generate_series(1, 4) n;

-- A table that the query itself scans cannot go, so its pointers are kept.
SELECT bitmap_at_least(b | stored_then(g, 'TRUNCATE scratch'), 2) FROM scratch, generate_series(1, 3) g;

-- A cursor outlives the rollback of a row that it has counted, in a table that it scans.
CREATE FUNCTION added(id int) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    IF id > 1 THEN RETURN nth(id); END IF;
    INSERT INTO scratch VALUES (-1, nth(1));
    RETURN (SELECT b FROM scratch WHERE n = -1);
END $$;
BEGIN;
DECLARE running CURSOR FOR
SELECT popcount(bitmap_at_least(added(g), 2) OVER (ROWS UNBOUNDED PRECEDING))
FROM generate_series(1, 3) g WHERE EXISTS (TABLE scratch);
SAVEPOINT before_first;
FETCH running;
ROLLBACK TO before_first;
-- Reading the TOAST table marks the chunks as rolled back.
SELECT reltoastrelid::regclass AS toast_table FROM pg_class WHERE oid = 'scratch'::regclass \gset
SELECT count(*) > 0 AS has_chunks FROM :toast_table;
FETCH ALL running;
COMMIT;

-- A set-returning function reads its argument while the rows that it has given are being used.
CREATE TABLE maps AS SELECT bsi_agg(g, g::bigint * g) AS v FROM generate_series(1, 100000) g;
CREATE FUNCTION stored_map() RETURNS bsi LANGUAGE plpgsql AS $$ BEGIN RETURN (TABLE maps); END $$;
CREATE FUNCTION truncating(id bigint) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF id = 2 THEN TRUNCATE maps; END IF;
    RETURN 1;
END $$;
SELECT sum(truncating((e).id)), bool_and((e).value = (e).id * (e).id) FROM (SELECT bsi_each(stored_map()) AS e) s;
INSERT INTO maps SELECT bsi_agg(g, 1) FROM generate_series(1, 10) g;
ALTER TABLE maps ADD ids bitmap;
UPDATE maps SET ids = (SELECT bitmap_agg(2 * g) FROM generate_series(1, 2000000) g);
CREATE FUNCTION stored_ids() RETURNS bitmap LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT ids FROM maps); END $$;
SELECT count(*), sum(CASE WHEN id = 2 THEN truncating(id) END) FROM (SELECT unnest(stored_ids()) AS id) s;
