# Reads a benchmark file, in the format that bench/README.md describes.
package Bench::File;

use strict;
use warnings;
use Bench::Session;

my %TAKES_SQL = map { $_ => 1 } qw(before after reset check);
my %TAKES_WORDS = map { $_ => 1 } qw(expect runs needs target measure rate headline mean);

# Returns { name, loads => [section], rows => [section] }. A section is a hash of its options, with
# its own text under "sql"; a row also has "sides", ours first.
sub parse {
    my ($path) = @_;
    my %file = (name => $path =~ s{.*/|\.sql$}{}gr, loads => [], rows => []);
    my ($row, $section, $text);

    open my $in, '<', $path or die "$path: $!\n";
    while (my $line = <$in>) {
        my ($word, $rest) = $line =~ /^--\s*@(\w+)\s*(.*?)\s*$/;
        my $fail = sub { die "$path:$.: @_\n" };
        if (!defined $word) {
            $fail->('SQL outside a section') if !$text && $line !~ /^\s*(--|$)/;
            $$text .= $line if $text;
        } elsif ($word eq 'load') {
            push @{ $file{loads} }, $section = { sql => '' };
            ($row, $text) = (undef, \$section->{sql});
        } elsif ($word eq 'row') {
            push @{ $file{rows} }, $section = $row = { name => $rest, sides => [] };
            undef $text;
        } elsif ($word =~ /^(ours|rival|floor)$/) {
            $fail->("\@$word outside a row") if !$row;
            $fail->('a row has one @ours, first') if ($word eq 'ours') xor !@{ $row->{sides} };
            push @{ $row->{sides} }, $section = { kind => $word, name => $rest, sql => '' };
            $section->{needs} = 'roaringbitmap' if $rest =~ /^pg_roaringbitmap/;
            $text = \$section->{sql};
        } elsif ($row && $TAKES_SQL{$word}) {
            $text = \$section->{$word};
        } elsif ($section && $TAKES_WORDS{$word}) {
            $fail->("bad target \"$rest\"") if $word eq 'target' && $rest !~ /^[<>]= *[\d.e-]+x?$/;
            my $of_row = $word =~ /^(expect|measure|rate)$/
              || ($word =~ /^(target|headline)$/ && ($section->{kind} // '') eq 'ours');
            my $owner = $of_row ? $row // $section : $section;
            $owner->{$word} = join ' ', $owner->{$word} // (), $rest;
        } else {
            $fail->("\@$word has no meaning here");
        }
        $section->{engine} = $section->{needs} = $rest
          if ($word // '') =~ /^(load|rival)$/ && Bench::Session::is_engine($rest);
    }
    for my $each (grep { !$_->{mean} } @{ $file{rows} }) {
        my ($ours, @others) = @{ $each->{sides} } or die "$path: \"$each->{name}\" has no \@ours\n";
        $_->{sql} = $ours->{sql} for grep { $_->{sql} !~ /^\s*(?!--)\S/m } @others;
    }
    return \%file;
}

1;
