# Runs other programs, which are looked for in the prefix PGBLOOM_CLIENTS and then on the PATH.
package Clients;

use strict;
use warnings;
use Exporter 'import';
use IPC::Run;
use Test::More;

our @EXPORT_OK = qw(program feed can_run runs);

sub program {
    my ($name) = @_;
    my $prefix = $ENV{PGBLOOM_CLIENTS};
    return $prefix && -x "$prefix/bin/$name" ? "$prefix/bin/$name" : $name;
}

# Returns whether the command succeeded, and what it printed.
sub feed {
    my ($input, $name, @arguments) = @_;
    my $output = '';
    my $ok = eval { IPC::Run::run([ program($name), @arguments ], '<', \$input, '>&', \$output) };
    return ($ok, $output);
}

sub can_run {
    return (feed(@_))[0];
}

sub runs {
    my ($name, @command) = @_;
    my ($ok, $output) = feed(@command);
    return ok($ok, $name) || diag($output);
}

1;
