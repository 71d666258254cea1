# A row that another transaction changes is checked again, through a copy of the plan with no filter.

setup
{
    CREATE TABLE stock AS SELECT g AS id, g % 100 AS shop, 0 AS sold FROM generate_series(1, 20000) g;
    CREATE TABLE open AS SELECT unnest(ARRAY[1, 2]) AS shop;
    ANALYZE stock, open;
}

teardown { DROP TABLE stock, open; }

session mover
step move { BEGIN; UPDATE stock SET shop = CASE id WHEN 10001 THEN 1 ELSE 50 END, sold = 10 WHERE id IN (10001, 10002); }
step commit { COMMIT; }

session seller
setup { LOAD 'pgbloom'; SET enable_nestloop = off; SET enable_mergejoin = off; }
step plan { EXPLAIN (COSTS off) UPDATE stock s SET sold = sold + 1 FROM open o WHERE s.shop = o.shop; }
step sell { UPDATE stock s SET sold = sold + 1 FROM open o WHERE s.shop = o.shop; }
step look { SELECT sold, count(*) FROM stock GROUP BY 1 ORDER BY 1; }

permutation plan move sell commit look
