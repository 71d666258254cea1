# Under a memory cap, limits are refused before they allocate, and running out of memory is an error
# after which the same connection gives right answers.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Pgbloom qw(start_node);

plan skip_all => 'the sanitizers reserve more memory than any cap' if $ENV{SANITIZE};

# With fixed thresholds, glibc gives freed memory back, so a cap binds alike after every statement.
local @ENV{qw(MALLOC_MMAP_THRESHOLD_ MALLOC_TRIM_THRESHOLD_ MALLOC_TOP_PAD_)} = (65536, 65536, 0);

my $node = start_node('memory', conf => <<~'CONF');
    autovacuum = off
    jit = off
    max_parallel_workers_per_gather = 0
    log_statement = none
    CONF
$node->safe_psql('postgres', "\\set n 100000\n" . slurp_file('test/t/harden_jobs.sql'));

# psql commands that cap the backend's private memory: at 1 GB, or so many kB above what it has.
my $gigabyte = "\\! prlimit --pid \$BACKEND --data=1000000000:\n";

sub room_for {
    my ($kb) = @_;
    return "\\! prlimit --pid \$BACKEND --data=\$(awk '/^VmData/ { print (\$2 + $kb) * 1024 }' "
      . "/proc/\$BACKEND/status):\n";
}

# Runs a script in one connection, and returns its lines. A lost connection cuts them short.
sub capped {
    my (undef, $out) = $node->psql('postgres', <<~"SQL", on_error_stop => 0);
        SELECT pg_backend_pid() AS pid \\gset
        \\setenv BACKEND :pid
        $gigabyte $_[0]
        SQL
    return split /\n/, $out;
}

# A query that prints its answer, or else its error's code.
sub attempt { return "$_[0];\n\\if :ERROR\n\\echo :SQLSTATE\n\\endif\n" }

$node->safe_psql('postgres', <<~'SQL');
    CREATE TABLE indexed (b bitmap, t text);
    CREATE INDEX ON indexed USING gin (b);
    CREATE INDEX ON indexed USING bitmap (t);
    CREATE FUNCTION refusal(query text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        hint text;
    BEGIN
        EXECUTE query;
        RETURN 'accepted';
    EXCEPTION WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        RETURN SQLSTATE || ' ' || SQLERRM || CASE WHEN hint <> '' THEN ', with a hint' ELSE '' END;
    END $$;
    SQL

# Each request, and what its message must name.
my @limits = (
    ['SELECT bitmap_range(0, 4611686018427387904)', '500 MB'],
    ['SELECT bitmap_range(0, 2400000000000)', '500 MB'],
    [q{SELECT '{[0,9),[10,2400000000000)}'::int8multirange::bitmap}, '500 MB'],
    ['SELECT bitmap_range(0, 135000000)::bigint[]', 'array'],
    ['SELECT bitmap_range(0, 135000000)::integer[]', 'array'],
    [q{SELECT ('x' || repeat('5', 25000001))::varbit::bitmap::int8multirange}, 'multirange'],
    [q{SELECT '{2147483648}'::bitmap::varbit}, 'bit string'],
    ['INSERT INTO indexed (b) VALUES (bitmap_range(0, 10000001))', 'GIN'],
    [q{INSERT INTO indexed (t) VALUES (repeat('x', 1997))}, 'bitmap index'],
    ['SELECT bitmap_sample(bitmap_range(0, 1e10::bigint), 5e9::bigint, 1)', '500 MB'],
    [q{SELECT bitmap_split(bitmap_range(0, 1e10::bigint), '{1,1}', 1)}, '500 MB'],
    [q{SELECT bitmap_split(range_agg(int8range(k << 16, (k << 16) + 3000))::bitmap, array_fill(1, '{10000}'), 1)
       FROM generate_series(1::bigint, 70000) k}, '500 MB'],
    [q{SELECT bitmap_split('{1}', array_fill(1, '{10001}'), 1)}, '10000 parts'],
    [q{SELECT bitmap_eval('a', '{1}', repeat('a|', 125000) || 'a')}, '250000 bytes'],
    [q{SELECT bitmap_eval('a', '{1}', repeat('(', 101) || 'a' || repeat(')', 101))}, 'character 101'],
    ['SELECT bloom_empty(1e15)', '500 MB'],
    ['SELECT bloom_empty(4e8)', '500 MB'],
    ['SELECT bloom_agg(1, 4e8)', '500 MB'],
    ['SELECT counting_bloom_empty(1e8)', '500 MB'],
    ['SELECT counting_bloom_agg(1, 1e8)', '500 MB'],
    ['SELECT bloom_classic(4000000001, 3)', '500 MB'],
    ['SELECT bloom_agg(ROW(' . join(',', 1 .. 16) . '))', '15 fields'],
    ['SELECT bit_or(f) FROM (SELECT bloom_agg(id) f FROM ids GROUP BY id % 365) days', 'merged']);

my @refusals = capped(join '', map {"SELECT refusal(\$\$$_->[0]\$\$);\n"} @limits);
like(shift @refusals, qr/^54000 .*\Q$_->[1]\E.*, with a hint$/, $_->[0]) for @limits;

is_deeply(
    [   capped(
            attempt('SELECT count(f) FROM (SELECT counting_bloom_agg(id, 9e7) f FROM ids '
                  . 'WHERE id <= 4 GROUP BY id) g')
              . attempt('SELECT popcount(bitmap_agg(id)) FROM ids')) ],
    [53200, 100000],
    'values that are each within the limit exhaust 1 GB, and the connection goes on');

# The cap rises in steps, so that each job runs out of memory at several points.
my @rooms = map { int(32 * 1.8**$_) } 0 .. 9;

for (split /\n/, $node->safe_psql('postgres', 'SELECT number, name FROM jobs ORDER BY 1')) {
    my ($number, $name) = split /\|/;
    my $job = attempt("SELECT answer_to(query) = answer FROM jobs WHERE number = $number");
    my @outcomes =
      capped(join '', "LOAD 'pgbloom';\n", (map { room_for($_) . $job } @rooms), $gigabyte, $job);

    like("@outcomes", qr/^53200 (?:(?:53200|t) ){$#rooms}t$/, "$name: out of memory, or right");
    note "@outcomes";
}

# Here the library is not loaded yet, so memory can run out halfway through its start-up.
for my $name (qw(groups windows)) {
    my $job = attempt("SELECT answer_to(query) = answer FROM jobs WHERE number = " .
          $node->safe_psql('postgres', "SELECT number FROM jobs WHERE name = '$name'"));
    my @outcomes = capped(join '', (map { room_for($_) . $job } 96, 153, 245), $gigabyte, $job);

    is($outcomes[-1], 't', "$name: right after a failed start-up");
}

unlike(slurp_file($node->logfile), qr/(FATAL|PANIC|WARNING): |terminated by signal/, 'a clean log');

done_testing();
