# A connection's first query, which loads the library, and a switch that is set for the whole server.
use strict;
use warnings;
use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('planner_first');

$node->safe_psql('postgres', <<~'END');
    CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10000);
    CREATE TABLE high PARTITION OF t FOR VALUES FROM (10000) TO (20000);
    INSERT INTO t SELECT generate_series(0, 19999);
    ANALYZE t;
    CREATE FUNCTION members() RETURNS bitmap STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN '{7}'; END $$;
    CREATE FUNCTION keys() RETURNS bloomfilter STABLE RETURN (SELECT bloom_agg(7));
    CREATE VIEW seventh AS SELECT * FROM t WHERE id <@ '{7}'::bitmap;
    END

sub first_plan {
    my ($query) = @_;
    return $node->safe_psql('postgres', "EXPLAIN SELECT FROM $query");
}

like(first_plan('t WHERE id + 0 <@ members()'), qr/Set Value/, 'a bitmap is hoisted');
like(first_plan('t WHERE id + 0 <@ keys()'), qr/Set Value/, 'a filter is hoisted');
like(first_plan('seventh'), qr/\ACustom Scan \(Bitmap Lookup\) on low/, 'partitions are pruned');

for my $change ('SET pgbloom.enable_lookup = off', 'RESET pgbloom.enable_lookup') {
    my $is_off = $change =~ /off/ ? 't' : 'f';

    $node->safe_psql('postgres', "LOAD 'pgbloom'; ALTER SYSTEM $change; SELECT pg_reload_conf();");
    $node->poll_query_until('postgres',
        "SELECT current_setting('pgbloom.enable_lookup', true) IS NOT DISTINCT FROM 'off'", $is_off);
    is(first_plan('seventh') =~ /Lookup/ ? 'f' : 't', $is_off, "ALTER SYSTEM $change");
}

done_testing();
