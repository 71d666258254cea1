-- A filter table is an ordinary table: privileges, row security, what users add to it, and damage.
\pset format unaligned
\pset tuples_only on
SELECT bloom_table_create('f', 'int', 1000, 1e-6, counting => true);
SELECT cardinality(bloom_table_add_all('f', ARRAY(SELECT generate_series(1, 1000))));

-- Makes a change, tries each call, and undoes it all. The add makes the table grow.
CREATE FUNCTION after(change text, OUT contains text, OUT info text, OUT add text, OUT remove text)
LANGUAGE plpgsql AS $$
DECLARE
    t regclass := 'f';
    results text[];
    call text;
    result text;
BEGIN
    EXECUTE change;
    FOREACH call IN ARRAY ARRAY[
        'SELECT bool_and(bloom_table_contains($1, n)) FROM generate_series(1, 1000) n',
        'SELECT estimated_keys BETWEEN 950 AND 1050 FROM bloom_table_info($1)',
        'SELECT cardinality(bloom_table_add_all($1, keys)) = 11000 AND bloom_table_add_all($1, keys) = ''{}''
         FROM (SELECT ARRAY(SELECT generate_series(1, 12000))) k (keys)',
        'SELECT cardinality(bloom_table_remove_all($1, ARRAY(SELECT generate_series(1, 1000)))) = 1000']
    LOOP
        BEGIN
            EXECUTE call INTO result USING t;
        EXCEPTION WHEN OTHERS THEN
            result := SQLSTATE;
        END;
        results := results || result;
    END LOOP;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    SELECT results[1], results[2], results[3], results[4] INTO contains, info, add, remove;
END $$;

CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE FUNCTION undo() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE SQLSTATE 'FIRED'; END$$;
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM bloom_table_contains(TG_RELID, -n) FROM generate_series(1, 20) n; RETURN NULL; END';
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM bloom_table_add_all(TG_RELID, ARRAY(SELECT generate_series(1, 1000))); RETURN NULL; END';
SET client_min_messages = error;

-- Privileges and row security.
CREATE ROLE regress_filter_user;
SELECT change, a.* FROM unnest(ARRAY[
    '',
    'GRANT SELECT ON f TO PUBLIC',
    'GRANT INSERT, UPDATE ON f TO PUBLIC',
    'GRANT SELECT, UPDATE ON f TO PUBLIC',
    'GRANT SELECT, INSERT, UPDATE ON f TO PUBLIC',
    'GRANT SELECT (shard) ON f TO PUBLIC',
    'GRANT SELECT (data) ON f TO PUBLIC',
    'GRANT SELECT, INSERT, UPDATE (shard) ON f TO PUBLIC',
    'GRANT SELECT, INSERT (data), UPDATE ON f TO PUBLIC',
    'GRANT SELECT (shard, data), INSERT (shard, data), UPDATE (data) ON f TO PUBLIC'
]) change, after(change || '; SET LOCAL ROLE regress_filter_user') a;
SELECT change, a.* FROM unnest(ARRAY[
    '',
    'CREATE POLICY p ON f USING (true)',
    'CREATE POLICY p ON f USING (true); SET LOCAL row_security = off',
    'CREATE POLICY p ON f USING (shard <> 7)',
    'CREATE POLICY p ON f FOR SELECT USING (true)',
    'CREATE POLICY p ON f USING (true) WITH CHECK (shard < 128)',
    'ALTER TABLE f OWNER TO regress_filter_user',
    'ALTER TABLE f OWNER TO regress_filter_user, FORCE ROW LEVEL SECURITY'
]) change, after('GRANT ALL ON f TO PUBLIC; ALTER TABLE f ENABLE ROW LEVEL SECURITY;' || change ||
                 '; SET LOCAL ROLE regress_filter_user') a;
DROP ROLE regress_filter_user;

