-- Frequency: who bought at least twice in 30 days, counted in days and in orders.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA frequency;
SET search_path = frequency, public;

CREATE TABLE orders AS
    SELECT date '2025-01-01' + abs(hashint4(n) % 60) AS day, abs(hashint4(-n) % 4000) AS user_id
    FROM generate_series(1, 9000) n;

-- One row a day: who ordered, and how many times.
CREATE TABLE daily (day date PRIMARY KEY, users bitmap NOT NULL, orders bsi NOT NULL);
INSERT INTO daily SELECT day, bitmap_agg(user_id), bsi_agg(user_id, 1) FROM orders GROUP BY day;

-- On at least n different days of the 30 that end with last_day.
CREATE FUNCTION on_days(n bigint, last_day date) RETURNS bitmap STABLE
    RETURN (SELECT bitmap_at_least(users, n) FROM daily WHERE day BETWEEN last_day - 29 AND last_day);

-- At least n orders in those 30 days, even if they were all on one day.
CREATE FUNCTION with_orders(n bigint, last_day date) RETURNS bitmap STABLE
    RETURN (SELECT bsi_between(bsi_add_agg(orders), n, NULL) FROM daily
            WHERE day BETWEEN last_day - 29 AND last_day);

SELECT popcount(on_days(2, '2025-02-15')) AS on_two_days,
       popcount(with_orders(2, '2025-02-15')) AS with_two_orders;
