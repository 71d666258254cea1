# One psql process, fed a piece of script at a time. It connects as the PG* variables say.
package Bench::Session;

use strict;
use warnings;
use IPC::Open3;

my $DONE = '-- the piece is done --';

sub new {
    my ($class) = @_;
    my $pid = open3(my $in, my $out, undef, qw(psql -X -q -A -t -v ON_ERROR_STOP=1));
    my $self = bless { pid => $pid, in => $in, out => $out }, $class;
    $self->run('');
    return $self;
}

# Returns what the script printed. Dies with psql's message if it failed, which ends the session.
sub run {
    my ($self, $script) = @_;
    my ($out, $printed) = ($self->{out}, '');
    local $SIG{PIPE} = 'IGNORE';
    # A last statement that lacks its semicolon must run too.
    $script .= "\n;" if $script =~ s/^\s*(--|\\).*//mgr =~ /[^;\s]\s*\z/ && $script !~ /\\g/;
    print { $self->{in} } "$script\n\\echo $DONE\n";
    while (my $line = <$out>) {
        return $printed =~ s/\s+\z//r if $line eq "$DONE\n";
        $printed .= $line;
    }
    die $printed || "psql ended\n";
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
