-- Tag audiences: combine tags, profile a segment, page through it, and hold out a control group.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA tag_audiences;
SET search_path = tag_audiences, public;

CREATE TABLE user_tags AS
    SELECT id AS user_id, tag
    FROM generate_series(1, 20000) id,
         (VALUES ('everyone', 1), ('buyer', 0.2), ('trial', 0.1), ('active', 0.5),
                 ('city:oslo', 0.3), ('opted out', 0.05)) t (tag, share)
    WHERE abs(hashtext(tag || id) % 1000) < 1000 * share;

CREATE TABLE audience (tag text PRIMARY KEY, users bitmap NOT NULL);
INSERT INTO audience SELECT tag, bitmap_agg(user_id) FROM user_tags GROUP BY tag;

-- Two tags, by operators.
CREATE VIEW pair AS
    SELECT popcount(b.users & a.users) AS in_both, popcount(b.users | a.users) AS in_either,
           popcount(b.users # a.users) AS in_one, popcount(b.users - a.users) AS only_buyer
    FROM audience b, audience a WHERE b.tag = 'buyer' AND a.tag = 'active';
TABLE pair;

-- How three tags overlap, as in a Venn diagram: each user is counted in one row.
CREATE VIEW overlap AS
    SELECT ARRAY(SELECT tags[n] FROM unnest(sets) n) AS tags, popcount(members) AS users
    FROM (SELECT array_agg(tag ORDER BY tag) AS tags, array_agg(users ORDER BY tag) AS bitmaps
          FROM audience WHERE tag IN ('active', 'buyer', 'trial')) chosen, bitmap_regions(bitmaps);
TABLE overlap;

-- To check an expression that a user typed: the tags that it names and that have no row.
CREATE FUNCTION unknown_tags(expr text) RETURNS text[] STABLE STRICT
    RETURN ARRAY(SELECT t FROM unnest(bitmap_tags(expr)) t
                 WHERE NOT EXISTS (SELECT FROM audience WHERE tag = t) ORDER BY t);
SELECT unknown_tags('(byer | trial) & !"opted-out"');

-- Any number of tags, by an expression that can be a parameter. NOT needs a set to start from.
-- bitmap_eval takes a tag without a row for an empty set, so a misspelling is caught first.
CREATE FUNCTION segment(expr text) RETURNS bitmap STABLE STRICT LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    unknown text := (unknown_tags(expr))[1];
BEGIN
    IF unknown IS NOT NULL THEN
        RAISE undefined_object USING MESSAGE = format('unknown tag "%s"', unknown);
    END IF;
    RETURN (SELECT bitmap_eval(tag, users, expr) FROM audience WHERE tag = ANY (bitmap_tags(expr)));
END $$;
SELECT popcount(segment('everyone & !active')) AS inactive;

CREATE TABLE campaign AS SELECT segment('(buyer | trial) & city:oslo & !"opted out"') AS users;

-- Its profile: how much of the segment has each tag.
CREATE VIEW profile AS
    SELECT tag, popcount(a.users & c.users) AS users,
           round(100.0 * popcount(a.users & c.users) / nullif(popcount(c.users), 0), 1) AS percent
    FROM audience a, campaign c;
TABLE profile ORDER BY users DESC;

-- Its third page of ten, and the ten after a given id.
CREATE VIEW third_page AS SELECT unnest(bitmap_page(users, 10, skip => 20)) AS user_id FROM campaign;
CREATE VIEW next_page AS
    SELECT unnest(bitmap_page(users, 10, skip => bitmap_rank(users, 5000))) AS user_id FROM campaign;
TABLE third_page;

-- A 10% hold-out. With the same seed, a user stays in it however the segment changes.
CREATE VIEW experiment AS
    SELECT parts[1] AS held_out, parts[2] AS treated
    FROM campaign, bitmap_split(users, '{10,90}', seed => 2025) parts;
SELECT popcount(held_out) AS held_out, popcount(treated) AS treated FROM experiment;
