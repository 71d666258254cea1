# A connection remembers which rows of a changed page are visible. No snapshot may be misled by that.

setup
{
    CREATE TABLE t (id int, a int, note int) WITH (autovacuum_enabled = off, fillfactor = 80);
    INSERT INTO t SELECT g, g % 4 FROM generate_series(1, 4000) g;
    CREATE INDEX ON t USING bitmap (a);

    CREATE FUNCTION counted() RETURNS bigint STABLE SET enable_seqscan = off SET enable_bitmapscan = off
    LANGUAGE sql AS 'SELECT count(*) FROM t WHERE a = 1';
    CREATE FUNCTION pages_checked() RETURNS boolean SET enable_seqscan = off SET enable_bitmapscan = off
    LANGUAGE plpgsql AS $$
    DECLARE
        plan jsonb;
    BEGIN
        EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT count(*) FROM t WHERE a = 1' INTO plan;
        RETURN (plan #> ARRAY['0', 'Plan', 'Plans', '0', 'Heap Blocks'])::int > 0;
    END $$;
}
teardown { DROP TABLE t; DROP FUNCTION counted, pages_checked; }

session one
step count { SELECT counted(), (SELECT count(*) FROM t WHERE a = 1 AND id > 0) AS plain; }
step checked { SELECT pages_checked(); }
step begin { BEGIN; }
step declare { DECLARE old CURSOR FOR SELECT counted(); }
step fetch { FETCH old; }
step own_delete { SAVEPOINT s; DELETE FROM t WHERE id % 40 = 9; }
step own_undo { ROLLBACK TO s; }
step commit { COMMIT; }

session two
step begin2 { BEGIN; }
step delete2 { DELETE FROM t WHERE id % 40 = 5; }
step update2 { UPDATE t SET note = 1 WHERE id % 20 = 1; UPDATE t SET a = 0 WHERE id % 40 = 1; }
step lock2 { SELECT count(*) FROM (SELECT FROM t FOR SHARE) s; }
step commit2 { COMMIT; }
step rollback2 { ROLLBACK; }
step vacuum2 { VACUUM (TRUNCATE off) t; }
step refill2 { INSERT INTO t SELECT g, g % 2 FROM generate_series(1, 4000) g; }
step truncate2 { TRUNCATE t; }
step unlogged2 { ALTER TABLE t SET UNLOGGED; }

# Later counts check no rows, until a page changes. Locks hide none.
permutation checked count checked delete2 checked count checked update2 count begin2 lock2 count checked commit2

# A commit changes no page, so a page with an open writer is not remembered.
permutation begin2 delete2 count count commit2 count
permutation begin2 update2 count count rollback2 count

# A cursor's snapshot is older than what its connection has learnt since.
permutation begin declare delete2 count count fetch commit

# The transaction's own changes.
permutation count begin own_delete count count own_undo count commit count

# The same blocks and row ids, with other rows.
permutation delete2 count vacuum2 refill2 count truncate2 refill2 count

# An unlogged table's LSNs say nothing.
permutation count unlogged2 count checked delete2 count
