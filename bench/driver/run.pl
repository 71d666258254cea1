#!/usr/bin/env perl
# Loads and measures the given benchmark files on the server that the PG* variables name.
# bench/README.md describes the method, the files and the variables that this reads.

use strict;
use warnings;
use Cwd qw(getcwd);
use Digest::MD5 qw(md5_hex);
use File::Path qw(make_path remove_tree);
use FindBin;
use List::Util qw(first sum0 uniq);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

use lib $FindBin::Bin;
use Bench::File;
use Bench::Report;
use Bench::Session;

my ($MIN_RUNS, $MAX_RUNS, $ENOUGH_SECONDS) = (3, 501, 0.5);
my $SETTINGS = '-c jit=off -c max_parallel_workers_per_gather=0'
  . ' -c max_parallel_maintenance_workers=0 -c client_min_messages=error';

our $interrupted;
my ($server_version, $failed);

sub sql {
    return Bench::Session->new->run(@_);
}

sub median {
    my @sorted = sort { $a <=> $b } @_;
    return ($sorted[ $#sorted / 2 ] + $sorted[ @sorted / 2 ]) / 2;
}

sub is_there {
    my ($need) = @_;
    return Bench::Session::has_engine($need) if Bench::Session::is_engine($need);
    return -d $ENV{PGBLOOM_DATA} if $need eq 'data';
    return $server_version >= $1 if $need =~ /^>=(\d+)$/;
    return $server_version < $1 if $need =~ /^<(\d+)$/;
    return 0 if !sql("SELECT 1 FROM pg_available_extensions WHERE name = '$need'");
    sql(qq{CREATE EXTENSION IF NOT EXISTS "$need" SCHEMA public});
    return 1;
}

# Returns the first thing that a section needs and that is not there.
sub missing {
    my ($section) = @_;
    my $need = first { !is_there($_) } split ' ', $section->{needs} // '';
    return $need && $need =~ s/^(?=[<>])/PostgreSQL /r =~ s/^data$/the public data/r;
}

# The schema's comment lists the digests of the loads that it holds.
sub load {
    my ($file, $schema) = @_;
    my @loads = grep { !missing($_) } @{ $file->{loads} };
    my @digests = map { md5_hex($_->{sql} =~ s/^\s*(--.*)?\n//mgr) } @loads;
    my @held = split ' ', sql("SELECT obj_description(to_regnamespace('$schema'), 'pg_namespace')");
    if (!@held || $ENV{RELOAD} || index("@digests", "@held") != 0) {
        sql("DROP SCHEMA IF EXISTS $schema CASCADE; CREATE SCHEMA $schema");
        remove_tree($ENV{PGBLOOM_SCRATCH});
        @held = ();
    }
    return if @held == @loads;
    print STDERR "$file->{name}: loading\n";
    sql("COMMENT ON SCHEMA $schema IS NULL");
    make_path($ENV{PGBLOOM_SCRATCH});
    Bench::Session->new($_->{engine})->run($_->{sql}) for @loads[ @held .. $#loads ];
    sql("COMMENT ON SCHEMA $schema IS '@digests'");
    # Or the rows would be timed beside the writing of what was loaded. It takes a privilege.
    sql('CHECKPOINT') if sql('SHOW is_superuser') eq 'on';
    return;
}

# Returns a side's value (seconds, unless the row has a unit) and its answer.
sub measure {
    my ($row, $side, $unit) = @_;
    my $session = Bench::Session->new($side->{engine});
    my @owners = $side->{engine} ? $side : ($row, $side);
    my $step = sub { join "\n", map { $session->run($_) } map { $_->{ $_[0] } // () } @owners };
    my $runs = $side->{runs} // $row->{runs} // ($unit ? 1 : 0);
    my (@values, $output);

    my $run = sub {
        $step->('reset');
        my $start = clock_gettime(CLOCK_MONOTONIC);
        $output = $session->run($side->{sql});
        return clock_gettime(CLOCK_MONOTONIC) - $start if !$unit;
        return $output =~ /^\s*(-?[\d.]+(?:e[-+]?\d+)?)\z/m ? $1 : die "no number in: $output\n";
    };
    $step->('before');
    $run->() if $runs != 1;
    push @values, $run->() while @values < ($runs || $MIN_RUNS);
    push @values, $run->() while !$runs && sum0(@values) < $ENOUGH_SECONDS && @values < $MAX_RUNS;
    my $answer = $row->{check} || $side->{check} ? $step->('check') : $unit ? undef : $output;
    $step->('after');
    return (median(@values), $answer);
}

sub require_equal {
    my ($ours, $theirs, $who) = @_;
    die "no answer to compare with that of $who: add a \@check\n" if $ours eq '';
    die sprintf "answers differ: ours is %.200s; %s has %.200s\n", $ours, $who, $theirs
      if $ours ne $theirs;
    return;
}

# Returns a row's results, as Bench::Report takes them: one for each target.
sub run_row {
    my ($row) = @_;
    my ($ours, @others) = @{ $row->{sides} };
    my $need = missing($row) || missing($ours);
    return { problem => "skipped: needs $need" } if $need;

    my %common = (unit => $row->{measure} // $row->{rate}, higher => defined $row->{rate});
    ($common{ours}, my $answer) = measure($row, $ours, $common{unit});
    require_equal($answer // $common{ours}, $_, '@expect') for $row->{expect} // ();

    my %shared = (%common, target => $row->{target}, headline => defined $row->{headline});
    my @own;
    for my $side (@others) {
        my $result = \%shared;
        push @own, $result = { %common, target => $side->{target} } if $side->{target};
        $result->{headline} = 1 if defined $side->{headline};
        if (missing($side)) {
            $result->{note} = ($side->{name} =~ s/^pg_roaringbitmap\K.*//r) . ' is absent';
            next;
        }
        my ($value, $theirs) = measure($row, $side, $common{unit});
        require_equal($answer, $theirs // '', $side->{name})
          if $side->{kind} eq 'rival' && defined $answer;
        my $best = $result->{theirs};
        @$result{qw(rival theirs)} = ($side->{name}, $value)
          if !defined $best || ($common{higher} ? $value > $best : $value < $best);
    }
    return (@own && @own == @others && !$row->{target} ? () : \%shared), @own;
}

# The geometric mean of the results of the rows before, each against its best rival.
sub run_mean {
    my ($row, @results) = @_;
    return { problem => 'skipped: needs the rows above' }
      if @results < $row->{mean}
      || grep { !defined $_->{theirs} } @results = @results[ -$row->{mean} .. -1 ];
    my $mean = sub { exp(sum0(map { log $_->{ $_[0] } } @results) / @results) };
    return {
        %$row{qw(target)},
        headline => defined $row->{headline},
        rival => 'the best of each row',
        map { $_ => $mean->($_) } qw(ours theirs)
    };
}

# Runs the code, and turns its failure into a result.
sub attempt {
    my ($file, $work, $code) = @_;
    my @results = eval { $code->() };
    die $@ if $interrupted;
    if ($@) {
        print STDERR "$file->{name}: $work: $@";
        @results = ({ problem => $@ =~ /^answers differ/ ? 'ANSWERS DIFFER' : 'FAILED' });
        $failed = 1;
    }
    return map { { %$_, file => $file->{name}, work => $work } } @results;
}

sub run_file {
    my ($file) = @_;
    my $pattern = $ENV{ROWS} || '^';
    my @rows = grep { $_->{name} =~ /$pattern/i } @{ $file->{rows} } or return;
    my $schema = lc "bench_$file->{name}" =~ s/\W/_/gr;
    local $ENV{PGOPTIONS} = "$ENV{PGOPTIONS} -c search_path=$schema,public";
    local $ENV{PGBLOOM_SCRATCH} = "$ENV{PGBLOOM_SCRATCH}/$schema";
    my @earlier;

    my @failure = attempt($file, "loading $file->{name}", sub { load($file, $schema) });
    return @failure if @failure || $ENV{LOAD};
    return map {
        my $row = $_;
        my @results = attempt($file, $row->{name}, sub { $row->{mean} ? run_mean($row, @earlier) : run_row($row) });
        push @earlier, @results;
        print STDERR join('  ', grep { length } @{ Bench::Report::cells($_) }), "\n" for @results;
        @results
    } @rows;
}

sub write_file {
    my ($path, $text) = @_;
    open my $out, '>', $path or die "$path: $!\n";
    print $out $text;
    close $out or die "$path: $!\n";
    return;
}

sub report {
    my @results = @_;
    my $server = sql(<<~'END');
        SELECT format('PostgreSQL %s, shared_buffers %s', current_setting('server_version'),
                      current_setting('shared_buffers'))
            || coalesce((SELECT ', pg_roaringbitmap ' || extversion FROM pg_extension
                         WHERE extname = 'roaringbitmap'), '')
        END
    print "\n$server\n\n", Bench::Report::text(@results);
    make_path('build/bench');
    write_file('build/bench/table.md', "$server.\n" . Bench::Report::markdown(@results));
    write_file('build/bench/chart.svg', Bench::Report::chart(@results));
    return;
}

# A kept database is made anew when the extension's SQL, whose digest is its comment, has changed.
sub open_database {
    my ($name) = @_;
    my $digest = md5_hex(map { local (@ARGV, $/) = $_; <> } glob 'src/*/*.sql');
    my $held = sql("SELECT shobj_description(oid, 'pg_database') FROM pg_database"
          . " WHERE datname = '$name'");
    return if $held eq $digest;
    sql("DROP DATABASE IF EXISTS $name") if $held;
    sql("CREATE DATABASE $name TEMPLATE template0; COMMENT ON DATABASE $name IS '$digest'");
    return;
}

my @files = map { Bench::File::parse($_) } uniq @ARGV;
my $database = $ENV{KEEP} ? 'pgbloom_bench' : "pgbloom_bench_$$";
$ENV{PGOPTIONS} = join ' ', $SETTINGS, $ENV{PGOPTIONS} // ();
$ENV{PGBLOOM_DATA} ||= '../shared/data';
$ENV{PGBLOOM_SCRATCH} = getcwd() . "/build/bench/$database";
local @SIG{qw(INT TERM)} = (sub { $interrupted = 1; die "interrupted\n" }) x 2;

open_database($database);
my $finished = eval {
    local $ENV{PGDATABASE} = $database;
    # A service's own dbname would take precedence over PGDATABASE.
    sql('SELECT current_database()') eq $database or die "unset PGSERVICE, or its dbname\n";
    $server_version = int(sql('SHOW server_version_num') / 10000);
    is_there('pgbloom') or die "pgbloom is not installed on that server: run make install\n";
    my @results = map { run_file($_) } @files;
    report(@results) if @results;
    @results || $ENV{LOAD} or die "no row matches\n";
};
print STDERR $@ if !$finished;
undef $interrupted;
sql("DROP DATABASE $database WITH (FORCE)") if !$ENV{KEEP};
remove_tree($ENV{PGBLOOM_SCRATCH}) if !$ENV{KEEP};
exit($finished && !$failed ? 0 : 1);
