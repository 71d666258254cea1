# The cache of stored values: never stale, within its setting, and worth having.
use strict;
use warnings;
use Test::More;
use Pgbloom qw(start_node);

my $node = start_node('cache', conf => 'autovacuum = off');

# Sets with different seeds have the same stored size, so their TOAST pointers can be equal.
$node->safe_psql('postgres', <<~"SQL");
    CREATE FUNCTION set_next_oid(oid) RETURNS void AS '$ENV{PGBLOOM_MODULES}/next_oid' LANGUAGE c;
    CREATE FUNCTION make(seed int, n int DEFAULT 20000) RETURNS bitmap LANGUAGE sql
    RETURN (SELECT bitmap_agg(g * 64 + seed) FROM generate_series(0, n) g);
    CREATE FUNCTION cached() RETURNS bigint LANGUAGE sql
    RETURN (SELECT total_bytes - 8192 FROM pg_backend_memory_contexts WHERE name = 'pgbloom cache');
    CREATE TABLE t (b bitmap);
    -- Reads the value often enough to cache it. PL/pgSQL keeps its call site between calls.
    CREATE FUNCTION seed() RETURNS bigint LANGUAGE plpgsql AS \$\$
    DECLARE
        value bitmap;
        seen bitmap := '{}';
    BEGIN
        FOR i IN 1..6 LOOP
            SELECT b INTO value FROM t;
            seen := seen | bitmap_min(value) | (SELECT bitmap_max(b) % 64 FROM t);
        END LOOP;
        RETURN CASE popcount(seen) WHEN 1 THEN bitmap_min(seen) END;
    END \$\$;
    SQL

sub session { return join ' ', split /\n+/, $node->safe_psql('postgres', $_[0]) }

is(session(<<~'SQL'), '1 t 2 3 2 2 4 5 4', 'UPDATE, ROLLBACK, VACUUM FULL and TRUNCATE');
    INSERT INTO t VALUES (make(1)); SELECT seed(); SELECT cached() > 0;
    UPDATE t SET b = make(2); SELECT seed();
    BEGIN; UPDATE t SET b = make(3); SELECT seed(); ROLLBACK; SELECT seed();
    VACUUM FULL t; SELECT seed();
    TRUNCATE t; INSERT INTO t VALUES (make(4)); SELECT seed();
    BEGIN; SAVEPOINT s; UPDATE t SET b = make(5); SELECT seed(); ROLLBACK TO s; SELECT seed(); COMMIT;
    SQL

my $toast = $node->safe_psql('postgres', "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'");
my %removal = (
    'VACUUM' => 'COMMIT; DELETE FROM t; VACUUM t; BEGIN;',
    'TRUNCATE in the same transaction' => 'TRUNCATE t;');

for my $storage (qw(external extended)) {
    for my $members (20000, 2000) {
        for my $how (sort keys %removal) {
            is(session(<<~"SQL") =~ s/^\s+//r, '1 t 2', "value id reused after $how: $storage, $members");
                TRUNCATE t; ALTER TABLE t ALTER b SET STORAGE $storage;
                BEGIN;
                SELECT set_next_oid(3000000) \\gset
                INSERT INTO t VALUES (make(1, $members)); SELECT seed();
                $removal{$how}
                SELECT set_next_oid(3000000) \\gset
                INSERT INTO t VALUES (make(2, $members));
                SELECT bool_and(chunk_id = 3000000) FROM $toast; SELECT seed();
                COMMIT;
                SQL
        }
    }
}

$node->safe_psql('postgres', 'CREATE TABLE many AS SELECT g, make(g) AS b FROM generate_series(0, 59) g');
is(session(<<~'SQL'), '1200060 t t 0 0', 'it stays within its setting, and gives memory back');
    SET pgbloom.cache_size = '500kB';
    SELECT div(sum(popcount(b & b)), 4) FROM many, LATERAL generate_series(g, g + 3);
    SELECT cached() BETWEEN 400000 AND 512000;
    SET pgbloom.cache_size = '100kB'; SELECT cached() BETWEEN 1 AND 102400;
    SET pgbloom.cache_size = 0; SELECT cached();
    SELECT sum(popcount(b & b)) FROM many, LATERAL generate_series(g, g + 3) \gset
    SELECT total_bytes - 8192 FROM pg_backend_memory_contexts WHERE name = 'pgbloom held values';
    SQL

is(session(<<~'SQL'), 't|t|t|t t 0|0', 'pgbloom_cache_info counts, and DISCARD ALL empties the cache');
    SET pgbloom.cache_size = '500kB';
    SELECT sum(popcount(b & b)) FROM many, LATERAL generate_series(g, g + 3) \gset
    SELECT bytes BETWEEN 400000 AND 512000, hits > 0, misses >= 60, evictions > 40 FROM pgbloom_cache_info();
    SELECT bytes > 0 FROM pgbloom_cache_info();
    DISCARD ALL;
    SELECT bytes, cached() FROM pgbloom_cache_info();
    SQL

# Buffers that a query touches, with the cache off, the second time that it runs.
sub buffers {
    my $plan = $node->safe_psql('postgres',
        "SET pgbloom.cache_size = 0; $_[0] \\g /dev/null\n EXPLAIN (ANALYZE, BUFFERS) $_[0]");
    return ($plan =~ /shared hit=(\d+)/)[0];
}

$node->safe_psql('postgres', 'CREATE TABLE large AS SELECT make(0, 1500000) AS b');
my $whole = buffers('SELECT length(b::bytea) FROM large');
cmp_ok(buffers("SELECT $_ FROM large"), '<', $whole / 5, "$_ reads slices")
  for 'popcount(b)', 'b @> 6400000', 'bitmap_page(b, 10, 700000)', 'bitmap_clip(b, 6400000, 6410000)';
cmp_ok(buffers('SELECT count(*) FROM generate_series(1, 20000) g WHERE g * 4000 <@ (SELECT b FROM large)'),
    '<', 5 * $whole, 'a scan does not read its operand for each row');

is(session(<<~'SQL'), 't', 'call sites share a value that is too large for the cache');
    SET pgbloom.cache_size = '1MB';
    SELECT format('SELECT max(CASE WHEN g = 2000 THEN (SELECT total_bytes FROM pg_backend_memory_contexts
                                                       WHERE name = ''pgbloom held values'' AND g > 0) END)
                          BETWEEN 3e6 AND 4e6
                   FROM generate_series(1, 2000) g, large WHERE %s', string_agg(format('NOT b @> (64 * g + %s)', n), ' AND '))
    FROM generate_series(1, 10) n \gexec
    SQL

$node->safe_psql('postgres', <<~'SQL');
    CREATE TABLE spaced (k int, b bitmap);
    SELECT set_next_oid(4096000); INSERT INTO spaced VALUES (1, make(0));
    SELECT set_next_oid(8192000); INSERT INTO spaced VALUES (2, make(0));
    SQL
cmp_ok(buffers(<<~'SQL'), '<', 500, 'values with similar ids do not crowd each other out');
    SELECT count(*) FROM generate_series(0, 640000, 64) g
    WHERE g <@ (SELECT b FROM spaced WHERE k = 1) AND g <@ (SELECT b FROM spaced WHERE k = 2)
    SQL

done_testing();
