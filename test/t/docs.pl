# Runs the ```sql blocks of each page of the manual, top to bottom, in a new database.
use strict;
use warnings;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('docs');

for my $page (grep { -e } 'README.md', glob 'docs/*.md docs/*/*.md') {
    # Everything else becomes empty lines, so that psql's line numbers are the page's.
    my ($script, $in_block) = ('', 0);
    for my $line (split /^/, slurp_file($page)) {
        $in_block = 0 if $line =~ /^\s*```/;
        $script .= $in_block ? $line : "\n";
        $in_block = 1 if $line =~ /^\s*```sql\s*$/;
    }
    next if $script !~ /\S/;

    $node->safe_psql('postgres', 'DROP DATABASE IF EXISTS page; CREATE DATABASE page');
    $node->safe_psql('page', 'CREATE EXTENSION pgbloom') if $script !~ /CREATE EXTENSION (IF NOT EXISTS )?pgbloom/;
    my ($status, undef, $messages) = $node->psql('page', $script);
    is($status, 0, $page) or diag($messages =~ s/^psql:<stdin>/$page/mgr);
}

done_testing();
