-- Daily activity: DAU, WAU and MAU, retention, an ordered funnel, and a check-in calendar with streaks.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA daily_activity;
SET search_path = daily_activity, public;

CREATE TABLE events AS
    SELECT date '2025-01-01' + n AS day, id AS user_id, action
    FROM generate_series(0, 44) n, generate_series(1, 300 + 10 * n) id,
         (VALUES ('visit', 0.4), ('cart', 0.03), ('pay', 0.02)) a (action, chance)
    WHERE abs(hashtext(concat(action, n, ':', id)) % 1000) < 1000 * chance;

CREATE TABLE activity (action text, day date, users bitmap NOT NULL, PRIMARY KEY (action, day));
INSERT INTO activity SELECT action, day, bitmap_agg(user_id) FROM events GROUP BY action, day;

-- RANGE frames count days, not rows, so a day without activity does no harm.
CREATE VIEW active_users AS
    SELECT day, popcount(users) AS dau,
           popcount(bit_or(users) OVER (ORDER BY day RANGE '6 days' PRECEDING)) AS wau,
           popcount(bit_or(users) OVER (ORDER BY day RANGE '29 days' PRECEDING)) AS mau
    FROM activity WHERE action = 'visit';
TABLE active_users ORDER BY day DESC LIMIT 5;

-- Retention: of the users first seen on a day, how many were back 1 to 7 days later.
CREATE VIEW retention AS
    WITH cohort AS (
        SELECT day, users - bit_or(users) OVER earlier AS users
        FROM activity WHERE action = 'visit'
        WINDOW earlier AS (ORDER BY day ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))
    SELECT c.day, popcount(c.users) AS new_users,
           array_agg(coalesce(popcount(c.users & a.users), 0) ORDER BY later) AS returned
    FROM cohort c CROSS JOIN generate_series(1, 7) later
    LEFT JOIN activity a ON a.action = 'visit' AND a.day = c.day + later
    GROUP BY 1, 2;
TABLE retention ORDER BY day LIMIT 5;

-- A funnel: who took the steps in order, starting between two dates, and within so many days,
-- counting the first. Steps on the same day count as in order, since the sets do not record times.
CREATE FUNCTION funnel(steps text[], first_start date, last_start date, days int)
RETURNS TABLE (step bigint, action text, users bigint) STABLE BEGIN ATOMIC
    -- Of those who took the first step on `start`, who had reached each step by `day`.
    WITH RECURSIVE reached (step, start, day, users) AS (
        SELECT 1, day, day + later, users FROM activity, generate_series(0, days - 1) later
        WHERE action = steps[1] AND day BETWEEN first_start AND last_start
        UNION ALL
        SELECT step + 1, start, r.day, bit_or(r.users & a.users) OVER (PARTITION BY start ORDER BY r.day)
        FROM reached r LEFT JOIN activity a ON a.action = steps[step + 1] AND a.day = r.day
        WHERE step < cardinality(steps))
    SELECT s.step, s.action, popcount(bit_or(r.users))
    FROM unnest(steps) WITH ORDINALITY s (action, step)
    LEFT JOIN reached r ON r.step = s.step AND r.day = r.start + days - 1
    GROUP BY s.step, s.action ORDER BY s.step;
END;
SELECT * FROM funnel('{visit,cart,pay}', '2025-01-01', '2025-01-31', days => 7);

-- A calendar turns it around: a set of days for each user. Its runs are the streaks.
CREATE TABLE calendar (user_id bigint PRIMARY KEY, days bitmap NOT NULL);
INSERT INTO calendar
    SELECT user_id, bitmap_agg(day - date '2000-01-01') FROM events WHERE action = 'visit' GROUP BY 1;

CREATE PROCEDURE check_in(who bigint, day date) BEGIN ATOMIC
    INSERT INTO calendar VALUES (who, ARRAY[day - date '2000-01-01'])
    ON CONFLICT (user_id) DO UPDATE SET days = calendar.days | excluded.days;
END;
CALL check_in(7, '2025-02-15');

CREATE VIEW streak AS
    SELECT user_id, date '2000-01-01' + lower(run)::int AS first_day, upper(run) - lower(run) AS days
    FROM calendar, unnest(days::int8multirange) run;
SELECT * FROM streak WHERE user_id = 7 ORDER BY days DESC, first_day LIMIT 3;
