# Public data against the values published with it, and COPY in both directions.
use strict;
use warnings;
use Test::More;
use PostgreSQL::Test::Utils;
use Pgbloom qw(start_node data_file);

my $node = start_node('data');
sub query { return $node->safe_psql('postgres', $_[0]) }

my %census = (
    'census-income' => '6922021|199523|1206089|11330618',
    'census1881' => '1003861|988653|23|2007665');

for my $name (sort keys %census) {
  SKIP: {
        my $file = data_file("census/$name.tsv.xz") or skip("$name is missing", 1);
        is(query(<<~"SQL"), $census{$name}, $name);
            CREATE TEMP TABLE sets (i int, b bitmap);
            \\copy sets FROM PROGRAM 'xz -dc "$file"'
            SELECT sum(popcount(x.b)), popcount(bit_or(x.b)), sum(popcount(x.b & y.b)), sum(popcount(x.b # y.b))
            FROM sets x LEFT JOIN sets y ON y.i = x.i + 1;
            SQL
    }
}

my %format = (
    'bitmapwithoutruns' => '200100|0|799999|120004750000',
    'bitmapwithruns' => '200100|0|799999|120004750000',
    'bitmap64' => '1032769|0|281474976710656|4576943345919712',
    'portable_bitmap64' => '188424|0|4295557118|404677942915082');

for my $name (sort keys %format) {
  SKIP: {
        my $file = data_file("roaring-format/$name.bin") or skip("$name is missing", 1);
        my $hex = unpack 'H*', slurp_file($file);
        is(query(<<~"SQL"), "$format{$name}|t", $name);
            SELECT popcount(b), bitmap_min(b), bitmap_max(b), (SELECT sum(m) FROM unnest(b) m), b = bytes::bitmap
            FROM (SELECT t::bitmap, t::bytea FROM (VALUES ('\\x$hex')) v(t)) s(b, bytes)
            SQL
        is(query("SELECT bitmap_to_roaring32('\\x$hex') = '\\x$hex'"), 't', 'written back unchanged')
          if $name eq 'bitmapwithruns';
    }
}

my $folder = PostgreSQL::Test::Utils::tempdir;
query(<<~'SQL');
    CREATE TABLE original AS
    SELECT n, (SELECT bitmap_agg(hashint4(g) / n) FROM generate_series(2, n) g) AS b
    FROM unnest('{1,2,1001,1002,100000}'::int[]) n;
    CREATE TABLE copied (LIKE original);
    SQL
for my $format (qw(text csv binary)) {
    is(query(<<~"SQL"), '5', "COPY as $format");
        TRUNCATE copied;
        \\copy original TO '$folder/$format' (FORMAT $format)
        \\copy copied FROM '$folder/$format' (FORMAT $format)
        SELECT count(*) FROM original o JOIN copied c USING (n) WHERE o.b::bigint[] = c.b::bigint[];
        SQL
}

my (undef, undef, $error) = $node->psql('postgres', <<~"SQL");
    \\copy (SELECT 1, substr('{1,2,9}'::bitmap::bytea, 1, 32)) TO '$folder/cut' (FORMAT binary)
    \\copy copied FROM '$folder/cut' (FORMAT binary)
    SQL
like($error, qr/end before the bitmap does/, 'a cut value in a binary COPY is refused');

(undef, undef, $error) = $node->psql('postgres', <<~"SQL");
    \\copy (SELECT 1, bitmap_to_roaring32('{-1,5}', signed => true)) TO '$folder/signed' (FORMAT binary)
    \\copy copied FROM '$folder/signed' (FORMAT binary)
    SQL
like($error, qr/bitmap_from_roaring32/, 'so is a 32-bit value whose sign matters');

my ($script) = slurp_file('docs/bitmap.md') =~ /^(BEGIN;\n\\lo_import .*?)^```/ms;
append_to_file("$folder/ids.csv", join '', "\xEF\xBB\xBF", map { sprintf qq{"%d",,\r\n}, 3 * $_ } 1 .. 1_000_000);
query('CREATE TABLE audience (tag text, users bitmap)');
query("\\cd '$folder'\n$script");
is(query(<<~'SQL'), 't|0', "the manual's script loads a million ids that a spreadsheet saved");
    SELECT users = (SELECT bitmap_agg(3 * g) FROM generate_series(1, 1000000) g),
           (SELECT count(*) FROM pg_largeobject_metadata)
    FROM audience
    SQL

done_testing();
