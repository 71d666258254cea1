# pg_upgrade keeps every value and index, with no REINDEX.
use strict;
use warnings;
use Moving qw(start_old_node upgrade create_sample fill_sample fingerprint check_sample);
use Test::More;

plan skip_all => 'needs an older server: make test-upgrade' if !$ENV{PGBLOOM_OLD_BINDIR};

my $old = start_old_node();
create_sample($old, 'postgres');
fill_sample($old, 'postgres');
$old->safe_psql('postgres', 'ANALYZE basket, value');
my $fingerprint = fingerprint($old, 'postgres');

my $new = upgrade($old);
ok($new->pg_version > $old->pg_version, 'from ' . $old->pg_version . ' to ' . $new->pg_version);
check_sample($new, 'postgres', $fingerprint, 'after the upgrade');

$new->safe_psql('postgres', <<~'END');
    INSERT INTO person SELECT id + 10000, age, city, plan FROM person;
    INSERT INTO basket SELECT id + 10000, by_gin, by_btree, by_hash FROM basket;
    DELETE FROM person WHERE id % 7 = 0;
    VACUUM ANALYZE;
    END
check_sample($new, 'postgres', fingerprint($new, 'postgres'), 'after writes to the old indexes');

done_testing();
