# pg_dump and COPY keep every value and index.
use strict;
use warnings;
use Moving qw(dump_to restore_from copy_table create_sample fill_sample sample_tables fingerprint
  check_sample);
use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('dump');
create_sample($node, 'postgres');
fill_sample($node, 'postgres');
my $fingerprint = fingerprint($node, 'postgres');
check_sample($node, 'postgres', $fingerprint, 'the original');

# Settings that change how other types are written must not change ours.
$node->safe_psql('postgres', q{ALTER DATABASE postgres SET bytea_output = 'escape'});

for my $format (qw(plain custom)) {
    my $file = dump_to($node, 'postgres', $format);
    for my $encoding (qw(utf8 latin1)) {
        my $database = "${format}_$encoding";
        $node->safe_psql('postgres',
            "CREATE DATABASE $database TEMPLATE template0 ENCODING $encoding");
        restore_from($node, $database, $file);
        check_sample($node, $database, $fingerprint, "a $format dump into $encoding");
    }
}

# A database whose tables are empty, and whose extension is in another schema.
sub create_elsewhere {
    my ($database) = @_;
    $node->safe_psql('postgres',
        "CREATE DATABASE $database; ALTER DATABASE $database SET search_path = public, sets");
    $node->safe_psql($database, 'CREATE SCHEMA sets; CREATE EXTENSION pgbloom SCHEMA sets');
    create_sample($node, $database);
    return;
}

create_elsewhere('elsewhere');
restore_from($node, 'elsewhere', dump_to($node, 'plain_latin1', 'custom', '--data-only'));
check_sample($node, 'elsewhere', $fingerprint, 'data alone, from latin1 into another schema');

$node->safe_psql('elsewhere', 'CREATE SCHEMA "Odd name"; ALTER EXTENSION pgbloom SET SCHEMA "Odd name"');
$node->safe_psql('postgres',
    'CREATE DATABASE moved; ALTER DATABASE moved SET search_path = public, "Odd name"');
restore_from($node, 'moved', dump_to($node, 'elsewhere', 'plain', '--rows-per-insert=1000'));
check_sample($node, 'moved', $fingerprint, 'INSERT statements, with the extension moved again');

for my $format (qw(text csv binary)) {
    create_elsewhere("copy_$format");
    copy_table($node, 'postgres', "copy_$format", $_, $format)
      for map { s/^spread$/spread_0 spread_1/r =~ /\S+/g } sample_tables();
    check_sample($node, "copy_$format", $fingerprint, "COPY as $format");
}

done_testing();
