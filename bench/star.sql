-- Unchanged star queries with one bitmap index on each table, beside DuckDB, ClickHouse, and B-trees.

-- @load
\i bench/star.psql
CREATE INDEX ON sales USING bitmap (customer_key, part_key, supplier_key, date_key, quantity, price, discount, revenue, cost);
CREATE INDEX ON calendar USING bitmap (d_key, d_year, d_month, d_week);
CREATE INDEX ON customer USING bitmap (c_key, c_city, c_nation, c_region);
CREATE INDEX ON supplier USING bitmap (s_key, s_city, s_nation, s_region);
CREATE INDEX ON part USING bitmap (p_key, p_brand, p_category, p_maker);
\getenv scratch PGBLOOM_SCRATCH
\cd :scratch
\copy calendar TO 'calendar.csv' CSV HEADER
\copy customer TO 'customer.csv' CSV HEADER
\copy supplier TO 'supplier.csv' CSV HEADER
\copy part TO 'part.csv' CSV HEADER
\copy sales TO 'sales.csv' CSV HEADER

-- @load
DROP SCHEMA IF EXISTS bench_star_btree CASCADE;
CREATE SCHEMA bench_star_btree;
SET search_path = bench_star_btree, public;
\i bench/star.psql
SELECT format('CREATE INDEX ON sales (%s_key)', name) FROM unnest('{customer, part, supplier, date}'::text[]) name \gexec

-- @load DuckDB
CREATE TABLE calendar AS FROM read_csv('calendar.csv', auto_type_candidates = ['integer', 'varchar']);
CREATE TABLE customer AS FROM read_csv('customer.csv', auto_type_candidates = ['integer', 'varchar']);
CREATE TABLE supplier AS FROM read_csv('supplier.csv', auto_type_candidates = ['integer', 'varchar']);
CREATE TABLE part AS FROM read_csv('part.csv', auto_type_candidates = ['integer', 'varchar']);
CREATE TABLE sales AS FROM read_csv('sales.csv', auto_type_candidates = ['integer', 'varchar']);
CHECKPOINT;

-- @load ClickHouse
CREATE TABLE calendar (d_key Int32, d_year Int32, d_month Int32, d_week Int32)
    ENGINE = MergeTree ORDER BY d_key;
INSERT INTO calendar SELECT * FROM file('calendar.csv', CSVWithNames);
CREATE TABLE customer (c_key Int32, c_city LowCardinality(String), c_nation LowCardinality(String), c_region LowCardinality(String), c_name String)
    ENGINE = MergeTree ORDER BY c_key;
INSERT INTO customer SELECT * FROM file('customer.csv', CSVWithNames);
CREATE TABLE supplier (s_key Int32, s_city LowCardinality(String), s_nation LowCardinality(String), s_region LowCardinality(String), s_name String)
    ENGINE = MergeTree ORDER BY s_key;
INSERT INTO supplier SELECT * FROM file('supplier.csv', CSVWithNames);
CREATE TABLE part (p_key Int32, p_brand LowCardinality(String), p_category LowCardinality(String), p_maker LowCardinality(String), p_name String)
    ENGINE = MergeTree ORDER BY p_key;
INSERT INTO part SELECT * FROM file('part.csv', CSVWithNames);
CREATE TABLE sales (order_key Int32, line Int32, customer_key Int32, part_key Int32, supplier_key Int32, date_key Int32,
    priority LowCardinality(String), quantity Int32, price Int32, discount Int32, revenue Int32, cost Int32, tax Int32,
    shipping LowCardinality(String))
    ENGINE = MergeTree ORDER BY order_key;
INSERT INTO sales SELECT * FROM file('sales.csv', CSVWithNames);
OPTIMIZE TABLE sales FINAL;

