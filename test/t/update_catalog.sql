-- One line for each catalog row that the extension made, with names in place of its OIDs.
CREATE TEMP VIEW member AS
    WITH RECURSIVE found (classid, objid) AS (
        SELECT tableoid, oid FROM pg_extension WHERE extname = 'pgbloom'
        UNION
        SELECT d.classid, d.objid FROM pg_depend d JOIN found f ON (refclassid, refobjid) = (f.classid, f.objid)
        WHERE deptype IN ('e', 'i') OR d.classid IN ('pg_amop'::regclass, 'pg_amproc'::regclass))
    SELECT *, pg_describe_object(classid, objid, 0) AS name FROM found;

CREATE TEMP TABLE line (line text);

DO $$
DECLARE
    catalog regclass;
BEGIN
    FOR catalog IN SELECT DISTINCT classid FROM member LOOP
        EXECUTE format('INSERT INTO line SELECT name || %L || to_jsonb(c) FROM member JOIN %s c ON (c.tableoid, c.oid) = (classid, objid)',
                       ' ', catalog);
    END LOOP;
END $$;

INSERT INTO line
SELECT name || ' ' || to_jsonb(a) FROM member JOIN pg_aggregate a ON aggfnoid = objid
UNION ALL
SELECT name || ' ' || to_jsonb(a) FROM member JOIN pg_attribute a ON attrelid = objid
UNION ALL
SELECT name || ' comment: ' || description FROM member JOIN pg_description ON (classoid, objoid) = (classid, objid)
UNION ALL
SELECT name || ' needs ' || pg_describe_object(refclassid, refobjid, 0) || ' ' || deptype::text
FROM member JOIN pg_depend USING (classid, objid);

-- Positions in the script are kept in SQL bodies and defaults, and differ between the two scripts.
SELECT string_agg(coalesce(name, part[1]), '' ORDER BY n)
FROM line, regexp_matches(regexp_replace(line, ':(stmt_)?(location|len) -?\d+', '', 'g'), '\d+|\D+', 'g') WITH ORDINALITY p (part, n)
LEFT JOIN member ON objid::text = part[1]
GROUP BY line.ctid;
