# What docs/migration.md says about pg_roaringbitmap is true of the real extension.
use strict;
use warnings;
use Pgbloom qw(start_node has_extension);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('roaringbitmap', conf => 'roaringbitmap.output_format = array');
plan skip_all => 'pg_roaringbitmap is not installed' if !has_extension($node, 'roaringbitmap');

my $page = slurp_file('docs/migration.md');

sub sql {
    return $node->safe_psql('postgres', $_[0]);
}

sql(<<~'END');
    CREATE EXTENSION roaringbitmap;
    CREATE TABLE list (name text, ids bigint[], narrow boolean DEFAULT true);
    INSERT INTO list VALUES
        ('null', NULL), ('empty', '{}'), ('signs', '{-2147483648,-7,-1,0,2,2147483647}'),
        ('array', ARRAY(SELECT generate_series(-200000, 200000, 97))),
        ('bitset', ARRAY(SELECT generate_series(-15000, 15000, 3))),
        ('run', ARRAY(SELECT generate_series(-5000, 5000)));
    INSERT INTO list VALUES
        ('extremes', '{-9223372036854775808,-4294967297,4294967295,9223372036854775807}', false),
        ('as many high words as a 32-bit cookie',
         ARRAY(SELECT g::bigint << 32 FROM generate_series(-6000, 6345) g), false);
    END

my ($either, $narrow_only) = $page =~ /^(ALTER TABLE audience .*;)$/mg;
for my $case (
    [ $either, rb => 'ids::int[]', 'narrow' ],
    [ $narrow_only, rb => 'ids::int[]', 'narrow' ],
    [ $either, rb64 => 'ids', 'true' ])
{
    my ($alter, $rb, $ids, $fits) = @$case;
    is(sql(<<~"END"), 'bitmap|t', "$rb: $alter");
        CREATE TEMP TABLE audience AS
            SELECT ids, users
            FROM list, ${rb}_build($ids) built,
                 LATERAL (VALUES (built), (${rb}_runoptimize(built)),
                     ((built | 123456789) - 123456789)) v(users)
            WHERE $fits;
        $alter
        SELECT pg_typeof(users), bool_and(users::bigint[] IS NOT DISTINCT FROM ids)
            FROM audience GROUP BY 1;
        END
}

