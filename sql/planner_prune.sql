-- Pruning by a set or a join filter keeps every partition that has a wanted row.

-- hashtext gives a negative integer whose datum is not sign-extended, and a bound keeps that datum.
SELECT hashtext('b') < 0 AS negative;
CREATE TABLE listed (k int) PARTITION BY LIST (k);
CREATE TABLE listed_1 PARTITION OF listed FOR VALUES IN (hashtext('b'));
CREATE TABLE listed_2 PARTITION OF listed FOR VALUES IN (1, 2);
INSERT INTO listed VALUES (hashtext('b')), (1);
SELECT count(*) AS two FROM listed WHERE k <@ ARRAY[hashtext('b'), 1]::bitmap;

CREATE TABLE ranged (k int) PARTITION BY RANGE (k);
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO (hashtext('b'));
CREATE TABLE ranged_2 PARTITION OF ranged FOR VALUES FROM (hashtext('b')) TO (MAXVALUE);
INSERT INTO ranged SELECT generate_series(1, 5000);
CREATE TABLE few AS SELECT k FROM generate_series(1, 2) k;
ANALYZE ranged, few;
SELECT count(*) AS two FROM ranged WHERE k <@ '{-2000000000,-1999999999,1,2}'::bitmap;
SELECT count(*) AS two FROM ranged WHERE k <@ (SELECT bitmap_agg(k) FROM few);
SELECT count(*) AS two FROM ranged JOIN few USING (k);

-- An oid has another order than the integer that it is cast to.
CREATE TABLE oids (k oid) PARTITION BY RANGE (k);
CREATE TABLE oids_1 PARTITION OF oids FOR VALUES FROM (0) TO (3000000000);
CREATE TABLE oids_2 PARTITION OF oids FOR VALUES FROM (3000000000) TO (MAXVALUE);
INSERT INTO oids SELECT (-g)::oid FROM generate_series(1, 5000) g;
CREATE TABLE negated AS SELECT -k AS k FROM few;
ANALYZE oids, negated;
SELECT count(*) AS two FROM oids WHERE k::int <@ '{-1,-2}'::bitmap;
SELECT count(*) AS two FROM oids JOIN negated ON oids.k::int = negated.k;

-- An outer join would put NULLs in the place of pruned rows, and this key lets them pass.
CREATE TABLE coalesced (k int) PARTITION BY LIST (coalesce(k, 0));
CREATE TABLE coalesced_1 PARTITION OF coalesced FOR VALUES IN (0);
CREATE TABLE coalesced_2 PARTITION OF coalesced FOR VALUES IN (1, 2);
INSERT INTO coalesced TABLE few;
SELECT count(*) AS none FROM few LEFT JOIN coalesced c USING (k) WHERE coalesce(c.k, 0) <@ '{0}'::bitmap;
SELECT count(*) AS none FROM coalesced c FULL JOIN few USING (k) WHERE coalesce(c.k, 0) <@ '{0}'::bitmap;

DROP TABLE listed, ranged, few, oids, negated, coalesced;
