# VACUUM does not wait for a look-up that is paused, and the look-up returns no row that it removed.

setup
{
    CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT g AS id, g AS copy FROM generate_series(1, 20000) g;
    CREATE INDEX ON t (id);
}
setup { VACUUM ANALYZE t; }
setup { DELETE FROM t WHERE id BETWEEN 227 AND 16000 AND id <> 300; }
teardown { DROP TABLE t; }

session reader
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; }
step open { BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM t WHERE id <@ bitmap_range(1, 400); }
step explain { EXPLAIN (COSTS OFF) SELECT id FROM t WHERE id <@ ARRAY[1]::bitmap; }
step open_index_only { BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT id FROM t WHERE id <@ bitmap_range(1, 400); }
step pause { MOVE 100 c; FETCH c; }
step finish { MOVE 123 c; FETCH 5 c; COMMIT; }
step update { UPDATE t SET copy = 0 WHERE id <@ ARRAY[7, 42]::bitmap RETURNING id; }

session locker
step lock { BEGIN; SELECT id FROM t WHERE copy = 7 FOR UPDATE; }
step unlock { COMMIT; }

session cleaner
setup { SET statement_timeout = '60s'; }
step vacuum { VACUUM (TRUNCATE off, INDEX_CLEANUP on) t; }

permutation open pause vacuum finish
permutation explain open_index_only pause vacuum finish
permutation lock update vacuum unlock
