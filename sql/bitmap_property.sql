-- Every operator, function and aggregate against plain SQL on sorted arrays.
-- Each check lists the cases that disagree, so the right output is no rows.
SELECT setseed(0.25);

-- Offsets from 0 to 65535 in each shape that matters: every kind, and the edges between kinds.
CREATE FUNCTION shape(kind int) RETURNS SETOF int LANGUAGE sql AS $$
    SELECT (random() * 65535)::int
    FROM generate_series(1, ('{1,9,40,700,3000,5500}'::int[])[kind + 1]) WHERE kind < 6
    UNION ALL SELECT 3 * g FROM generate_series(0, 4095) g WHERE kind = 6 -- the largest array
    UNION ALL SELECT 3 * g FROM generate_series(0, 4096) g WHERE kind = 7 -- the smallest bitset
    UNION ALL SELECT 32 * r + g FROM generate_series(0, 2046) r, generate_series(0, 2) g WHERE kind = 8
    UNION ALL SELECT 32 * r + g FROM generate_series(0, 2047) r, generate_series(1, 3) g WHERE kind = 9
    UNION ALL SELECT s + g FROM (SELECT (random() * 65000)::int s FROM generate_series(1, 6)) r,
                                generate_series(0, 200) g WHERE kind = 10
    UNION ALL SELECT g FROM generate_series(0, 65535) g WHERE kind = 11 AND (g < 70 OR g > 65460)
    UNION ALL SELECT g FROM generate_series(0, 65535) g WHERE kind = 12
$$;

CREATE TABLE arrays (id serial, family int, a bigint[]);
-- Every shape in the same chunk.
INSERT INTO arrays (family, a)
SELECT 1, ARRAY(SELECT DISTINCT x::bigint FROM shape(k) x ORDER BY 1) FROM generate_series(0, 12) k;
-- Random shapes on both sides of 0, 2^16, 2^31 and 2^32, and at both ends of bigint.
INSERT INTO arrays (family, a)
SELECT 2, array_agg(DISTINCT base + x)
FROM (SELECT n, base, floor(random() * 12)::int AS kind
      FROM generate_series(1, 7) n,
           unnest('{-9223372036854775808, -4295032832, -4294967296, -2147549184, -2147483648, -65536,
                    0, 65536, 2147418112, 2147483648, 4294901760, 4294967296,
                    9223372036854710272}'::bigint[]) base
      WHERE random() < 0.45 + 0 * (n + base % 2) OFFSET 0) parts, shape(kind) x
GROUP BY n;
INSERT INTO arrays (family, a) VALUES (2, '{}'), (2, '{-9223372036854775808,9223372036854775807}');
-- So many chunks, or buckets, that the directory is read by slices; and prefixes of each other.
INSERT INTO arrays (family, a)
SELECT 3, array_agg(DISTINCT ((random() * 30000)::bigint - 15000) * step + (random() * 2)::int)
FROM unnest('{65536,196608,4294967296}'::bigint[]) step, generate_series(1, 16000) GROUP BY step;
INSERT INTO arrays (family, a) SELECT 3, a[:5000] FROM arrays WHERE family = 3 ORDER BY id LIMIT 1;
-- Small sets in a small range, so that subsets and equal sets are common.
INSERT INTO arrays (family, a)
SELECT 4, ARRAY(SELECT x FROM generate_series(65533::bigint, 65538) x WHERE random() < 0.6 + 0 * n)
FROM generate_series(1, 20) n;

-- A bitset pattern that compresses, but not enough to stay in its row.
INSERT INTO arrays (family, a)
SELECT 5, ARRAY(SELECT g FROM generate_series(0::bigint, 200000, 4) g WHERE random() < 0.97);

CREATE TABLE sets (id int, family int, a bigint[], b bitmap, packed bitmap);
ALTER TABLE sets ALTER a SET STORAGE external, ALTER packed SET STORAGE extended;
INSERT INTO sets SELECT id, family, a, a::bitmap, a::bitmap FROM arrays;

-- The same set as an expanded value, with edits that cancel out.
CREATE FUNCTION expanded(b bitmap) RETURNS bitmap LANGUAGE plpgsql AS $$
DECLARE
    member bigint := bitmap_min(b);
