# The rows that the tests of postgres_fdw and Citus spread over servers.
package Sharding;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT_OK = qw(create_user_tags segments plain_segment);

# Ids from 0 to 10^10. Slice s has the ids whose quotient by 2^30 is s. "early" is in slice 0 only.
sub create_user_tags {
    my ($node) = @_;
    $node->safe_psql('postgres', <<~'END');
        CREATE TABLE user_tags AS
            SELECT (id >> 30)::int AS slice, tag, id
            FROM generate_series(0, 9999) g,
                LATERAL (SELECT g / 1000 * (1::bigint << 30) + g % 1000 * 41) i(id),
                 (VALUES ('buyer', 2), ('trial', 3), ('active', 5), ('opted_out', 7), ('early', 1))
                     t(tag, step)
            WHERE g % step = 0 AND (tag <> 'early' OR g < 500);
        END
    return;
}

sub tagged {
    return "SELECT id FROM user_tags WHERE tag = '$_[0]'";
}

# Tag expressions, each with the same in plain SQL.
my ($buyer, $trial, $active, $opted_out, $early) =
  map { tagged($_) } qw(buyer trial active opted_out early);
my %plain = (
    'buyer & active' => "$buyer INTERSECT $active",
    '(buyer | trial) & active & !opted_out' => "($buyer UNION $trial) INTERSECT $active EXCEPT $opted_out",
    'early | trial' => "$early UNION $trial",
    'early & active' => "$early INTERSECT $active",
    'buyer & !early' => "$buyer EXCEPT $early",
);

sub segments {
    my @expressions = sort keys %plain;
    return @expressions;
}

# The ids of a segment, as the text of an array.
sub plain_segment {
    my ($node, $expression) = @_;
    return $node->safe_psql('postgres', "SELECT array_agg(id ORDER BY id) FROM ($plain{$expression}) s");
}

1;
