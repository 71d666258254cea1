# A mixed pgbench load, with cancels at random points and with errors, leaves backend memory flat.
# LOAD_SECONDS runs it for that long, at LOAD_RATE transactions a second.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Pgbloom qw(start_node);

# The cache is small, so that it is full from the start. Temporary tables' buffers fill later, and
# are left out of the contexts' sum.
my $node = start_node('load', conf => <<~'CONF');
    pgbloom.cache_size = 128kB
    temp_buffers = 800kB
    log_statement = none
    log_min_messages = log
    CONF

$node->safe_psql('postgres', "\\set n 6000\n" . slurp_file('test/t/harden_jobs.sql') . <<~"SQL" . <<~'SQL');
    CREATE FUNCTION cancel_after(microseconds int) RETURNS void
    AS '$ENV{PGBLOOM_MODULES}/cancel_after' LANGUAGE c;
    SQL
    CREATE TABLE mistakes (number serial, query text);
    INSERT INTO mistakes (query) VALUES
        ('SELECT bitmap_shift(b, 9223372036854775000) FROM sets'),
        ('SELECT left(b::text, -2)::bitmap FROM sets'),
        ('SELECT left(f::text, -2)::bloomfilter FROM sets'),
        ('SELECT left(v::text, -2)::bsi FROM amounts'),
        ($$SELECT bitmap_eval(tag, b, 't1 & !typo') FROM sets$$),
        ('SELECT bit_or(f) | bloom_agg(tag) FROM sets'),
        ('SELECT bitmap_agg(spread / (5000 - id)), bloom_agg(id), bsi_agg(id, id) FROM ids'),
        ('SELECT sum(1 / (kind - 2)) FROM ids WHERE id <@ (SELECT bit_or(b) FROM sets)');

    -- An error either ends a subtransaction or, in the one form that pgbench lives through, the
    -- whole transaction.
    CREATE FUNCTION step(mode text, pick int, delay int, aborts boolean) RETURNS void
    LANGUAGE plpgsql AS $$
    DECLARE
        job jobs := (SELECT j FROM jobs j WHERE number = 1 + pick % (SELECT count(*) FROM jobs));
    BEGIN
        ASSERT NOT EXISTS (SELECT FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql_tmp' || pg_backend_pid() || '.%'),
            'a temporary file was left';
        IF mode = 'mistake' THEN
            PERFORM answer_to(query) FROM mistakes
            WHERE number = 1 + pick % (SELECT count(*) FROM mistakes);
            RAISE 'mistake % was accepted', pick;
        ELSIF mode = 'cancel' THEN
            PERFORM cancel_after(delay);
        END IF;
        LOOP
            ASSERT answer_to(job.query) = job.answer, job.name;
            EXIT WHEN mode = 'work';
        END LOOP;
    EXCEPTION WHEN query_canceled OR data_exception OR datatype_mismatch OR undefined_object THEN
        ASSERT mode = CASE SQLSTATE WHEN '57014' THEN 'cancel' ELSE 'mistake' END, SQLERRM;
        IF aborts THEN
            RAISE serialization_failure;
        END IF;
    END $$;

    -- Contexts show small leaks; the resident size shows memory that is outside them.
    CREATE TABLE samples (number serial, pid int, contexts bigint, resident bigint);
    CREATE FUNCTION sample() RETURNS void LANGUAGE sql AS $$
        INSERT INTO samples (pid, contexts, resident)
        SELECT pg_backend_pid(), sum(used_bytes),
               substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)')::bigint * 1024
        FROM pg_backend_memory_contexts WHERE name <> 'LocalBufferContext'
    $$;
    SQL

my $script = $node->basedir . '/mixed.pgbench';
PostgreSQL::Test::Utils::append_to_file($script, <<~'PGBENCH');
    \set pick random(0, 1000000)
    \set delay random(1, 4000)
    \set mode random(1, 3)
    \set aborts random(0, 1)
    SELECT sample();
    SELECT step((ARRAY['work', 'cancel', 'mistake'])[:mode], :pick, :delay, :aborts = 1);
    UPDATE sets SET b = b # '{}' WHERE tag = 't' || :pick % 40;
    PGBENCH

my @length = $ENV{LOAD_SECONDS}
  ? ("--time=$ENV{LOAD_SECONDS}", '--rate=' . ($ENV{LOAD_RATE} // 100)) : '--transactions=400';
$node->command_checks_all(
    [qw(pgbench --no-vacuum --client=2 --random-seed=1), "--file=$script", @length, 'postgres'],
    0, [qr/failed transactions: [1-9]/], [qr/\A(?!.*aborted)/s], 'every answer is right, between cancels and errors');

# For each backend: the medians of the second quarter of its samples, and of the last.
my @backends = split /\n/, $node->safe_psql('postgres', <<~'SQL');
    SELECT sum(n), array_to_string(array_agg(contexts ORDER BY quarter) FILTER (WHERE quarter % 2 = 0) ||
                                   array_agg(resident ORDER BY quarter) FILTER (WHERE quarter % 2 = 0), '|')
    FROM (SELECT pid, quarter, count(*) AS n,
                 percentile_disc(0.5) WITHIN GROUP (ORDER BY contexts) / 1024 AS contexts,
                 percentile_disc(0.5) WITHIN GROUP (ORDER BY resident) / 1024 AS resident
          FROM (SELECT *, ntile(4) OVER (PARTITION BY pid ORDER BY number) AS quarter FROM samples) s
          GROUP BY pid, quarter) q
    GROUP BY pid
    SQL
is(scalar @backends, 2, 'two backends ran throughout');
for (@backends) {
    my ($count, $early, $late, $early_resident, $late_resident) = split /\|/;

    diag "$count transactions: contexts $early to $late kB, resident $early_resident to $late_resident kB";
    cmp_ok($late - $early, '<', 256, 'memory contexts are flat');
  SKIP: {
        skip 'the sanitizers hold on to freed memory', 1 if $ENV{SANITIZE};
        cmp_ok($late_resident - $early_resident, '<', 4096, 'the resident size is flat');
    }
}

done_testing();