BEGIN
    b := b - member;
    b := b | 123456789012;
    b := b | member;
    b := b - 123456789012;
    RETURN b;
END $$;

CREATE FUNCTION stored_as(form text, s sets) RETURNS bitmap LANGUAGE sql
RETURN CASE form WHEN 'column' THEN s.b WHEN 'packed' THEN s.packed ELSE expanded(s.b) END;

SELECT count(*) FILTER (WHERE pg_column_size(b) < 127) > 0 AS short,
       count(*) FILTER (WHERE pg_column_size(b) > 100000) > 0 AS sliced,
       count(*) FILTER (WHERE pg_column_compression(packed) IS NOT NULL
                          AND pg_column_size(packed) < 2000) > 0 AS compressed_inline,
       count(*) FILTER (WHERE pg_column_compression(packed) IS NOT NULL
                          AND pg_column_size(packed) > 2100) > 0 AS compressed_toast
FROM sets;

CREATE TABLE answers (x int, y int, a_and bigint[], a_or bigint[], a_xor bigint[], a_andnot bigint[],
                      eq boolean, lt boolean, gt boolean);
ALTER TABLE answers ALTER a_and SET STORAGE external, ALTER a_or SET STORAGE external,
    ALTER a_xor SET STORAGE external, ALTER a_andnot SET STORAGE external;
SET work_mem = '64MB';
INSERT INTO answers
SELECT x.id, y.id, r.*, x.a = y.a, x.a < y.a, x.a > y.a
FROM sets x JOIN sets y USING (family), LATERAL (
    SELECT coalesce(array_agg(m) FILTER (WHERE p AND q), '{}'), coalesce(array_agg(m), '{}'),
           coalesce(array_agg(m) FILTER (WHERE p <> q), '{}'),
           coalesce(array_agg(m) FILTER (WHERE p AND NOT q), '{}')
    FROM (SELECT m, bool_or(p) p, bool_or(NOT p) q
          FROM (SELECT unnest(x.a), true UNION ALL SELECT unnest(y.a), false) u(m, p)
          GROUP BY m ORDER BY m) members) r;
SELECT count(*) AS pairs FROM answers;

-- The right members, and the one stored form that they have.
CREATE FUNCTION holds(b bitmap, a bigint[]) RETURNS boolean LANGUAGE sql
RETURN array_send(b::bigint[]) = array_send(a) AND b = a::bitmap AND popcount(b) = cardinality(a);

