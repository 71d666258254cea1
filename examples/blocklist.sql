-- A blocklist with removals: a counting filter table in front of the exact list. It can forget a
-- key, if each removal matches an earlier add. The list's triggers see to that.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA blocklist;
SET search_path = blocklist, public, pg_temp;  -- last, or a temporary table could take the guard's place

CREATE TABLE blocked (email text PRIMARY KEY);
SELECT bloom_table_create('blocked_guard', 'text', 1000000, counting => true);

CREATE FUNCTION guard_blocked() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        PERFORM bloom_table_add_all('blocked_guard', array_agg(email)) FROM added;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        PERFORM bloom_table_remove_all('blocked_guard', array_agg(email)) FROM removed;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON blocked REFERENCING NEW TABLE AS added EXECUTE FUNCTION guard_blocked();
CREATE TRIGGER deleted AFTER DELETE ON blocked REFERENCING OLD TABLE AS removed EXECUTE FUNCTION guard_blocked();
CREATE TRIGGER updated AFTER UPDATE ON blocked REFERENCING OLD TABLE AS removed NEW TABLE AS added
    EXECUTE FUNCTION guard_blocked();
ALTER TABLE blocked ENABLE ALWAYS TRIGGER inserted, ENABLE ALWAYS TRIGGER deleted, ENABLE ALWAYS TRIGGER updated;

-- CASE fixes the order: the list is read only for a key that the guard lets through.
CREATE FUNCTION is_listed(who text) RETURNS boolean STABLE RETURN EXISTS (SELECT FROM blocked WHERE email = who);
CREATE FUNCTION is_blocked(who text) RETURNS boolean STABLE
    RETURN CASE WHEN bloom_table_contains('blocked_guard', who) THEN is_listed(who) ELSE false END;

INSERT INTO blocked SELECT 'user' || n || '@example.com' FROM generate_series(1, 5000) n;
DELETE FROM blocked WHERE email LIKE 'user1%';
SELECT is_blocked('user1@example.com') AS removed, is_blocked('user2@example.com') AS still_blocked;
