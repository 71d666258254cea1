-- Operator classes of the bitmap index. Strategies 1 to 5 and the support function are those of
-- the B-tree; strategy 6 is <>, and value.h names the rest.
-- Types that can be compared with each other share a family.

CREATE OPERATOR FAMILY integer_ops USING bitmap;
COMMENT ON OPERATOR FAMILY integer_ops USING bitmap IS 'bitmap index on integers';

CREATE OPERATOR CLASS int2_ops DEFAULT FOR TYPE int2 USING bitmap FAMILY integer_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.btint2cmp(int2, int2);
COMMENT ON OPERATOR CLASS int2_ops USING bitmap IS 'bitmap index on int2';

CREATE OPERATOR CLASS int4_ops DEFAULT FOR TYPE int4 USING bitmap FAMILY integer_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.btint4cmp(int4, int4);
COMMENT ON OPERATOR CLASS int4_ops USING bitmap IS 'bitmap index on int4';

CREATE OPERATOR CLASS int8_ops DEFAULT FOR TYPE int8 USING bitmap FAMILY integer_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.btint8cmp(int8, int8);
COMMENT ON OPERATOR CLASS int8_ops USING bitmap IS 'bitmap index on int8';

ALTER OPERATOR FAMILY integer_ops USING bitmap ADD
    OPERATOR 1 < (int2, int4), OPERATOR 2 <= (int2, int4), OPERATOR 3 = (int2, int4),
    OPERATOR 4 >= (int2, int4), OPERATOR 5 > (int2, int4), OPERATOR 6 <> (int2, int4),
    FUNCTION 1 (int2, int4) pg_catalog.btint24cmp(int2, int4),
    OPERATOR 1 < (int2, int8), OPERATOR 2 <= (int2, int8), OPERATOR 3 = (int2, int8),
    OPERATOR 4 >= (int2, int8), OPERATOR 5 > (int2, int8), OPERATOR 6 <> (int2, int8),
    FUNCTION 1 (int2, int8) pg_catalog.btint28cmp(int2, int8),
    OPERATOR 1 < (int4, int2), OPERATOR 2 <= (int4, int2), OPERATOR 3 = (int4, int2),
    OPERATOR 4 >= (int4, int2), OPERATOR 5 > (int4, int2), OPERATOR 6 <> (int4, int2),
    FUNCTION 1 (int4, int2) pg_catalog.btint42cmp(int4, int2),
    OPERATOR 1 < (int4, int8), OPERATOR 2 <= (int4, int8), OPERATOR 3 = (int4, int8),
    OPERATOR 4 >= (int4, int8), OPERATOR 5 > (int4, int8), OPERATOR 6 <> (int4, int8),
    FUNCTION 1 (int4, int8) pg_catalog.btint48cmp(int4, int8),
    OPERATOR 1 < (int8, int2), OPERATOR 2 <= (int8, int2), OPERATOR 3 = (int8, int2),
    OPERATOR 4 >= (int8, int2), OPERATOR 5 > (int8, int2), OPERATOR 6 <> (int8, int2),
    FUNCTION 1 (int8, int2) pg_catalog.btint82cmp(int8, int2),
    OPERATOR 1 < (int8, int4), OPERATOR 2 <= (int8, int4), OPERATOR 3 = (int8, int4),
    OPERATOR 4 >= (int8, int4), OPERATOR 5 > (int8, int4), OPERATOR 6 <> (int8, int4),
    FUNCTION 1 (int8, int4) pg_catalog.btint84cmp(int8, int4);

CREATE OPERATOR FAMILY float_ops USING bitmap;
COMMENT ON OPERATOR FAMILY float_ops USING bitmap IS 'bitmap index on floats';

CREATE OPERATOR CLASS float4_ops DEFAULT FOR TYPE float4 USING bitmap FAMILY float_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.btfloat4cmp(float4, float4);
COMMENT ON OPERATOR CLASS float4_ops USING bitmap IS 'bitmap index on float4';

CREATE OPERATOR CLASS float8_ops DEFAULT FOR TYPE float8 USING bitmap FAMILY float_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.btfloat8cmp(float8, float8);
COMMENT ON OPERATOR CLASS float8_ops USING bitmap IS 'bitmap index on float8';