-- @row Star query 1.1
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT sum(price::bigint * discount) FROM sales
JOIN calendar ON date_key = d_key
WHERE d_year = 1993 AND discount BETWEEN 1 AND 3 AND quantity < 25;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 1.2
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT sum(price::bigint * discount) FROM sales
JOIN calendar ON date_key = d_key
WHERE d_month = 199401 AND discount BETWEEN 4 AND 6 AND quantity BETWEEN 26 AND 35;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 1.3
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT sum(price::bigint * discount) FROM sales
JOIN calendar ON date_key = d_key
WHERE d_week = 6 AND d_year = 1994 AND discount BETWEEN 5 AND 7 AND quantity BETWEEN 26 AND 35;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 2.1
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT d_year, p_brand, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN part ON part_key = p_key JOIN supplier ON supplier_key = s_key
WHERE p_category = 'category 1' AND s_region = 'region 1'
GROUP BY 1, 2 ORDER BY 1, 2;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 2.2
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT d_year, p_brand, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN part ON part_key = p_key JOIN supplier ON supplier_key = s_key
WHERE p_brand BETWEEN 'brand 1260' AND 'brand 1267' AND s_region = 'region 2'
GROUP BY 1, 2 ORDER BY 1, 2;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 2.3
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT d_year, p_brand, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN part ON part_key = p_key JOIN supplier ON supplier_key = s_key
WHERE p_brand = 'brand 1260' AND s_region = 'region 3'
GROUP BY 1, 2 ORDER BY 1, 2;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 3.1
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT c_nation, s_nation, d_year, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN customer ON customer_key = c_key JOIN supplier ON supplier_key = s_key
WHERE c_region = 'region 2' AND s_region = 'region 2' AND d_year BETWEEN 1992 AND 1997
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 3.2
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT c_city, s_city, d_year, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN customer ON customer_key = c_key JOIN supplier ON supplier_key = s_key
WHERE c_nation = 'nation 9' AND s_nation = 'nation 9' AND d_year BETWEEN 1992 AND 1997
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 3.3
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT c_city, s_city, d_year, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN customer ON customer_key = c_key JOIN supplier ON supplier_key = s_key
WHERE c_city IN ('city 231', 'city 235') AND s_city IN ('city 231', 'city 235') AND d_year BETWEEN 1992 AND 1997
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 3.4
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT c_city, s_city, d_year, sum(revenue) FROM sales
JOIN calendar ON date_key = d_key JOIN customer ON customer_key = c_key JOIN supplier ON supplier_key = s_key
WHERE c_city IN ('city 231', 'city 235') AND s_city IN ('city 231', 'city 235') AND d_month = 199712
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 4.1
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT d_year, c_nation, sum(revenue - cost) FROM sales
JOIN calendar ON date_key = d_key JOIN part ON part_key = p_key JOIN supplier ON supplier_key = s_key JOIN customer ON customer_key = c_key
WHERE c_region = 'region 1' AND s_region = 'region 1' AND p_maker IN ('maker 0', 'maker 1')
GROUP BY 1, 2 ORDER BY 1, 2;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 4.2
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT d_year, s_nation, p_category, sum(revenue - cost) FROM sales
JOIN calendar ON date_key = d_key JOIN part ON part_key = p_key JOIN supplier ON supplier_key = s_key JOIN customer ON customer_key = c_key
WHERE c_region = 'region 1' AND s_region = 'region 1' AND p_maker IN ('maker 0', 'maker 1') AND d_year IN (1997, 1998)
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Star query 4.3
-- @target >= 0.7x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT d_year, s_city, p_brand, sum(revenue - cost) FROM sales
JOIN calendar ON date_key = d_key JOIN part ON part_key = p_key JOIN supplier ON supplier_key = s_key JOIN customer ON customer_key = c_key
WHERE c_region = 'region 1' AND s_nation = 'nation 9' AND p_category = 'category 3' AND d_year IN (1997, 1998)
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- @rival DuckDB
-- @rival ClickHouse

-- @row The 13 star queries with bitmap indexes
-- @mean 13
-- @target >= 1.5x
-- @headline

-- @row Star query 1.1 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q11;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 1.2 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q12;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 1.3 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q13;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 2.1 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q21;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 2.2 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q22;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 2.3 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q23;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 3.1 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q31;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 3.2 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q32;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 3.3 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q33;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 3.4 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q34;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 4.1 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q41;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 4.2 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q42;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row Star query 4.3 beside B-trees
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
TABLE q43;
-- @rival a B-tree on each foreign key
-- @before
\i bench/star_btree.psql

-- @row The 13 star queries beside B-trees
-- @mean 13
-- @target >= 5x