CREATE VIEW wrong_pairs AS
SELECT r.x, r.y, test
FROM answers r JOIN sets s1 ON s1.id = r.x JOIN sets s2 ON s2.id = r.y,
     LATERAL (SELECT stored_as(current_setting('test.form'), s1) AS p,
                     stored_as(current_setting('test.form'), s2) AS q) o,
     LATERAL (VALUES
         ('and', holds(p & q, a_and) AND popcount(p & q) = cardinality(a_and)),
         ('or', holds(p | q, a_or) AND popcount(p | q) = cardinality(a_or)),
         ('xor', holds(p # q, a_xor) AND popcount(p # q) = cardinality(a_xor)),
         ('andnot', holds(p - q, a_andnot) AND popcount(p - q) = cardinality(a_andnot)),
         ('fused', ((p | q) - (p & q)) = a_xor::bitmap AND ((p # q) & p) = a_andnot::bitmap
                   AND popcount((p - q) | (q - p) | (p & q)) = cardinality(a_or)
                   AND popcount((p | q) & (q # (q - p))) = cardinality(a_and)),
         ('subset', (p <@ q) = (a_andnot = '{}') AND (q @> p) = (a_andnot = '{}')),
         ('overlap', (p && q) = (a_and <> '{}')),
         ('order', (p = q, p <> q, p < q, p <= q, p > q, p >= q) = (eq, NOT eq, lt, NOT gt, gt, NOT lt)),
         ('jaccard', bitmap_jaccard(p, q) =
                     coalesce(cardinality(a_and)::float8 / nullif(cardinality(a_or), 0), 1))
     ) t(test, ok)
WHERE ok IS NOT TRUE;

-- Members, their neighbours, and ids that are far away.
CREATE TABLE probes AS
SELECT id, v, v = ANY (a) AS member, (SELECT count(*) FROM unnest(a) m WHERE m <= v) AS rank,
       (random() * random() * 9000)::int AS take
FROM sets, LATERAL (
    SELECT (a[1 + floor(random() * cardinality(a))] + step)::numeric
    FROM unnest('{0,0,0,1,-1,65536,-4294967296}'::numeric[]) step
    UNION SELECT unnest('{-9223372036854775808,-1,0,65535,9223372036854775807}'::numeric[])) n(n),
    LATERAL (SELECT n::bigint WHERE n BETWEEN -9223372036854775808 AND 9223372036854775807) v(v);

CREATE VIEW wrong_probes AS
SELECT id, v, test
FROM probes JOIN sets s USING (id),
     LATERAL (SELECT stored_as(current_setting('test.form'), s) AS p, rank - member::int AS below,
                     cardinality(a) AS n) o,
     LATERAL (VALUES
         ('member', (p @> v) = member AND (v <@ p) = member),
         ('rank', bitmap_rank(p, v) = rank),
         ('nth', bitmap_nth(p, rank) IS NOT DISTINCT FROM a[rank]),
         ('add', holds(p | v, a[:below] || v || a[rank + 1:])),
         ('remove', holds(p - v, a[:below] || a[rank + 1:])),
         ('clip', bitmap_clip(p, NULL, v) = a[:below]::bitmap
                  AND bitmap_clip(p, v, a[rank + take + 1]) = a[below + 1:rank + take]::bitmap),
         ('page', bitmap_page(p, take, rank) = a[rank + 1:rank + take]::bitmap
                  AND bitmap_page(p, take, rank, true) = a[n - rank - take + 1:n - rank]::bitmap)
     ) t(test, ok)
WHERE ok IS NOT TRUE;

CREATE VIEW wrong_singles AS
SELECT id, test
FROM sets s, LATERAL (SELECT stored_as(current_setting('test.form'), s) AS p) o,
     LATERAL (VALUES
         ('members', holds(p, a) AND cardinality(p) = cardinality(a) AND ARRAY(SELECT unnest(p)) = a),
         ('ends', (bitmap_min(p), bitmap_max(p)) IS NOT DISTINCT FROM (a[1], a[cardinality(a)])),
         ('text', p::text::bitmap = p AND (cardinality(a) > 1000 OR p::text = a::text)),
         ('bytes', p::bytea::bitmap = p)
     ) t(test, ok)
WHERE ok IS NOT TRUE;

CREATE VIEW wrong AS
SELECT x, y, test FROM wrong_pairs UNION ALL SELECT * FROM wrong_probes
UNION ALL SELECT id, NULL, test FROM wrong_singles;

SET test.form = 'column';
SET pgbloom.cache_size = 0;
TABLE wrong;
RESET pgbloom.cache_size;
TABLE wrong;
SET test.form = 'packed';
SET pgbloom.cache_size = '200kB';
TABLE wrong;
SET test.form = 'expanded';
SET pgbloom.use_vector_code = off;
TABLE wrong;
RESET pgbloom.use_vector_code;

-- Shifts, of the members that stay in range.
SELECT id, n FROM sets, unnest('{0,1,-1,64,-4097,65535,65536,-65537,4294967295}'::bigint[]) n,
     LATERAL (SELECT -9223372036854775808 - least(n, 0) AS lo, 9223372036854775807 - greatest(n, 0) AS hi) r
WHERE NOT holds(bitmap_shift(bitmap_clip(b, lo::bigint, hi), n),
                ARRAY(SELECT m + n FROM unnest(a) m WHERE m >= lo AND m < hi));

-- Ranges.
SELECT lo, length
FROM unnest('{-9223372036854775808,-4294967299,-3,0,65535,2147483647,4294967290}'::bigint[]) lo,
     unnest('{0,1,2,3,65536,70000}'::int[]) length
WHERE NOT holds(bitmap_range(lo, lo + length),
                ARRAY(SELECT lo + g FROM generate_series(0, length - 1) g));

-- Casts. A multirange must be the server's own, byte for byte.
SELECT id, test
FROM sets, LATERAL (SELECT ARRAY(SELECT m::int FROM unnest(a) m WHERE m BETWEEN -2147483648 AND 2147483647),
                           bitmap_clip(b, -2147483648, 2147483648), bitmap_clip(b, 0, 4294967296),
                           (SELECT coalesce(range_agg(int8range(m, nullif(m, 9223372036854775807) + 1)), '{}')
                            FROM unnest(a) m),
                           bitmap_clip(b, 0, 140000) OFFSET 0) o(ints, signed, unsigned, ranges, low),
     LATERAL (VALUES
         ('integer[]', signed::int[] = ints AND ints::bitmap = signed),
         ('roaring32', bitmap_from_roaring32(bitmap_to_roaring32(unsigned)) = unsigned
                       AND bitmap_from_roaring32(bitmap_to_roaring32(signed, true), true) = signed),
         ('multirange', ROW(b::int8multirange)::record *= ROW(ranges)::record AND ranges::bitmap = b),
         ('varbit', low::varbit::bitmap = low AND length(low::varbit) = coalesce(bitmap_max(low) + 1, 0)
                    AND bit_count(low::varbit) = popcount(low)
                    AND (SELECT bool_and(get_bit(bits, m::int) = 1) IS NOT FALSE
                         FROM (SELECT low::varbit OFFSET 0) v(bits), unnest(a) m
                         WHERE m >= 0 AND m < 140000))
     ) t(test, ok)
WHERE ok IS NOT TRUE;

-- Aggregates, over random choices of sets.
CREATE TABLE choices AS
SELECT g, id FROM generate_series(1, 12) g, sets WHERE family IN (1 + g % 4, 1 + g % 3) AND random() < 0.4;
CREATE TABLE folded AS
SELECT g, array_agg(m ORDER BY m) AS a_or,
       coalesce(array_agg(m ORDER BY m) FILTER (WHERE times % 2 = 1), '{}') AS a_xor,
       coalesce(array_agg(m ORDER BY m) FILTER (WHERE times = total), '{}') AS a_and
FROM (SELECT g, m, count(*) AS times FROM choices JOIN sets USING (id), unnest(a) m GROUP BY g, m) t
JOIN (SELECT g, count(*) AS total FROM choices GROUP BY g) c USING (g) GROUP BY g;
SELECT g, form
FROM folded, unnest('{column,packed,expanded}'::text[]) form, LATERAL (
    SELECT bit_or(p) b_or, bit_xor(p) b_xor, bit_and(p) b_and
    FROM choices c JOIN sets s USING (id), stored_as(form, s) p WHERE c.g = folded.g) ours
WHERE NOT (holds(b_or, a_or) AND holds(b_xor, a_xor) AND holds(b_and, a_and));
SELECT g FROM folded JOIN (
    SELECT g, bitmap_agg(m) AS b
    FROM (SELECT g, m FROM choices JOIN sets USING (id), unnest(a) m ORDER BY random()) shuffled
    GROUP BY g) ours USING (g)
WHERE NOT holds(b, a_or);

-- Running and sliding windows give what the aggregate gives over each frame.
SELECT id, frame FROM (
    SELECT id, 99 AS frame, bit_or(b) OVER w AS b_or, bit_and(b) OVER w AS b_and, bit_xor(b) OVER w AS b_xor
    FROM sets WINDOW w AS (ORDER BY id)
    UNION ALL
    SELECT id, 1, bit_or(b) OVER w, bit_and(b) OVER w, bit_xor(b) OVER w
    FROM sets WINDOW w AS (ORDER BY id ROWS 1 PRECEDING)
    UNION ALL
    SELECT id, 6, bit_or(b) OVER w, bit_and(b) OVER w, bit_xor(b) OVER w
    FROM sets WINDOW w AS (ORDER BY id ROWS 6 PRECEDING)) w
WHERE (b_or, b_and, b_xor) IS DISTINCT FROM
      (SELECT ROW(bit_or(b), bit_and(b), bit_xor(b)) FROM sets s WHERE s.id BETWEEN w.id - frame AND w.id);

SET client_min_messages = warning;
DROP TABLE arrays, sets, answers, probes, choices, folded CASCADE;
DROP FUNCTION shape, expanded, holds;
