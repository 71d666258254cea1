# Each setting keeps the value that it was given before the library was loaded.
use strict;
use warnings;
use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('settings');

$node->safe_psql('postgres', <<~'END');
    CREATE TABLE sets AS SELECT g AS id, ARRAY[g]::bitmap AS b FROM generate_series(1, 1000) g;
    END
my %value = map { split /\|/ } split /\n/, $node->safe_psql('postgres', <<~'END');
    LOAD 'pgbloom';
    SELECT name, CASE vartype WHEN 'bool' THEN 'off' ELSE (setting::int + 1)::text END
    FROM pg_settings WHERE name ~ '^pgbloom\.' AND vartype IN ('bool', 'integer') AND setting <> 'off'
    END
cmp_ok(scalar keys %value, '>=', 3, 'the settings are listed');

for my $name (sort keys %value) {
    my ($status, $output, $messages) = $node->psql('postgres', <<~"END");
        SET $name = $value{$name};
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
        SELECT b FROM sets WHERE id = 1;
        SELECT setting FROM pg_settings WHERE name = '$name';
        END
    is("$output$messages", "{1}\n$value{$name}", "$name, when a parallel query loads the library");
}

done_testing();
