# Filter tables under racing writers, and under steady traffic over several periods of "keep".
use strict;
use warnings;
use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('filter_table_traffic', conf => "jit = off\ndeadlock_timeout = 100ms");

# The batches overlap, come in any order, and make the tables grow. A deadlock would be counted.
for my $case ([ 'bits', '', 'READ COMMITTED' ], [ 'counters', ', counting => true', 'READ COMMITTED' ],
    [ 'stamps', ", keep => '1 day'", 'READ COMMITTED' ], [ 'repeatable', '', 'REPEATABLE READ' ],
    [ 'serializable', ', counting => true', 'SERIALIZABLE' ], [ 'indexed', '', 'READ COMMITTED' ])
{
    my ($table, $options, $level) = @$case;
    $node->safe_psql('postgres', <<~"END");
        SELECT bloom_table_create('$table', 'int', 1, 1e-9 $options);
        CREATE TABLE ${table}_log (added int[], new int[]);
        END
    $node->safe_psql('postgres', 'CREATE INDEX ON indexed (length(data))') if $table eq 'indexed';
    my $script = <<~"END";
        \\set size random(0, 1) * 300 + 1
        \\set undo random(0, 4)
        BEGIN ISOLATION LEVEL $level;
        INSERT INTO ${table}_log SELECT keys, bloom_table_add_all('$table', keys)
        FROM (SELECT ARRAY(SELECT (random() * 30000)::int FROM generate_series(1, :size))) k (keys);
        \\if :undo = 0
            ROLLBACK;
        \\else
            COMMIT;
        \\endif
        END
    $node->pgbench('--no-vacuum --client=4 --transactions=40 --max-tries=10000 --failures-detailed',
        0, [qr{processed: 160/160}], [qr{\A\z}], $table, { "race_$table" => $script });
    is($node->safe_psql('postgres', <<~"END"), 't|t', "$table: each committed key was new once, and no other is there");
        SELECT ARRAY(SELECT unnest(new) FROM ${table}_log ORDER BY 1) = keys,
               ARRAY(SELECT n FROM generate_series(0, 30000) n WHERE bloom_table_contains('$table', n)) = keys
        FROM (SELECT ARRAY(SELECT DISTINCT unnest(added) FROM ${table}_log ORDER BY 1)) k (keys)
        END
}

$node->pgbench(
    '--no-vacuum --client=4 --transactions=20', 0, [qr{processed: 80/80}], [qr{\A\z}], 'removals',
    {
        race_remove => <<~'END',
            SELECT ARRAY(SELECT (random() * 30000)::int FROM generate_series(1, 300))::text AS keys \gset
            SELECT bloom_table_add_all('counters', ':keys'::int[]);
            SELECT 1 / (cardinality(bloom_table_remove_all('counters', ':keys'::int[])) = 300)::int;
            END
    });
is($node->safe_psql('postgres', <<~'END'), 't', 'racing removals lose no other add');
    SELECT bool_and(bloom_table_contains('counters', key)) FROM counters_log, unnest(added) key
    END
unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/deadlock detected/, 'no calls deadlocked');

# Each answer is judged by the clock around its add and its probe, so a slow machine cannot fail it.
# At this rate there is no false positive. Key 0 is added again and again.
$node->safe_psql('postgres', <<~'END');
    SELECT bloom_table_create('recent', 'int', 2100, 1e-9, keep => '400 ms');
    CREATE TABLE batch (first int, began timestamptz, ended timestamptz);
    CREATE TABLE answer (found boolean, at_least interval, at_most interval);
    CREATE TABLE size (round int, shards bigint);
    CREATE PROCEDURE traffic() LANGUAGE plpgsql AS $$
    DECLARE
        began timestamptz;
        b batch;
        found boolean;
    BEGIN
        FOR round IN 1..120 LOOP
            began := clock_timestamp();
            PERFORM bloom_table_add_all('recent', ARRAY(SELECT generate_series(round * 100, round * 100 + 99)) || 0);
            DELETE FROM batch WHERE first = 0;
            INSERT INTO batch VALUES (round * 100, began, clock_timestamp()), (0, began, clock_timestamp());
            INSERT INTO size SELECT round, count(*) FROM recent;
            COMMIT;
            PERFORM pg_sleep(0.02);
            FOR b IN TABLE batch LOOP
                began := clock_timestamp();
                found := bloom_table_contains('recent', b.first);
                INSERT INTO answer VALUES (found, began - b.ended, clock_timestamp() - b.began);
            END LOOP;
        END LOOP;
    END $$;
    CALL traffic();
    END
is($node->safe_psql('postgres', <<~'END'), 't|t', 'keys stay for the period, and go within a quarter more');
    SELECT bool_and(found) FILTER (WHERE at_most <= '400 ms'), bool_and(NOT found) FILTER (WHERE at_least >= '500 ms')
    FROM answer
    END
is($node->safe_psql('postgres', 'SELECT max(shards) < 1.2 * min(shards) FROM size'), 't', 'the size levels off');

# Longer than a stamp can count.
is($node->safe_psql('postgres', <<~'END'), "\n0|f\n100", 'an idle table forgets, and then takes keys again');
    SELECT pg_sleep(0.9);
    SELECT estimated_keys, bloom_table_contains('recent', 0) FROM bloom_table_info('recent');
    SELECT cardinality(bloom_table_add_all('recent', ARRAY(SELECT generate_series(12000, 12099))));
    END

done_testing();