ALTER OPERATOR FAMILY float_ops USING bitmap ADD
    OPERATOR 1 < (float4, float8), OPERATOR 2 <= (float4, float8), OPERATOR 3 = (float4, float8),
    OPERATOR 4 >= (float4, float8), OPERATOR 5 > (float4, float8), OPERATOR 6 <> (float4, float8),
    FUNCTION 1 (float4, float8) pg_catalog.btfloat48cmp(float4, float8),
    OPERATOR 1 < (float8, float4), OPERATOR 2 <= (float8, float4), OPERATOR 3 = (float8, float4),
    OPERATOR 4 >= (float8, float4), OPERATOR 5 > (float8, float4), OPERATOR 6 <> (float8, float4),
    FUNCTION 1 (float8, float4) pg_catalog.btfloat84cmp(float8, float4);

CREATE OPERATOR FAMILY datetime_ops USING bitmap;
COMMENT ON OPERATOR FAMILY datetime_ops USING bitmap IS 'bitmap index on dates and timestamps';

CREATE OPERATOR CLASS date_ops DEFAULT FOR TYPE date USING bitmap FAMILY datetime_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.date_cmp(date, date);
COMMENT ON OPERATOR CLASS date_ops USING bitmap IS 'bitmap index on date';

CREATE OPERATOR CLASS timestamp_ops DEFAULT FOR TYPE timestamp USING bitmap FAMILY datetime_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.timestamp_cmp(timestamp, timestamp);
COMMENT ON OPERATOR CLASS timestamp_ops USING bitmap IS 'bitmap index on timestamp';

CREATE OPERATOR CLASS timestamptz_ops DEFAULT FOR TYPE timestamptz USING bitmap FAMILY datetime_ops AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.timestamptz_cmp(timestamptz, timestamptz);
COMMENT ON OPERATOR CLASS timestamptz_ops USING bitmap IS 'bitmap index on timestamptz';

ALTER OPERATOR FAMILY datetime_ops USING bitmap ADD
    OPERATOR 1 < (date, timestamp), OPERATOR 2 <= (date, timestamp),
    OPERATOR 3 = (date, timestamp), OPERATOR 4 >= (date, timestamp),
    OPERATOR 5 > (date, timestamp), OPERATOR 6 <> (date, timestamp),
    FUNCTION 1 (date, timestamp) pg_catalog.date_cmp_timestamp(date, timestamp),
    OPERATOR 1 < (date, timestamptz), OPERATOR 2 <= (date, timestamptz),
    OPERATOR 3 = (date, timestamptz), OPERATOR 4 >= (date, timestamptz),
    OPERATOR 5 > (date, timestamptz), OPERATOR 6 <> (date, timestamptz),
    FUNCTION 1 (date, timestamptz) pg_catalog.date_cmp_timestamptz(date, timestamptz),
    OPERATOR 1 < (timestamp, date), OPERATOR 2 <= (timestamp, date),
    OPERATOR 3 = (timestamp, date), OPERATOR 4 >= (timestamp, date),
    OPERATOR 5 > (timestamp, date), OPERATOR 6 <> (timestamp, date),
    FUNCTION 1 (timestamp, date) pg_catalog.timestamp_cmp_date(timestamp, date),
    OPERATOR 1 < (timestamp, timestamptz), OPERATOR 2 <= (timestamp, timestamptz),
    OPERATOR 3 = (timestamp, timestamptz), OPERATOR 4 >= (timestamp, timestamptz),
    OPERATOR 5 > (timestamp, timestamptz), OPERATOR 6 <> (timestamp, timestamptz),
    FUNCTION 1 (timestamp, timestamptz) pg_catalog.timestamp_cmp_timestamptz(timestamp, timestamptz),
    OPERATOR 1 < (timestamptz, date), OPERATOR 2 <= (timestamptz, date),
    OPERATOR 3 = (timestamptz, date), OPERATOR 4 >= (timestamptz, date),
    OPERATOR 5 > (timestamptz, date), OPERATOR 6 <> (timestamptz, date),
    FUNCTION 1 (timestamptz, date) pg_catalog.timestamptz_cmp_date(timestamptz, date),
    OPERATOR 1 < (timestamptz, timestamp), OPERATOR 2 <= (timestamptz, timestamp),
    OPERATOR 3 = (timestamptz, timestamp), OPERATOR 4 >= (timestamptz, timestamp),
    OPERATOR 5 > (timestamptz, timestamp), OPERATOR 6 <> (timestamptz, timestamp),
    FUNCTION 1 (timestamptz, timestamp) pg_catalog.timestamptz_cmp_timestamp(timestamptz, timestamp);

