-- Keeping stored sets current under concurrent writers. An event writes one small row. Readers apply
-- those rows to the stored set, and a periodic job folds them in, which is the only large write.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA concurrent_writers;
SET search_path = concurrent_writers, public;

CREATE TABLE audience (tag text PRIMARY KEY, users bitmap NOT NULL);
CREATE TABLE pending (tag text, user_id bigint, present boolean NOT NULL, PRIMARY KEY (tag, user_id));

-- A tag starts as a row of "audience". Any other is an error, or a misspelt opt-out list would be empty.
CREATE FUNCTION stored(wanted text) RETURNS bitmap STABLE LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    result bitmap := (SELECT users FROM audience WHERE tag = wanted);
BEGIN
    IF result IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('unknown tag "%s"', wanted);
    END IF;
    RETURN result;
END $$;

-- Only writers of the same tag and user wait for each other, and the last to commit wins.
CREATE PROCEDURE set_tag(tag text, user_id bigint, present boolean) BEGIN ATOMIC
    SELECT stored(tag);
    INSERT INTO pending VALUES (tag, user_id, present)
    ON CONFLICT (tag, user_id) DO UPDATE SET present = excluded.present;
END;

-- One statement sees both tables at one moment, so a fold cannot make it miss a change.
CREATE FUNCTION members(wanted text) RETURNS bitmap STABLE RETURN (
    SELECT (stored(wanted) | bitmap_agg(user_id) FILTER (WHERE present))
           - bitmap_agg(user_id) FILTER (WHERE NOT present)
    FROM pending WHERE tag = wanted);

-- It applies exactly the rows that it deletes. Those that are being written wait for the next fold.
CREATE PROCEDURE fold(wanted text) BEGIN ATOMIC
    SELECT stored(wanted);
    SELECT FROM audience WHERE tag = wanted FOR UPDATE;
    WITH taken AS (
        DELETE FROM pending
        WHERE tag = wanted
          AND user_id IN (SELECT user_id FROM pending WHERE tag = wanted FOR UPDATE SKIP LOCKED)
        RETURNING user_id, present)
    UPDATE audience
    SET users = (users | (SELECT bitmap_agg(user_id) FROM taken WHERE present))
                - (SELECT bitmap_agg(user_id) FROM taken WHERE NOT present)
    WHERE tag = wanted AND EXISTS (TABLE taken);
END;

INSERT INTO audience VALUES ('active', '{1,2,3}');
CALL set_tag('active', 4, true);
CALL set_tag('active', 2, false);
SELECT members('active') AS before_the_fold;
CALL fold('active');
SELECT members('active') AS after_the_fold, (SELECT count(*) FROM pending) AS pending;
