-- What connections keep. Each of 50 uses 100 MB of stored sets in one way, and then sits idle.

-- @load
SELECT setseed(0.5);
CREATE TABLE seed AS SELECT bitmap_agg((random() * 51e6)::int) AS b FROM (SELECT generate_series(1, 5000000)) g;
CREATE UNLOGGED TABLE large AS SELECT i, bitmap_shift(b, i) AS b FROM seed, generate_series(1, 16) i;
CREATE UNLOGGED TABLE small AS SELECT i, bitmap_clip(b, i * 1000, i * 1000 + 2000000) AS b FROM seed, generate_series(1, 400) i;
VACUUM ANALYZE large, small;

-- @row 50 idle connections that counted 6 MB sets, in MB
-- @measure MB
-- @target <= 1100
-- @ours
\! bench/idle_memory 50 large 16 'SELECT popcount(x.b & y.b) FROM SETS x, SETS y WHERE x.i = NUMBER AND y.i = NUMBER % 16 + 1'

-- @row 50 idle connections that built sets from 6 MB sets, in MB
-- @measure MB
-- @target <= 1100
-- @ours
\! bench/idle_memory 50 large 16 'SELECT bitmap_max(bit_or(b # bitmap_range(0, 9))) FROM SETS WHERE i IN (NUMBER, NUMBER + 1)'

-- @row 50 idle connections that counted 250 kB sets, in MB
-- @measure MB
-- @target <= 1100
-- @ours
\! bench/idle_memory 50 small 400 'SELECT popcount(b & b) FROM SETS WHERE i = NUMBER'

-- @row The same after DISCARD ALL, in MB
-- @measure MB
-- @target <= 200
-- @ours
\! bench/idle_memory 50 small 400 'SELECT popcount(b & b) FROM SETS WHERE i = NUMBER' 'DISCARD ALL'

-- @row The same after pgbloom.cache_size = 0, in MB
-- @measure MB
-- @target <= 200
-- @ours
\! bench/idle_memory 50 small 400 'SELECT popcount(b & b) FROM SETS WHERE i = NUMBER' 'SET pgbloom.cache_size = 0'