CREATE OPERATOR CLASS bool_ops DEFAULT FOR TYPE bool USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.btboolcmp(bool, bool);
COMMENT ON OPERATOR CLASS bool_ops USING bitmap IS 'bitmap index on bool';
COMMENT ON OPERATOR FAMILY bool_ops USING bitmap IS 'bitmap index on bool';

CREATE OPERATOR CLASS text_ops DEFAULT FOR TYPE text USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.bttextcmp(text, text);
COMMENT ON OPERATOR CLASS text_ops USING bitmap IS 'bitmap index on text and varchar';
COMMENT ON OPERATOR FAMILY text_ops USING bitmap IS 'bitmap index on text and varchar';

CREATE OPERATOR CLASS bpchar_ops DEFAULT FOR TYPE bpchar USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.bpcharcmp(bpchar, bpchar);
COMMENT ON OPERATOR CLASS bpchar_ops USING bitmap IS 'bitmap index on char(n)';
COMMENT ON OPERATOR FAMILY bpchar_ops USING bitmap IS 'bitmap index on char(n)';

CREATE OPERATOR CLASS enum_ops DEFAULT FOR TYPE anyenum USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.enum_cmp(anyenum, anyenum);
COMMENT ON OPERATOR CLASS enum_ops USING bitmap IS 'bitmap index on enums';
COMMENT ON OPERATOR FAMILY enum_ops USING bitmap IS 'bitmap index on enums';

CREATE OPERATOR CLASS uuid_ops DEFAULT FOR TYPE uuid USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.uuid_cmp(uuid, uuid);
COMMENT ON OPERATOR CLASS uuid_ops USING bitmap IS 'bitmap index on uuid';
COMMENT ON OPERATOR FAMILY uuid_ops USING bitmap IS 'bitmap index on uuid';

CREATE OPERATOR CLASS numeric_ops DEFAULT FOR TYPE numeric USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.numeric_cmp(numeric, numeric);
COMMENT ON OPERATOR CLASS numeric_ops USING bitmap IS 'bitmap index on numeric';
COMMENT ON OPERATOR FAMILY numeric_ops USING bitmap IS 'bitmap index on numeric';

ALTER OPERATOR FAMILY integer_ops USING bitmap ADD
    OPERATOR 9 <@ (int2, bitmap), OPERATOR 9 <@ (int4, bitmap), OPERATOR 9 <@ (int8, bitmap);

CREATE OPERATOR CLASS time_ops DEFAULT FOR TYPE time USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.time_cmp(time, time);
COMMENT ON OPERATOR CLASS time_ops USING bitmap IS 'bitmap index on time';
COMMENT ON OPERATOR FAMILY time_ops USING bitmap IS 'bitmap index on time';

CREATE OPERATOR CLASS interval_ops DEFAULT FOR TYPE interval USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.interval_cmp(interval, interval);
COMMENT ON OPERATOR CLASS interval_ops USING bitmap IS 'bitmap index on interval';
COMMENT ON OPERATOR FAMILY interval_ops USING bitmap IS 'bitmap index on interval';

CREATE OPERATOR CLASS inet_ops DEFAULT FOR TYPE inet USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.network_cmp(inet, inet);
COMMENT ON OPERATOR CLASS inet_ops USING bitmap IS 'bitmap index on inet';
COMMENT ON OPERATOR FAMILY inet_ops USING bitmap IS 'bitmap index on inet';

CREATE OPERATOR CLASS bytea_ops DEFAULT FOR TYPE bytea USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.byteacmp(bytea, bytea);
COMMENT ON OPERATOR CLASS bytea_ops USING bitmap IS 'bitmap index on bytea';
COMMENT ON OPERATOR FAMILY bytea_ops USING bitmap IS 'bitmap index on bytea';

CREATE OPERATOR CLASS jsonb_ops DEFAULT FOR TYPE jsonb USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 pg_catalog.jsonb_cmp(jsonb, jsonb);
COMMENT ON OPERATOR CLASS jsonb_ops USING bitmap IS 'bitmap index on jsonb';
COMMENT ON OPERATOR FAMILY jsonb_ops USING bitmap IS 'bitmap index on jsonb';

-- With no support function, the elements are ordered by their type's default B-tree class.
CREATE OPERATOR CLASS array_ops DEFAULT FOR TYPE anyarray USING bitmap AS
    OPERATOR 7 &&, OPERATOR 8 @>;
COMMENT ON OPERATOR CLASS array_ops USING bitmap IS 'bitmap index on the elements of arrays';
COMMENT ON OPERATOR FAMILY array_ops USING bitmap IS 'bitmap index on the elements of arrays';
