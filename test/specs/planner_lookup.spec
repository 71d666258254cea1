# A look-up or a set scan that waits for a row checks the new version against all its conditions.

setup
{
    CREATE TABLE t AS SELECT 1 AS tenant, g AS id, 0 AS visits FROM generate_series(1, 5000) g;
    CREATE INDEX ON t (tenant, id);
    CREATE TABLE sets AS SELECT '[1,2,3,4,9000]'::bitmap AS b,
                                bloom_add_all(NULL, ARRAY[1, 2, 3, 4, 9000]) AS f;
    CREATE TABLE names AS SELECT to_hex(g) AS name, 0 AS visits FROM generate_series(1, 100) g;
    CREATE INDEX ON names (hashtext(name));
    CREATE FUNCTION failing() RETURNS bitmap STABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'needed'; END $$;
    ANALYZE t, sets, names;
}
teardown { DROP TABLE t, sets, names; DROP FUNCTION failing; }

# Row 1 leaves the set, 2 moves within it, 3 leaves the tenant, and 4 only changes.
session writer
step change
{
    BEGIN;
    UPDATE t SET id = CASE id WHEN 1 THEN 8000 WHEN 2 THEN 9000 ELSE id END,
                 tenant = CASE id WHEN 3 THEN 2 ELSE 1 END, visits = 10
    WHERE id <= 4;
}
step visit { BEGIN; UPDATE names SET visits = 10 WHERE name = 'b'; }
step commit { COMMIT; }

session reader
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; }
step explain { EXPLAIN (COSTS OFF) SELECT * FROM t WHERE tenant = 1 AND id <@ '[1]'::bitmap FOR UPDATE; }
step lock { SELECT * FROM t WHERE tenant = 1 AND id <@ (SELECT b FROM sets) FOR UPDATE; }
step update { UPDATE t SET visits = visits + 1 FROM sets WHERE tenant = 1 AND id <@ b RETURNING t.*; }
step delete { DELETE FROM t WHERE tenant = 1 AND '[1,2,3,4,9000]'::bitmap @> id RETURNING *; }
# This hash is negative, and its datum is not sign-extended.
step update_by_hash { UPDATE names SET visits = visits + 1 WHERE hashtext(name) <@ ARRAY[hashtext('b')]::bitmap RETURNING *; }
# The recheck does not work out a set that no row needs.
step update_guarded
{
    UPDATE names SET visits = CASE WHEN visits < 0 THEN popcount(failing()) ELSE coalesce(visits + 1, popcount(failing())) END
    WHERE name = 'b' RETURNING *;
}

session scanner
setup { SET enable_indexscan = off; SET enable_bitmapscan = off; SET jit = off; }
step explain_scan { EXPLAIN (COSTS OFF) UPDATE t SET visits = visits + 1 FROM sets WHERE tenant = 1 AND id <@ f; }
step update_by_scan { UPDATE t SET visits = visits + 1 FROM sets WHERE tenant = 1 AND id <@ f RETURNING t.*; }
step lock_by_scan { SELECT * FROM t WHERE tenant = 1 AND id <@ (SELECT b FROM sets) FOR UPDATE; }
step lock_by_computed
{
    SELECT * FROM t WHERE tenant <@ ((SELECT b FROM sets) - 2) AND id <@ ((SELECT b FROM sets) | 5) FOR UPDATE;
}

# Each finds that an id is absent, and adds the other's: one must fail.
session first
step first_reads { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE tenant = 1 AND id <@ '[7000]'::bitmap; }
step first_writes { INSERT INTO t VALUES (1, -7000, 0); }
step first_commits { COMMIT; }

session second
step second_reads { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE tenant = 1 AND id <@ '[-7000]'::bitmap; }
step second_writes { INSERT INTO t VALUES (1, 7000, 0); }
step second_commits { COMMIT; }

permutation explain change lock commit
permutation change update commit
permutation change delete commit
permutation visit update_by_hash commit
permutation visit update_guarded commit
permutation explain_scan change update_by_scan commit
permutation change lock_by_scan commit
permutation change lock_by_computed commit
permutation first_reads second_reads first_writes second_writes first_commits second_commits
