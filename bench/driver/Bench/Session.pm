# One process of psql or of an outside engine, fed a piece of script at a time. psql connects as the
# PG* variables say. An engine has one thread, and keeps its data in the folder PGBLOOM_SCRATCH.
package Bench::Session;

use strict;
use warnings;
use File::Spec;
use IPC::Open3;

my $DONE = '-- the piece is done --';

my %ENGINES = (
    DuckDB => {
        test => 'duckdb -version',
        command => [ qw(duckdb -batch -bail -list -noheader -cmd), 'SET threads = 1', 'duck.db' ],
    },
    ClickHouse => {
        test => q{node -e 'require.resolve("chdb")'},
        command => [ 'node', File::Spec->rel2abs(__FILE__ =~ s{Bench/Session.pm$}{clickhouse.js}r) ],
    },
);

sub is_engine {
    my ($name) = @_;
    return exists $ENGINES{$name};
}

sub has_engine {
    my ($name) = @_;
    return $ENGINES{$name}{installed} //= system("$ENGINES{$name}{test} >/dev/null 2>&1") == 0;
}

sub new {
    my ($class, $engine) = @_;
    my @command =
      $engine
      ? ('env', '-C', $ENV{PGBLOOM_SCRATCH}, @{ $ENGINES{$engine}{command} })
      : qw(psql -X -q -A -t -v ON_ERROR_STOP=1);
    my $pid = open3(my $in, my $out, undef, @command);
    my $echo = $engine ? '.print' : '\echo';
    my $self = bless { pid => $pid, in => $in, out => $out, echo => $echo }, $class;
    $self->run('');
    return $self;
}

# Returns what the script printed. Dies with the program's message if it failed, which ends the session.
sub run {
    my ($self, $script) = @_;
    my ($out, $printed) = ($self->{out}, '');
    local $SIG{PIPE} = 'IGNORE';
    # A last statement that lacks its semicolon must run too.
    $script .= "\n;" if $script =~ s/^\s*(--|\\).*//mgr =~ /[^;\s]\s*\z/ && $script !~ /\\g/;
    print { $self->{in} } "$script\n$self->{echo} $DONE\n";
    while (my $line = <$out>) {
        return $printed =~ s/\s+\z//r if $line eq "$DONE\n";
        $printed .= $line;
    }
    die $printed || "the program ended\n";
}

sub DESTROY {
    my ($self) = @_;
    local ($?, $SIG{PIPE}) = (0, 'IGNORE');
    close $self->{in};
    kill 'INT', $self->{pid} if $main::interrupted;
    waitpid $self->{pid}, 0;
    return;
}

1;
