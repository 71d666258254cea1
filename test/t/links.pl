# Every relative link in the Markdown pages leads to a file, and to a heading if it names one.
use strict;
use warnings;
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

sub prose_of {
    return slurp_file($_[0]) =~ s/^\s*```.*?^\s*```//msgr;
}

# The anchors that GitHub gives to a page's headings.
sub anchors_of {
    my (%seen, @anchors);
    for my $heading (prose_of($_[0]) =~ /^#+ +(.*)$/mg) {
        my $anchor = lc($heading) =~ s/[^\w -]//gr =~ tr/ /-/r;
        push @anchors, $anchor . ($seen{$anchor} ? "-$seen{$anchor}" : '');
        $seen{$anchor}++;
    }
    return @anchors;
}

sub is_broken {
    my ($page, $link) = @_;
    my ($path, $anchor) = split /#/, $link;
    my $file = $path ? dirname($page) . "/$path" : $page;
    return !-e $file || (defined $anchor && !grep { $_ eq $anchor } anchors_of($file));
}

for my $page (glob '*.md {bench,docs,src,test}/{,*/,*/*/}*.md') {
    my @links = grep { !/^\w+:/ } (prose_of($page) =~ s/`[^`]*`//gr) =~ /\]\(([^)\s]+)\)/g;
    is(join(' ', grep { is_broken($page, $_) } @links), '', $page);
}

done_testing();
