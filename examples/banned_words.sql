-- Screening text against a long list of banned words. The filter clears nearly every word, and the
-- list is asked only about the rest. A million words make a filter of about 2 MB.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA banned_words;
SET search_path = banned_words, public;

-- The list and the text must be folded alike. NFKC, for UTF-8 databases, undoes look-alike forms.
CREATE FUNCTION fold_text(t text) RETURNS text IMMUTABLE PARALLEL SAFE RETURN lower(normalize(t, NFKC));

-- Text is cut into words at spaces and punctuation, so an entry that has any could never match.
CREATE TABLE banned (word text PRIMARY KEY CONSTRAINT is_folded CHECK (word = fold_text(word))
                                           CONSTRAINT is_one_word CHECK (word ~ '^\w+$'));
INSERT INTO banned SELECT 'bad' || n FROM generate_series(1, 20000) n;

CREATE TABLE banned_filter AS SELECT bloom_agg(word, NULL, 0.001) AS words FROM banned;

-- The filter learns a word when the list does. A deleted word can stay: it costs only a look-up.
CREATE FUNCTION learn_words() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE banned_filter SET words = bloom_add_all(words, ARRAY(SELECT word FROM added));
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON banned REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_words();
CREATE TRIGGER updated AFTER UPDATE ON banned REFERENCING NEW TABLE AS added EXECUTE FUNCTION learn_words();
ALTER TABLE banned ENABLE ALWAYS TRIGGER inserted, ENABLE ALWAYS TRIGGER updated;

-- CASE fixes the order, and a scalar subquery stays one index look-up for each suspect.
-- IS NOT FALSE asks the list if the filter's row is missing.
CREATE FUNCTION banned_in(body text) RETURNS SETOF text STABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT w FROM regexp_split_to_table(fold_text(body), '\W+') w
    WHERE CASE WHEN (w <@ (SELECT words FROM banned_filter)) IS NOT FALSE
               THEN (SELECT true FROM banned WHERE word = w) END;
END;

CREATE TABLE post AS
    SELECT id, format('Post %s is about topic%s, and nothing else. %s', id, id * 7,
                      CASE WHEN id % 100 = 0 THEN 'BAD' || id * 9 || '!' END) AS body
    FROM generate_series(1, 3000) id;

CREATE VIEW flagged AS SELECT id, array_agg(word) AS words FROM post, banned_in(body) word GROUP BY id;
TABLE flagged ORDER BY id LIMIT 5;
