# Filters that other programs wrote: the Parquet project's test file, and DuckDB's if it is on the
# PATH.
use strict;
use warnings;
use Pgbloom qw(start_node data_file);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('parquet');
sub query { return $node->safe_psql('postgres', $_[0]); }

sub import_filter {
    my ($path, $offset, $length, $type) = @_;
    open my $file, '<:raw', $path or die "$path: $!";
    seek $file, $offset, 0;
    read $file, my $bytes, $length;
    return "bloom_from_parquet('\\x" . unpack('H*', $bytes) . "', '$type')";
}

SKIP: {
    my $path = data_file('parquet-bloom/bloom_filter.xxhash.bin')
      or skip 'the public data is missing', 1;
    my $words = "ARRAY['hello', 'parquet', 'bloom', 'filter']";
    is(query("SELECT f @> ALL ($words), f @> 'other', bloom_add_all(f, $words)::bytea = f::bytea,
                     bloom_count(f) FROM " . import_filter($path, 0, 1040, 'text') . ' f'),
        't|f|t|4', 'the test file holds its four strings, and adding them changes no bit');
}

# An imported filter takes more keys, and merges with any filter of its kind.
my $empty = "'\\x1580081c1c00001c1c00001c1c000000" . '00' x 512 . "'";
is(query(<<"SQL"), 't|t|t|f|t', 'integers hashed both ways');
SELECT f @> ALL (keys), (f | g) @> ALL (keys || 9::int8), bloom_add(g | f, 10) @> ALL ('{1,9,10}'::int[]),
       f @> 4294967297, (f & g) @> 1 AND (g & f) @> 1
FROM (SELECT '{1,-5,5000000000}'::int8[]) s (keys),
     bloom_add_all(bloom_from_parquet($empty, 'integer'), keys) f, bloom_add_all(NULL, ARRAY[1, 9]) g
SQL
is(query("SELECT bloom_add(f, 'a '::varchar) @> 'a'::char(3), bloom_add(f, 'a'::char) @> 'a '::varchar
          FROM bloom_from_parquet($empty, 'text') f"), 't|t', 'padded text');

SKIP: {
    skip 'duckdb is not on the PATH', 12 unless grep { -x "$_/duckdb" } split /:/, $ENV{PATH};

    # Each column's value for a number i, in DuckDB's SQL and in PostgreSQL's.
    my %columns = (
        integer => ['(i * 7 - 5000)::integer'],
        bigint => ['(i * 7000000001 - 5000)::bigint'],
        text => ["'caf' || chr(233) || i || repeat(' ', (i % 3)::integer)"],
        bytea => ["unhex(md5(i::text) || '20')", "decode(md5(i::text) || '20', 'hex')"],
        uuid => ['md5(i::text)::uuid']);
    my $path = PostgreSQL::Test::Utils::tempdir() . '/keys.parquet';

    for my $type (sort keys %columns) {
        my ($theirs, $ours) = @{ $columns{$type} }[0, -1];
        my ($place, $errors) = run_command(['duckdb', '-csv', '-noheader', '-c',
            "COPY (SELECT $theirs AS key FROM range(2000) a (i), range(30) b) TO '$path';
             SELECT bloom_filter_offset, bloom_filter_length FROM parquet_metadata('$path')"]);
        my ($offset, $length) = $place =~ /^(\d+),(\d+)/ or die "no filter: $place $errors";
        my $filter = import_filter($path, $offset, $length, $type);
        my $hits = "SELECT count(*) FROM $filter f, generate_series(%d::int8, %d) i WHERE f @> ($ours)";

        $hits =~ s/% /%% /g;
        is(query(sprintf $hits, 0, 1999), 2000, "$type: every value is present");
        cmp_ok(query(sprintf $hits, 2000, 3999), '<', 60, "$type: others are not");
        is(query(sprintf $hits =~ s/'$type'/$type eq 'bigint' ? "'integer'" : "'bigint'"/er, 0, 1999),
            2000, "$type: also under the other width") if $type =~ /int/;
    }
}

done_testing();
