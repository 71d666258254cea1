# What the TAP tests share.
package Pgbloom;

use strict;
use warnings;
use Exporter 'import';
use PostgreSQL::Test::Cluster;

our @EXPORT_OK = qw(start_node has_extension data_file);

# Starts a UTF-8 server in the C locale, with pgbloom created in the database "postgres".
# "conf" is added to postgresql.conf; the other options are those of PostgreSQL::Test::Cluster::init.
sub start_node {
    my ($name, %options) = @_;
    my $conf = delete $options{conf} // '';
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init(extra => [qw(--no-locale --encoding=UTF8)], %options);
    $node->append_conf('postgresql.conf', $conf);
    $node->start;
    $node->safe_psql('postgres', 'CREATE EXTENSION pgbloom');
    return $node;
}

sub has_extension {
    my ($node, $name) = @_;
    return $node->safe_psql('postgres',
        "SELECT count(*) FROM pg_available_extensions WHERE name = '$name'");
}

# The path of a file of the public data, or undef if it is missing.
sub data_file {
    my $path = "$ENV{PGBLOOM_DATA}/$_[0]";
    return -e $path ? $path : undef;
}

1;
