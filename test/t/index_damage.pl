# A damaged index file gives an error that names the index, and REINDEX mends it.
use strict;
use warnings;

use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('damage', conf => "autovacuum = off\nignore_checksum_failure = on");

# Block 0 is the metapage, 1 the only leaf and 2 the pending list. The leaf's first piece is a
# bitset for the value 0, and lies just before the page's 24-byte trailer.
my $trailer = 8192 - 24;
my $piece   = 8192 + $trailer - 40;

# A table whose name says so has 120 values, five times over. Its first piece is a packed one.
my $packed = 8192 + $trailer - 144;
my %damage = (
    magic    => [24,                   pack('L', 0),    qr/not a metapage/],
    version  => [28,                   pack('L', 3),    qr/has format version 3/],
    kind     => [8192 + $trailer + 16, pack('S', 3),    qr/Page 1 is of the wrong kind/],
    link     => [8192 + $trailer + 12, pack('L', 1),    qr/Page 1 has a wrong link/],
    sequence => [2 * 8192 + $trailer,  pack('Q', 9),    qr/pending list is broken/],
    size     => [$piece + 8,           pack('S', 9000), qr/damaged header/],
    value    => [$piece + 16,          pack('l', 5),    qr/out of order/],
    lost     => [$piece + 20,          pack('C', 0),    qr/has 116 live entries, and should have 120/],
    moved    => [$piece + 20,          pack('C', 0x55), qr/Column "a" does not match the table/],
    number   => [$piece - 40 - 32 - 2 * 24 - 72 + 36, pack('C', 0x55), qr/Column "a" does not match the table/],

    packed_places => [$packed + 34, pack('S', 500), qr/damaged header/],
    packed_bound  => [$packed + 24, pack('q', 100), qr/do not agree with its header/],
    packed_code   => [$packed + 36, pack('C', 2),   qr/Column "a" does not match the table/],
);

my %file = map {
    $_ => $node->data_dir . '/' . $node->safe_psql('postgres', <<"SQL")
CREATE TABLE t_$_ AS SELECT g % @{[ /packed/ ? 1000 : 2 ]} AS a FROM generate_series(1, 120) g;
CREATE INDEX i_$_ ON t_$_ USING bitmap (@{[ /packed/ ? 'a, a, a, a, a' : 'a' ]});
SELECT pg_relation_filepath('i_$_');
SQL
} keys %damage;

$node->stop;
for my $name (keys %damage) {
    open my $file, '+<:raw', $file{$name} or die "$file{$name}: $!";
    seek $file, $damage{$name}[0], 0;
    print $file $damage{$name}[1];
    close $file or die $!;
}
$node->start;

for my $name (sort keys %damage) {
    my (undef, undef, $error) = $node->psql('postgres', "SELECT bitmap_index_check('i_$name')");

    like($error, qr/ERROR:  bitmap index "i_$name".*$damage{$name}[2]/s, "damage is found: $name");
    is($node->safe_psql('postgres', "REINDEX INDEX i_$name; SELECT sum(entries) FROM bitmap_index_check('i_$name')"),
        $name =~ /packed/ ? 720 : 240, 'REINDEX mends it');
}

done_testing();
