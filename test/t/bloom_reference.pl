# A second implementation of docs/bloomfilter-format.md, which must agree with the first on the
# hash of every key kind and on every byte of a layer.
use strict;
use warnings;
no warnings 'portable';
use Pgbloom qw(start_node);
use Test::More;

# Arithmetic modulo 2^64.
sub product { use integer; my $r = $_[0] * $_[1]; no integer; return $r & ~0; }
sub sum { use integer; my $r = 0; $r += $_ for @_; no integer; return $r & ~0; }
sub rotate { return $_[0] << $_[1] | $_[0] >> (64 - $_[1]); }

my ($p1, $p2, $p3, $p4, $p5) = (0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f, 0x165667b19e3779f9,
    0x85ebca77c2b2ae63, 0x27d4eb2f165667c5);

# XXH64 with seed 0, for fewer than 32 bytes.
sub xxh64 {
    my ($bytes) = @_;
    my $h = sum($p5, length $bytes);
    while (length $bytes >= 8) {
        my $lane = product(rotate(product(unpack('Q<', substr $bytes, 0, 8, ''), $p2), 31), $p1);
        $h = sum(product(rotate($h ^ $lane, 27), $p1), $p4);
    }
    if (length $bytes >= 4) {
        my $lane = product(unpack('V', substr $bytes, 0, 4, ''), $p1);
        $h = sum(product(rotate($h ^ $lane, 23), $p2), $p3);
    }
    $h = product(rotate($h ^ product($_, $p5), 11), $p1) for unpack 'C*', $bytes;
    $h = product($h ^ $h >> 33, $p2);
    $h = product($h ^ $h >> 29, $p3);
    return $h ^ $h >> 32;
}

sub positions {
    my ($layout, $hashes, $bits, $hash) = @_;
    my @salts = (0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
        0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31);
    if ($layout == 1) {
        my $block = product($hash >> 32, $bits >> 8) >> 32;
        return map { 256 * $block + 32 * $_ + (product($hash, $salts[$_]) >> 27 & 31) } 0 .. 7;
    }
    return map {
        my $z = sum($hash, product($_, 0x9e3779b97f4a7c15));
        $z = product($z ^ $z >> 30, 0xbf58476d1ce4e5b9);
        $z = product($z ^ $z >> 27, 0x94d049bb133111eb);
        $z ^= $z >> 31;
        sum(product($z >> 32, $bits), product($z & 0xffffffff, $bits) >> 32) >> 32;
    } 1 .. $hashes;
}

my $node = start_node('reference');
sub bytes_of { return pack 'H*', substr $node->safe_psql('postgres', "SELECT $_[0]"), 2; }
sub header { return pack 'a2 C C Q< d< V V Q<', $_[0], 1, 1, @_[1 .. 5]; }

is(xxh64(''), 0xef46db3751d8e999, "XXH64's published vector");

for my $case (
    ['-2', 1, pack('q<', -2)],
    ["'hello'", 2, 'hello'],
    ["U&'h\\00e9  '", 2, "h\xc3\xa9"],
    ["'\\x00ff'::bytea", 3, "\0\xff"],
    ["uuid '00112233-4455-6677-8899-aabbccddeeff'", 4, pack('H*', '00112233445566778899aabbccddeeff')],
    ['-2.50', 5, '-2.5'],
    ['1e3', 5, '1000'],
    ['0.010', 5, '0.01'],
    ["'-inf'::numeric", 5, '-Infinity'],
    ['1.5::float4', 6, pack('d<', 1.5)],
    ["'nan'::float8", 6, pack('Q<', 0x7ff8 << 48)],
    ["date '1999-12-31'", 7, pack('q<', -1)],
    ["timestamp '2000-01-01 00:00:01'", 8, pack('q<', 1e6)],
    ["timestamptz '2000-01-01 00:00:02Z'", 9, pack('q<', 2e6)],
    ["inet '192.0.2.1/24'", 10, pack('C*', 4, 24, 192, 0, 2, 1)],
    ["inet '::1'", 10, pack('C*', 6, 128, (0) x 15, 1)],
    ["ROW(-2, 'hello')", 0x21b, pack('Q<*', xxh64(pack 'q<', -2), xxh64('hello'))],
    ['ROW(NULL::date)', 0x7b, pack('Q<', 0)])
{
    my ($key, $kind, $bytes) = @$case;
    is(unpack('H*', bytes_of("bloom_add(bloom_empty(50), $key)")),
        unpack('H*', header('BF', $kind, 0.01, 50, 0, 1) . pack('Q<', xxh64($bytes))), "key $key");
}

for my $case (['bloom_agg', 0.01, 1], ['bloom_agg', 1e-5, 2],
    ['counting_bloom_agg', 0.01, 1], ['counting_bloom_agg', 1e-5, 2])
{
    my ($aggregate, $fpp, $layout) = @$case;
    my $counting = $aggregate =~ /counting/;
    my $actual = bytes_of("$aggregate(i, 1000, $fpp) FROM generate_series(1, 1000) i");
    my ($hashes, $bits, $limit) = unpack 'x37 C x2 V x4 V', $actual;
    my $words = "\0" x ($counting ? $bits / 2 : $bits / 8);
    my ($set, $weight) = (0, 0);

    for my $position (map { positions($layout, $hashes, $bits, xxh64(pack 'q<', $_)) } 1 .. 1000) {
        if ($counting) { vec($words, $position, 4)++ if vec($words, $position, 4) < 15; }
        else { vec($words, $position, 1) = 1; }
    }
    $set = unpack '%32b*', $words unless $counting;
    for my $block ($layout == 1 && !$counting ? unpack('(a32)*', $words) : ()) {
        my $product = 1;
        $product *= unpack '%32b*', $_ for unpack '(a4)*', $block;
        $weight += $product;
    }
    my $expected = header($counting ? 'CF' : 'BF', 1, $fpp, 1000, 1, 0)
      . pack('C C v V V V Q<', $layout, $hashes, 0, $bits, $set, $limit, $weight) . $words;
    ok($actual eq $expected, "$aggregate at $fpp");
}

done_testing();
