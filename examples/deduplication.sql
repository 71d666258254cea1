-- URL or event de-duplication in a few bytes a key. A repeat is never let through, whoever else is
-- writing, but up to one new key in a thousand is taken for a repeat.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA deduplication;
SET search_path = deduplication, public;

-- For 100,000 URLs a month. A URL that has not come for that long is new again.
SELECT bloom_table_create('seen', 'text', 100000, fpp => 0.001, keep => '30 days');

-- One at a time: true means that the URL is new.
SELECT bloom_table_add('seen', 'https://example.com/1') AS first_time;
SELECT bloom_table_add('seen', 'https://example.com/1') AS second_time;

-- In batches, which are faster: only the new URLs come back.
CREATE TABLE to_fetch (url text NOT NULL);
CREATE PROCEDURE admit(urls text[]) BEGIN ATOMIC
    INSERT INTO to_fetch SELECT unnest(bloom_table_add_all('seen', urls));
END;

CALL admit('{https://example.com/1, https://example.com/2, https://example.com/2}');
TABLE to_fetch;
SELECT estimated_keys, current_fpp, pg_size_pretty(bytes) AS size FROM bloom_table_info('seen');
