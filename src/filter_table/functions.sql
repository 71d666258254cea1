CREATE FUNCTION bloom_table_create(
    name text, key_type regtype, capacity float8,
    fpp float8 DEFAULT 0.01, keep interval DEFAULT NULL, counting boolean DEFAULT false)
RETURNS regclass AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_create'
LANGUAGE c VOLATILE PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION bloom_table_create(text, regtype, float8, float8, interval, boolean) IS
    'creates a filter table: a Bloom filter that changes in small pieces';

CREATE FUNCTION bloom_table_add(t regclass, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_add'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 200;
COMMENT ON FUNCTION bloom_table_add(regclass, anycompatible) IS
    'adds a key to a filter table; true if it was certainly new';

CREATE FUNCTION bloom_table_add_all(t regclass, keys anycompatiblearray)
RETURNS anycompatiblearray AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_add_all'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION bloom_table_add_all(regclass, anycompatiblearray) IS
    'adds keys to a filter table, and gives those that were certainly new';

-- Restricted, as is bloom_table_info, because a parallel worker cannot read a temporary table.
CREATE FUNCTION bloom_table_contains(t regclass, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_contains'
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
COMMENT ON FUNCTION bloom_table_contains(regclass, anycompatible) IS
    'false if the key is certainly absent from a filter table';

CREATE FUNCTION bloom_table_remove(t regclass, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_remove'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 200;
COMMENT ON FUNCTION bloom_table_remove(regclass, anycompatible) IS
    'undoes one add of a key to a counting filter table; false if it was absent';

CREATE FUNCTION bloom_table_remove_all(t regclass, keys anycompatiblearray)
RETURNS anycompatiblearray AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_remove_all'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION bloom_table_remove_all(regclass, anycompatiblearray) IS
    'undoes one add of each element of an array, and gives those that were present';

CREATE FUNCTION bloom_table_info(
    t regclass,
    OUT key_type text,
    OUT capacity bigint,
    OUT target_fpp float8,
    OUT keep interval,
    OUT counting boolean,
    OUT estimated_keys bigint,
    OUT current_fpp float8,
    OUT bytes bigint)
RETURNS record AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_info'
LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED COST 10000;
COMMENT ON FUNCTION bloom_table_info(regclass) IS
    'the settings, fill and size of a filter table';
