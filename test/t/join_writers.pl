# Random joins through bitmap indexes agree with plain ones, while other sessions write and vacuum.
use strict;
use warnings;
use IPC::Run;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $node = start_node('writers', conf => 'session_preload_libraries = pgbloom');
my $folder = PostgreSQL::Test::Utils::tempdir();
my %scripts = (
    write => <<~'END',
        \set id random(1, 9000)
        UPDATE facts SET i = i + 1, s = s - 1, g = :id % 5 WHERE id BETWEEN :id AND :id + 5;
        DELETE FROM facts WHERE id = :id + 9;
        INSERT INTO facts SELECT * FROM rows_of(3, 3000, :id);
        UPDATE keyed SET g = :id % 5 WHERE id = :id % 400;
        END
    vacuum => 'VACUUM facts, keyed;');

$node->safe_psql('postgres', slurp_file('sql/join_trials.psql'));
$node->safe_psql('postgres', 'ALTER INDEX facts_id_i_s_b_wide_t_u_d_g_idx SET (pending_list_limit = 16)');
append_to_file("$folder/$_", $scripts{$_}) for keys %scripts;

my $writers = IPC::Run::start(
    [ qw(pgbench -n -T 600 -R 100), "-f$folder/write\@20", "-f$folder/vacuum\@1", $node->connstr('postgres') ],
    '>&', \my $log);
my $versions = 'SELECT max(xmin::text::bigint) FROM facts';
my $before = $node->safe_psql('postgres', $versions);
my $trials = "SELECT query FROM trial() WHERE differs;\n" x 120;

is( $node->safe_psql('postgres', <<~"END"), '', 'no answer differs');
    SET default_transaction_isolation = 'repeatable read';
    SELECT setseed(0.17) \\gset
    $trials
    END
cmp_ok($node->safe_psql('postgres', $versions), '>', $before + 20, 'the writer ran meanwhile');
$writers->kill_kill;

done_testing();
