# Counts under each isolation level, and writers that share the index.

setup
{
    CREATE TABLE t (id int, a int, note int) WITH (autovacuum_enabled = off, fillfactor = 80);
    INSERT INTO t SELECT g, g % 4 FROM generate_series(1, 4000) g;
    CREATE INDEX t_index ON t USING bitmap (a) WITH (pending_list_limit = 8);
}
setup { VACUUM ANALYZE t; }
teardown { DROP TABLE t; }

session one
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; }
step explain { EXPLAIN (COSTS off) SELECT count(*) FROM t WHERE a = 1; }
step committed1 { BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable1 { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable1 { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step count1 { SELECT count(*) FROM t WHERE a = 1; }
step groups1 { SELECT a, count(*) FROM t GROUP BY a ORDER BY a; }
step fetch1 { SET LOCAL enable_bitmapscan = on; SELECT count(id) FROM t WHERE a = 9; }
step insert1 { INSERT INTO t SELECT 0, 2 FROM generate_series(1, 2000); }
step insert1_other { INSERT INTO t SELECT 0, 1 FROM generate_series(1, 2000); }
step delete1 { DELETE FROM t WHERE ctid = '(0,2)'; }
step commit1 { COMMIT; }

session two
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; }
step begin2 { BEGIN; }
step serializable2 { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step count2 { SELECT count(*) FROM t WHERE a = 2; }
step insert2 { INSERT INTO t SELECT 0, 1 FROM generate_series(1, 2000); }
step insert2_other { INSERT INTO t SELECT 0, 2 FROM generate_series(1, 2000); }
step insert2_nine { INSERT INTO t VALUES (0, 9); }
step delete2 { DELETE FROM t WHERE ctid = '(5,1)' OR ctid = '(5,2)' OR ctid = '(5,3)' OR ctid = '(5,4)'; }
step change2 {
    UPDATE t SET note = 1 WHERE id % 20 = 1;
    UPDATE t SET a = 0 WHERE id % 40 = 1;
    DELETE FROM t WHERE id % 40 = 5;
}
step vacuum2 { VACUUM (TRUNCATE off) t; }
step build2 { CREATE INDEX CONCURRENTLY t_new ON t USING bitmap (id, a); }
step check2 {
    SELECT indexrelid::regclass, sum(entries) AS rows
    FROM pg_index, bitmap_index_check(indexrelid)
    WHERE indrelid = 't'::regclass AND part IN ('(all rows)', '(pending)') GROUP BY 1 ORDER BY 1;
}
step commit2 { COMMIT; }

# An old snapshot keeps its 1000 rows through HOT updates, moves, deletes, inserts and VACUUM.
permutation explain repeatable1 count1 change2 insert2 vacuum2 count1 groups1 commit1 groups1

# Each statement sees what is committed: 1000, 1000, then 1000 - 100 - 100 + 2000.
permutation committed1 count1 begin2 change2 insert2 count1 commit2 count1 commit1

# Open transactions add to the same values in opposite orders, merging as they go. None waits.
permutation committed1 begin2 insert1 insert2 insert1_other insert2_other commit1 commit2 check2

# Write skew: by inserts after the reads, by inserts before them, and by deletes of unread rows.
permutation serializable1 serializable2 count1 count2 insert1 insert2 commit1 commit2
permutation serializable1 serializable2 insert1 insert2 count1 count2 commit1 commit2
permutation serializable1 serializable2 count1 count2 delete1 delete2 commit1 commit2

# Write skew through a bitmap scan that found nothing.
permutation serializable1 serializable2 fetch1 count2 insert1 insert2_nine commit1 commit2

# A concurrent build waits for a writer, and takes in its rows.
permutation committed1 insert1 build2 insert1_other commit1 check2
