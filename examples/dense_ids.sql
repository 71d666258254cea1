-- Text and uuid user ids. A dictionary numbers them from 1, which keeps every set exact and small.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA dense_ids;
SET search_path = dense_ids, public;

-- For text ids, such as e-mail addresses, write "text" for "uuid" in the table and both functions.
CREATE TABLE dictionary (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, key uuid NOT NULL UNIQUE);

-- The set of some keys, numbering those that are new. NOT EXISTS spares the numbers that ON CONFLICT
-- alone would burn, and ORDER BY keeps concurrent callers from deadlocking.
CREATE FUNCTION to_bitmap(keys uuid[]) RETURNS bitmap BEGIN ATOMIC
    INSERT INTO dictionary (key)
        SELECT DISTINCT k FROM unnest(keys) k
        WHERE k IS NOT NULL AND NOT EXISTS (SELECT FROM dictionary WHERE key = k) ORDER BY k
    ON CONFLICT DO NOTHING;
    SELECT bitmap_agg(id) FROM dictionary WHERE key = ANY (keys);
END;

CREATE FUNCTION to_keys(users bitmap) RETURNS SETOF uuid STABLE BEGIN ATOMIC
    SELECT key FROM dictionary WHERE id <@ users;
END;

CREATE TABLE user_tags AS
    SELECT tag, md5(n::text)::uuid AS user_key
    FROM generate_series(1, 10000) n, (VALUES ('buyer', 5), ('active', 2), ('staff', 999)) t (tag, every)
    WHERE n % every = 0;

CREATE TABLE audience (tag text PRIMARY KEY, users bitmap NOT NULL);
INSERT INTO audience SELECT tag, to_bitmap(array_agg(user_key)) FROM user_tags GROUP BY tag;

CREATE VIEW active_staff AS
    SELECT to_keys((SELECT bitmap_eval(tag, users, 'active & staff') FROM audience)) AS user_key;
TABLE active_staff;
