-- Exact distinct IPv4 addresses in a log, and an exact blocklist of CIDR ranges.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA ipv4;
SET search_path = ipv4, public;

-- An address as a number from 0 to 2^32 - 1, also in the form ::ffff:10.0.0.1 that dual-stack servers
-- log. The rest of IPv6 gives NULL, which aggregates skip.
CREATE FUNCTION ip_number(ip inet) RETURNS bigint IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN family(ip) = 4 THEN ip - inet '0.0.0.0'
                WHEN ip <<= inet '::ffff:0.0.0.0/96' THEN ip - inet '::ffff:0.0.0.0' END;

CREATE TABLE log AS
    SELECT date '2025-01-01' + n % 7 AS day, inet '128.0.0.0' + hashint4(n % 15000) AS ip
    FROM generate_series(1, 50000) n
    UNION ALL VALUES (date '2025-01-01', inet '2001:db8::1');

-- Distinct counts do not add up over days, but sets do.
CREATE TABLE visitors (day date PRIMARY KEY, ips bitmap NOT NULL);
INSERT INTO visitors SELECT day, bitmap_agg(ip_number(ip)) FROM log GROUP BY day;

CREATE VIEW distinct_ips AS SELECT day, popcount(bit_or(ips)) AS ips FROM visitors GROUP BY ROLLUP (day);
TABLE distinct_ips ORDER BY day;

-- Ranges may overlap, and are stored as runs: a /8 takes under 3 kB. An allowed range always wins.
CREATE TABLE rule (network cidr NOT NULL CHECK (family(network) = 4), allow boolean NOT NULL);
INSERT INTO rule VALUES ('10.0.0.0/8', false), ('10.128.0.0/9', true), ('192.0.2.7/32', false),
    ('224.0.0.0/3', false), ('240.0.0.0/4', false);

CREATE VIEW ruled_out AS
    SELECT bit_or(ips) FILTER (WHERE NOT allow) - bit_or(ips) FILTER (WHERE allow) AS ips
    FROM rule, bitmap_range(ip_number(network), ip_number(broadcast(network)) + 1) ips;
CREATE TABLE blocklist AS TABLE ruled_out;

-- The lock comes first, so that the rules are read after any other writer of them has committed.
CREATE FUNCTION apply_rules() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM FROM blocklist FOR UPDATE;
    UPDATE blocklist SET ips = (TABLE ruled_out);
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON rule EXECUTE FUNCTION apply_rules();
ALTER TABLE rule ENABLE ALWAYS TRIGGER changed;

-- The rules are all IPv4, so any other address gets false. With NULL, WHERE NOT would drop it too.
CREATE FUNCTION is_blocked(ip inet) RETURNS boolean STABLE
    RETURN ip_number(ip) IS NOT NULL AND ip_number(ip) <@ (SELECT ips FROM blocklist);
SELECT is_blocked('192.0.2.7');

CREATE VIEW blocked_requests AS
    SELECT * FROM log WHERE ip_number(ip) <@ (SELECT ips FROM blocklist);
SELECT count(*) FROM blocked_requests;

-- Back from numbers to addresses.
CREATE VIEW blocked_visitors AS
    SELECT inet '0.0.0.0' + unnest(bit_or(ips) & (SELECT ips FROM blocklist)) AS ip FROM visitors;
TABLE blocked_visitors LIMIT 3;