# The rows of the mapping table: their spellings, and ours.
my ($table) = $page =~ /^### Functions and operators(.*?)^###/ms;
my @rows = map {
    my ($theirs, $ours, $difference) = map { s/\\\|/|/gr } (split /(?<!\\)\|/)[ 1 .. 3 ];
    [ [ $theirs =~ /`(.*?)`/g ], $ours =~ /`(.*?)`/, $difference ]
} $table =~ /^(\| `.*)$/mg;
my @spellings = map { @{ $_->[0] } } @rows;

my %mapped = map { $_ => 1 } map { /^(rb_\w+)/ ? $1 : /^\w+ (\S+) \w+$/ } @spellings;
my @surface = split /\n/, sql(<<~'END');
    SELECT replace(proname, 'rb64_', 'rb_') FROM pg_proc
    WHERE proname ~ '^rb(64)?_' AND 'internal'::regtype <> ALL (proargtypes::oid[])
    UNION SELECT oprname FROM pg_operator WHERE oprcode::text ~ 'rb(64)?_'
    END
is_deeply([ sort grep { !$mapped{$_} } @surface ], [qw(rb_from_roaringbitmap rb_to_roaringbitmap)],
    'the table has every function and operator, but for the casts between widths');

sql(<<~'END');
    CREATE TABLE arguments (a text, b text, id int, ids int[], lo bigint, hi bigint, n bigint, skip bigint);
    INSERT INTO arguments VALUES
        ('{5,6,7,9,20,70000}', '{6,9,11}', 9, '{3,1,3}', 6, 21, 2, 1),
        ('{5,6,7,9,20,70000}', '{5,70000}', 8, '{}', 0, 30, 3, 0),
        ('{7,9,12}', '{7,9,12}', 12, '{4}', 7, 13, 1, 2),
        ('{7,8}', '{70000}', 0, '{70000}', 7, 9, 1, 0);
    END

# Evaluates each expression over the arguments, with a and b as the given type.
sub answers {
    my ($type, @expressions) = @_;
    my ($a_column, $b_column) = map { "${_}::$type AS $_" } qw(a b);
    my $from = "(SELECT $a_column, $b_column, id, ids, lo, hi, n, skip FROM arguments) t";
    return split /\n/, sql(join '',
        map { "SELECT string_agg(x::text, ' ') FROM (SELECT $_ AS x FROM $from) s;" } @expressions);
}

my @ours = answers('bitmap', map { ($_->[1]) x @{ $_->[0] } } @rows);
my @narrow = answers('roaringbitmap', @spellings);
my @wide = answers('roaringbitmap64', map { s/rb_/rb64_/r } @spellings);
is_deeply([ $narrow[$_], $wide[$_] ], [ ($ours[$_]) x 2 ], $spellings[$_]) for 0 .. $#spellings;

# With each argument NULL in turn, a row gives their answer, or says what it ignores or leaves open.
sql(<<~'END');
    TRUNCATE arguments;
    INSERT INTO arguments
    SELECT r.* FROM (SELECT '{"a": "{5,9}", "b": "{9}", "id": 9, "ids": [1], "lo": 6, "hi": 21, "n": 2, "skip": 0}'::jsonb) v(j),
                    jsonb_object_keys(j) k, jsonb_populate_record(NULL::arguments, j - k) r;
    END
my @strict = grep { $_->[2] !~ /A NULL \w+ is (?:ignored|open)/ } @rows;
is_deeply([ answers('bitmap', map { "coalesce(($_->[1])::text, 'null')" } grep { $_->[1] !~ /^unnest/ } @strict) ],
    [ answers('roaringbitmap', map { "coalesce(($_->[0][0])::text, 'null')" } grep { $_->[1] !~ /^unnest/ } @strict) ],
    'NULL arguments');

my (undef, undef, $ambiguous) = $node->psql('postgres', 'PREPARE p AS SELECT id <@ $1 FROM arguments');
like($ambiguous, qr/operator is not unique/, 'an untyped parameter could be either type');
is(sql(q{PREPARE p AS SELECT 9 <@ $1::bitmap; EXECUTE p('{9}')}), 't', 'and a cast settles it');

# The stated differences: their expression and its value, then ours.
for my $case (
    [ q{rb_or('{1}', NULL)}, '', q{'{1}'::bitmap | NULL::bitmap}, '{1}' ],
    [ q{rb_remove('{1}', NULL)}, '', q{'{1}'::bitmap - NULL::int}, '{1}' ],
    [ q{rb_shiftleft('{0,5}', 1)}, '{4}', q{bitmap_shift('{0,5}', -1)}, '{-1,4}' ],
    [ q{rb_shiftright('{2147483647}', 1)}, '{-2147483648}',
        q{bitmap_shift('{2147483647}', 1)}, '{2147483648}' ],
    [ q{rb_build('{1,NULL}')}, 'error', q{'{1,NULL}'::int[]::bitmap}, '{1}' ],
    [ q{rb_max('{-7,2}')}, -7, q{bitmap_max('{-7,2}')}, 2 ],
    [ q{rb64_to_array('{-7,2}')}, '{2,-7}', q{'{-7,2}'::bitmap::bigint[]}, '{-7,2}' ],
    [ q{rb_range('{-7,2}', -9, 9)}, '{2}', q{bitmap_clip('{-7,2}', -9, 9)}, '{-7,2}' ],
    [ q{rb64_range('{2}', 1, 0)}, '{2}', q{bitmap_clip('{2}', 1, 0)}, '{}' ],
    [ q{rb_jaccard_dist('{}', '{}')}, 'NaN', q{bitmap_jaccard('{}', '{}')}, 1 ],
    [ q{rb_select('{1,2,3}', 2, 2, true)}, '{1,2}', q{bitmap_page('{1,2,3}', 2, 2, true)}, '{1}' ],
    [ q{rb_select('{1}', -1)}, '{}', q{bitmap_page('{1}', -1)}, 'error' ],
    [ q{rb_build_agg(1) WHERE false}, '', q{bitmap_agg(1) WHERE false}, '{}' ],
    [ q{rb_or_cardinality_agg('{1}') WHERE false}, '', q{popcount(bit_or('{1}'::bitmap)) WHERE false}, 0 ],
    [ q{roaringbitmap(rb_build('{1}')::bytea || '\x00')}, '{1}',
        q{(rb_build('{1}')::bytea || '\x00')::bitmap}, 'error' ],
    [ q{rb_build('{-1}')}, '{-1}', q{rb_build('{-1}')::bytea::bitmap}, 'error' ])
{
    my ($theirs, $their_value, $ours, $our_value) = @$case;
    my (undef, $output) = $node->psql('postgres', join('', map { <<~"END" } $theirs, $ours), on_error_stop => 0);
        SELECT $_;
        \\if :ERROR
        \\echo error
        \\endif
        END
    is($output, "$their_value\n$our_value", $theirs);
}

is(sql(<<~'END'), 't', 'its hex text loads');
    SET roaringbitmap.output_format = bytea;
    SELECT bool_and(rb64_build(ids)::text::bitmap = ids::bitmap)
        AND rb_build('{1,70000}')::text::bitmap = '{1,70000}'
    FROM list
    END

done_testing();
