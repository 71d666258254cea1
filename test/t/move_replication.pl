# Logical replication keeps every value and index, in its first copy and in later changes.
use strict;
use warnings;
use Moving qw(subscribe create_sample fill_sample sample_tables fingerprint check_sample);
use Pgbloom qw(start_node);
use Test::More;

my $publisher = start_node('publisher', allows_streaming => 'logical', conf => <<~'END');
    shared_buffers = 16MB
    max_connections = 20
    END
my $subscriber = start_node('subscriber', conf => <<~'END');
    wal_retrieve_retry_interval = 10ms
    max_logical_replication_workers = 6
    END
my %options = (as_text => 'binary = false', as_binary => 'binary = true');
my @subscriptions = sort keys %options;

sub check_subscribers {
    my ($stage) = @_;
    my $fingerprint = fingerprint($publisher, 'postgres');
    for my $name (@subscriptions) {
        $publisher->wait_for_catchup($name);
        check_sample($subscriber, $name, $fingerprint, "$name: $stage");
    }
    return;
}

create_sample($publisher, 'postgres');
fill_sample($publisher, 'postgres');
$publisher->safe_psql('postgres', <<~'END');
    ALTER TABLE basket REPLICA IDENTITY FULL;
    CREATE PUBLICATION everything FOR ALL TABLES;
    END

for my $name (@subscriptions) {
    my $encoding = $name eq 'as_text' ? 'latin1' : 'utf8';
    $subscriber->safe_psql('postgres', "CREATE DATABASE $name TEMPLATE template0 ENCODING $encoding");
    $subscriber->safe_psql($name, 'CREATE EXTENSION pgbloom');
    create_sample($subscriber, $name);
    # Without a key, the subscriber finds a row by comparing its sets.
    $subscriber->safe_psql($name, 'ALTER TABLE basket DROP CONSTRAINT basket_pkey');
    subscribe($publisher, $subscriber, $name, $options{$name});
}
check_subscribers('the first copy');

$publisher->safe_psql('postgres', 'TRUNCATE ' . join ', ', sample_tables());
fill_sample($publisher, 'postgres');
# The first UPDATE leaves out-of-line values unchanged, and those are not sent again.
$publisher->safe_psql('postgres', <<~'END');
    UPDATE value SET parts = NULL;
    INSERT INTO member VALUES ('bitset', 77);
    UPDATE value SET b = b | 77, sized = bloom_add(sized, 77), grown = bloom_add(grown, 77),
                     listed = bloom_add(listed, 77), counting = bloom_add(counting, 77),
                     v = bsi_add(v, (SELECT bsi_agg(77, 77)))
    WHERE name = 'bitset';
    UPDATE basket SET by_gin = by_gin | -7 WHERE id % 100 = 0;
    DELETE FROM basket WHERE id > 590;
    DELETE FROM spread WHERE b @> 3;
    DELETE FROM person WHERE id % 50 = 0;
    END
check_subscribers('inserts, updates and deletes');

done_testing();
