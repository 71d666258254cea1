# Stops a reader in the middle of the index while VACUUM and inserts change it.
#
# The column's operator class waits for an advisory lock when it compares the value that the
# session names in gate.value with the bound 1000000. By then the reader has copied that value's
# leaf or pending page, and has not yet looked at the visibility map.

setup
{
    CREATE FUNCTION gate_cmp(a int, b int) RETURNS int LANGUAGE plpgsql AS $$
    BEGIN
        IF b = 1000000 AND a::text = current_setting('gate.value', true) THEN
            PERFORM pg_advisory_xact_lock_shared(1);
        END IF;
        RETURN btint4cmp(a, b);
    END $$;
    CREATE OPERATOR CLASS gate_ops FOR TYPE int USING bitmap AS
        OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
        FUNCTION 1 gate_cmp(int, int);
    CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a / 2) STORED) WITH (autovacuum_enabled = off, vacuum_truncate = off);
    INSERT INTO t SELECT 2 * g FROM generate_series(1, 2000) g;
    CREATE INDEX t_index ON t USING bitmap (a gate_ops, b, (b % 3), (b % 5), (b % 7)) WITH (pending_list_limit = 32);
}

teardown
{
    DROP TABLE t;
    DROP OPERATOR FAMILY gate_ops USING bitmap;
    DROP FUNCTION gate_cmp;
}

session reader
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; SET gate.value = 100; }
step gate_in_pending { SET gate.value = 5500; }
step gate_near_end { SET gate.value = 4000; }
step explain { EXPLAIN (COSTS off) SELECT count(*) FROM t WHERE a < 1000000; }
step count { SELECT count(*) FROM t WHERE a < 1000000; }
step count_groups {
    SELECT count(*) AS groups, sum(n) AS rows
    FROM (SELECT count(*) AS n FROM t WHERE a < 1000000 GROUP BY a) s;
}
step sum_packed { SELECT b % 3 AS r, count(*), sum(b) FROM t WHERE a < 1000000 AND b > 10 GROUP BY 1 ORDER BY 1; }
step use_bitmap_scan { SET enable_bitmapscan = on; }
step fetch { SELECT count(a), sum(a) FROM t WHERE a < 1000000; }

session writer
step close_gate { DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step open_gate { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step delete_half { DELETE FROM t WHERE a % 4 = 0; }
step delete_most { DELETE FROM t WHERE a BETWEEN 201 AND 3800; }
step add_pending { INSERT INTO t SELECT g FROM generate_series(5001, 5500) g; }
step add_between { INSERT INTO t SELECT 2 * g + 1 FROM generate_series(1, 4000) g; }
step vacuum { VACUUM (INDEX_CLEANUP on) t; }
step visible { SELECT relallvisible = relpages AS all_visible FROM pg_class WHERE oid = 't'::regclass; }
step check { SELECT count(*) > 0 AS sound FROM bitmap_index_check('t_index'); }

# The reader holds dead rows whose pages become all-visible. 1000 rows are left.
permutation explain delete_half gate_near_end close_gate count vacuum visible open_gate
permutation delete_half gate_near_end close_gate count_groups vacuum visible open_gate

# The same with dead rows from the pending list. 1000 + 375 are left.
permutation add_pending delete_half gate_in_pending close_gate count vacuum visible open_gate

# The dead rows' ids are given to new rows.
permutation delete_half gate_near_end close_gate count vacuum add_between vacuum open_gate check

# Leaves split behind and ahead of the reader, and so does its own. It sees 2000 rows.
permutation close_gate count add_between vacuum open_gate check
permutation use_bitmap_scan close_gate fetch add_between vacuum open_gate

# The leaves ahead are freed, and their pages reused. 200 rows are left.
permutation delete_most close_gate count vacuum add_between open_gate check

# The pending list is merged and its pages reused while the reader is in it. It sees 2500 rows.
permutation add_pending gate_in_pending close_gate count_groups add_between vacuum open_gate

# Packed values and numbers are read after their pieces were swept, cut, and given new rows.
permutation delete_half sum_packed gate_near_end close_gate sum_packed vacuum add_between vacuum open_gate check
permutation add_pending sum_packed gate_in_pending close_gate sum_packed add_between vacuum open_gate
