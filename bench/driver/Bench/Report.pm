# Turns results into a table for the terminal, a Markdown table and an SVG chart.
#
# A result has: file, work, and either "problem", or "ours" with "unit" (none for seconds), "higher"
# (more is better), "target", "headline", and either "rival" and "theirs" or a "note" on why not.
package Bench::Report;

use strict;
use warnings;
use List::Util qw(max);

my @HEADER = ('Work', 'pgbloom', 'Rival', "Rival's", 'Ratio', 'Target', 'Met');
my @RIGHT_ALIGNED = (0, 1, 0, 1, 1, 0, 0);

sub number {
    my ($n) = @_;
    return sprintf('%.3g', $n) if abs $n < 100;
    return sprintf('%.0f', $n) =~ s/(\d)(?=(\d{3})+$)/$1,/gr;
}

sub amount {
    my ($value, $unit) = @_;
    return defined $unit ? number($value) . " $unit" : number($value * 1000) . ' ms';
}

# How many times better we are than the rival.
sub gain {
    my ($r) = @_;
    my ($over, $under) = $r->{higher} ? @$r{qw(ours theirs)} : @$r{qw(theirs ours)};
    return $over / ($under || 1e-9);
}

# Returns the cells for ratio, target and verdict.
sub judge {
    my ($r) = @_;
    my ($op, $bound, $times) = ($r->{target} // '') =~ /^(..) *([^x]+)(x?)$/;
    my $at_most = $times && $op eq '<=';
    my ($ratio, $cell) = (undef, '');
    if (defined $r->{theirs}) {
        $ratio = $at_most ? $r->{ours} / ($r->{theirs} || 1e-9) : gain($r);
        $cell = number($ratio) . ($at_most ? 'x theirs' : 'x');
    }
    return ($cell, '', '') if !$op;

    my $target = ($op eq '<=' ? 'at most ' : 'at least ')
      . ($times ? number($bound) . 'x' : $r->{unit} ? amount($bound, $r->{unit}) : "$bound ms");
    my $value = $times ? $ratio : $r->{unit} ? $r->{ours} : $r->{ours} * 1000;
    return ($cell, $target, '') if !defined $value;
    return ($cell, $target, ($op eq '<=' ? $value <= $bound : $value >= $bound) ? 'yes' : 'NO');
}

sub cells {
    my ($r) = @_;
    return [ $r->{work}, '', $r->{problem}, ('') x 4 ] if $r->{problem};
    my @rival = defined $r->{theirs} ? ($r->{rival}, amount(@$r{qw(theirs unit)})) : ('', '');
    $rival[0] = join '; ', grep { $_ } $rival[0], $r->{note};
    return [ $r->{work}, amount(@$r{qw(ours unit)}), @rival, judge($r) ];
}

sub text {
    my @lines = (\@HEADER, map { cells($_) } @_);
    my $format = join '  ', map {
        my $column = $_;
        ($RIGHT_ALIGNED[$column] ? '%' : '%-') . max(map { length $_->[$column] } @lines) . 's'
    } 0 .. $#HEADER;
    return join '', map { sprintf($format, @$_) =~ s/ *$/\n/r } @lines;
}

# One table for each file, under its name.
sub markdown {
    my $line = sub { '| ' . join(' | ', map { s/([|<*\\])/\\$1/gr } @_) . " |\n" };
    my ($text, $file) = ('', '');
    for my $r (@_) {
        if ($r->{file} ne $file) {
            $file = $r->{file};
            $text .= "\n### $file\n\n" . $line->(@HEADER);
            $text .= $line->(map { $_ ? '--:' : '---' } @RIGHT_ALIGNED);
        }
        $text .= $line->(@{ cells($r) });
    }
    return $text;
}

# A bar for each headline row, on a logarithmic scale that starts at "no better than the rival".
sub chart {
    my @rows = grep { $_->{headline} && defined $_->{theirs} } @_;
    my ($width, $left, $span, $top, $step) = (860, 400, 390, 56, 40);
    my $bottom = $top + $step * @rows;
    my $decades = 1 + int(log(max(1, map { gain($_) } @rows)) / log 10);
    my $x = sub { sprintf '%.1f', $left + $span * log(max(1, $_[0])) / log(10) / $decades };
    my $text = sub {
        my ($at, $y, $attributes, $words) = @_;
        $words =~ s/([&<>])/'&#' . ord($1) . ';'/ge;
        return qq{<text x="$at" y="$y" $attributes>$words</text>\n};
    };

    my $svg = sprintf qq{<svg xmlns="http://www.w3.org/2000/svg" width="$width" height="%d"}
      . qq{ font-family="sans-serif" font-size="13" fill="#1f2328">\n}
      . qq{<rect width="100%%" height="100%%" fill="#fff"/>\n}, $bottom + 34;
    $svg .= $text->(16, 30, 'font-size="16" font-weight="bold"',
        'How many times better pgbloom is than the best rival (log scale)');
    for my $tick (map { 10**$_ } 0 .. $decades) {
        my $at = $x->($tick);
        $svg .= qq{<path d="M$at ${top}V$bottom" stroke="#d0d7de"/>\n};
        $svg .= $text->($at, $bottom + 18, 'text-anchor="middle" fill="#59636e"',
            number($tick) . 'x');
    }
    for my $i (0 .. $#rows) {
        my ($r, $y) = ($rows[$i], $top + $step * $i);
        my $end = $x->(gain($r));
        my $detail = sprintf '%s; %s %s', amount(@$r{qw(ours unit)}), $r->{rival},
          amount(@$r{qw(theirs unit)});
        $svg .= $text->($left - 10, $y + 17, 'text-anchor="end"', $r->{work});
        $svg .= $text->($left - 10, $y + 32, 'text-anchor="end" font-size="11" fill="#59636e"',
            $detail);
        $svg .= sprintf qq{<path d="M$left %dH$end" stroke="#336791" stroke-width="22"/>\n}, $y + 20;
        $svg .= $text->($end + 6, $y + 25, 'font-weight="bold"', number(gain($r)) . 'x');
    }
    return "$svg</svg>\n";
}

1;
