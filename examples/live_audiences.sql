-- Audiences that are always current. Tags and attributes are columns of the users' own table, and a
-- bitmap index answers from them, so there is no trigger and no second copy to erase a user from.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA live_audiences;
SET search_path = live_audiences, public;

CREATE TABLE users (
    id bigint PRIMARY KEY,
    country text NOT NULL,
    spend numeric(10, 2) NOT NULL DEFAULT 0,
    tags text[] NOT NULL DEFAULT '{}'
);
INSERT INTO users
SELECT g, (ARRAY['de', 'fr', 'no'])[1 + g % 3], g % 400 * 0.25,
       array_remove(ARRAY[CASE WHEN g % 10 = 0 THEN 'vip' END, CASE WHEN g % 4 = 0 THEN 'newsletter' END], NULL)
FROM generate_series(1, 20000) g;

-- One index on the id and on every column that an audience may use.
CREATE INDEX ON users USING bitmap (id, country, spend, tags);
VACUUM ANALYZE users;

-- Only writers of the same user wait for each other.
CREATE PROCEDURE set_tag(user_id bigint, tag text, present boolean) BEGIN ATOMIC
    UPDATE users SET tags = CASE WHEN present THEN array_append(tags, tag) ELSE array_remove(tags, tag) END
    WHERE id = user_id AND tags @> ARRAY[tag] <> present;
END;

-- An audience is a query.
CREATE VIEW vips AS SELECT bitmap_agg(id) AS members FROM users WHERE tags @> '{vip}';

-- Store one where it must not change, such as those who were sent an offer.
CREATE TABLE campaign AS SELECT 'spring' AS name, members FROM vips;

CALL set_tag(7, 'vip', true);
CALL set_tag(10, 'vip', false);
DELETE FROM users WHERE id = 20;

SELECT vips.members - campaign.members AS joined, campaign.members - vips.members AS gone FROM vips, campaign;

-- A stored audience is one more condition on the live columns.
SELECT country, count(*), sum(spend) FROM users
WHERE id <@ (SELECT members FROM campaign WHERE name = 'spring') AND NOT tags @> '{newsletter}'
GROUP BY country ORDER BY country;
