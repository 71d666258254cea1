CREATE TYPE bsi;

CREATE FUNCTION bsi_in(input cstring) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_in(cstring) IS 'text input';

CREATE FUNCTION bsi_out(v bsi) RETURNS cstring
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_out(bsi) IS 'text output';

CREATE FUNCTION bsi_recv(message internal) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_recv(internal) IS 'binary input';

CREATE FUNCTION bsi_send(v bsi) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_send(bsi) IS 'binary output';

-- Only uncompressed values can be read by slices.
CREATE TYPE bsi (
    INPUT = bsi_in, OUTPUT = bsi_out, RECEIVE = bsi_recv, SEND = bsi_send,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = int4, STORAGE = external
);
COMMENT ON TYPE bsi IS 'a bit-sliced map from bigint ids to bigint values';

CREATE FUNCTION bsi_from_bytea(bytes bytea) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_from_bytea(bytea) IS 'reads the binary form';

CREATE CAST (bytea AS bsi) WITH FUNCTION bsi_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS bsi) IS 'see bsi_from_bytea';

CREATE CAST (bsi AS bytea) WITH FUNCTION bsi_send(bsi) AS ASSIGNMENT;
COMMENT ON CAST (bsi AS bytea) IS 'see bsi_send';