-- These do no harm.
SELECT change, a.* FROM unnest(ARRAY[
    'ALTER TABLE f RENAME TO g; CREATE SCHEMA s; ALTER TABLE g SET SCHEMA s',
    'ALTER TABLE f RENAME shard TO "a b"; ALTER TABLE f RENAME data TO "c;"; ALTER TABLE f ADD note text DEFAULT 1',
    'ALTER TABLE f ADD size int GENERATED ALWAYS AS (length(data)) STORED',
    'ALTER TABLE f ADD gone int; ALTER TABLE f DROP gone',
    'ALTER TABLE f SET UNLOGGED, SET (fillfactor = 100)',
    'ALTER TABLE f REPLICA IDENTITY FULL; CREATE PUBLICATION p FOR TABLE f',
    'CLUSTER f USING f_pkey',
    'CREATE TABLE child () INHERITS (f); INSERT INTO child TABLE f; CREATE INDEX ON f (md5(data))',
    'CREATE TRIGGER t BEFORE INSERT OR UPDATE ON f FOR EACH ROW EXECUTE FUNCTION pass()',
    'CREATE TRIGGER t AFTER INSERT OR UPDATE ON f EXECUTE FUNCTION watch()'
]) change, after(change) a;

-- These stop a write, with an error.
SELECT change, a.* FROM unnest(ARRAY[
    'CREATE TRIGGER t AFTER UPDATE ON f EXECUTE FUNCTION fail()',
    'CREATE TRIGGER t AFTER INSERT ON f FOR EACH ROW EXECUTE FUNCTION fail()',
    'CREATE TRIGGER t BEFORE INSERT ON f FOR EACH ROW EXECUTE FUNCTION skip()',
    'CREATE TRIGGER t BEFORE UPDATE ON f FOR EACH ROW EXECUTE FUNCTION skip()',
    'CREATE TRIGGER t BEFORE UPDATE ON f FOR EACH ROW EXECUTE FUNCTION undo()',
    'CREATE TRIGGER t AFTER INSERT ON f EXECUTE FUNCTION meddle()',
    'CREATE RULE r AS ON UPDATE TO f DO INSTEAD NOTHING',
    'ALTER TABLE f ADD CHECK (shard < 128)',
    'ALTER TABLE f REPLICA IDENTITY NOTHING; CREATE PUBLICATION p FOR TABLE f'
]) change, after(change) a;

-- Damage.
SELECT change, a.* FROM unnest(ARRAY[
    'TRUNCATE f',
    'DELETE FROM f WHERE shard = -1',
    'DELETE FROM f WHERE shard = 7',
    'INSERT INTO f SELECT shard + 128, data FROM f WHERE shard >= 0',
    'UPDATE f SET shard = 999 WHERE shard = 7',
    'UPDATE f SET data = (SELECT data FROM f WHERE shard = 8) WHERE shard = 7',
    $$SELECT bloom_table_create('g', 'int', 1000, 1e-6, counting => true);
      UPDATE f SET data = g.data FROM g WHERE f.shard = 7 AND g.shard = 7$$,
    'UPDATE f SET data = set_bit(data, 999, 1 - get_bit(data, 999)) WHERE shard = 7',
    'UPDATE f SET data = set_byte(data, 4, 1) WHERE shard = -1',
    'UPDATE f SET data = set_byte(data, 2, 2) WHERE shard = -1',
    'UPDATE f SET data = substr(data, 1, 72) WHERE shard = 7',
    $$UPDATE f SET data = ''$$,
    $$UPDATE f SET data = repeat('x', 360000)::bytea WHERE shard = 7$$,
    'ALTER TABLE f ALTER data DROP NOT NULL; UPDATE f SET data = NULL WHERE shard = 7',
    'ALTER TABLE f ALTER shard TYPE int',
    'ALTER TABLE f ALTER data TYPE text',
    'ALTER TABLE f DROP data; ALTER TABLE f ADD data bytea',
    'ALTER TABLE f DROP CONSTRAINT f_pkey',
    'ALTER TABLE f DROP CONSTRAINT f_pkey, ADD PRIMARY KEY (shard) DEFERRABLE',
    'DROP TABLE f'
]) change, after(change) a;

-- An index that a user adds stays right.
CREATE INDEX ON f (md5(data));
SELECT bloom_table_add('f', 0);
SET enable_seqscan = off;
SELECT bool_and((SELECT count(*) FROM f WHERE md5(data) = md5(o.data)) = 1) FROM f o;

CREATE VIEW v AS TABLE f;
CREATE TABLE other (id bigint PRIMARY KEY, picture bytea);
SELECT bloom_table_contains('v', 1);
SELECT bloom_table_add('f_pkey', 1);
SELECT bloom_table_add('pg_class', 1);
SELECT bloom_table_add('other', 1);
DELETE FROM f WHERE shard = 7;
SELECT bloom_table_info('f');
