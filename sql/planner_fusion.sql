-- The planner compares expressions, so equal ones must be fused alike.
CREATE TABLE t1 AS SELECT '{1}'::bitmap a, '{1,2}'::bitmap b, '{2,3}'::bitmap c;
CREATE TABLE t2 AS SELECT '{1}'::bitmap a;

-- Each gives the subtotal row. The key becomes an expression, or stops being one, as it is planned.
SELECT a, popcount(b & c) FROM t1 FULL JOIN t2 USING (a)
GROUP BY a, ROLLUP (popcount(b & c)) HAVING popcount(b & c) IS NULL;
SELECT popcount(b & c) FROM t1
GROUP BY CASE WHEN true THEN a END, ROLLUP (popcount(b & c)) HAVING popcount(b & c) IS NULL;
SELECT a, popcount(b & c) FROM t1
GROUP BY a, ROLLUP (popcount(b & c)) HAVING popcount(b & c) IS NULL;

-- A key that is part of a larger expression keeps its own value.
SELECT b & c AS key, popcount(b & c), (b & c) | '{9}' AS more FROM t1 GROUP BY ROLLUP (b & c) ORDER BY 1;

-- Grouping by a column of sets does not stop fusion.
EXPLAIN (VERBOSE, COSTS OFF) SELECT sum(popcount(b & c)) FROM t1 GROUP BY a;

-- The switch. ON CONFLICT finds an index on an expression whichever way it is set.
CREATE UNIQUE INDEX ON t1 (popcount(b & c));
SET pgbloom.enable_fusion = off;
EXPLAIN (VERBOSE, COSTS OFF) SELECT popcount(b & c), a | b | c FROM t1;
INSERT INTO t1 TABLE t1 ON CONFLICT (popcount(b & c)) DO UPDATE SET a = '{7}' RETURNING a;
RESET pgbloom.enable_fusion;

DROP TABLE t1, t2;
