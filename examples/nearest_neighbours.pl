#!/usr/bin/perl
# k-nearest-neighbour regression on numeric columns, as a program that bbdsl can test:
#
#   bbdsl certify --command "perl examples/nearest_neighbours.pl 10" \
#       --data table.csv --target y -n 50 --epsilon 0.5
#
# bbdsl appends four arguments: the training file, the evaluation file, the seed and the file to write.
use strict;
use warnings;
use List::Util qw(min sum);

@ARGV == 5 or die "usage: $0 K TRAIN EVAL SEED PREDICTIONS\n";
my ($k, $train_file, $eval_file, $seed, $predictions_file) = @ARGV;
srand($seed);    # This algorithm draws nothing; one that does must draw only from the seed.

sub read_rows {
    my ($path) = @_;
    open my $file, '<', $path or die "$path: $!\n";
    chomp(my ($header, @lines) = <$file>);
    return map { [ split /,/ ] } @lines;
}

my @train = read_rows($train_file);    # The target is the last column.
open my $out, '>', $predictions_file or die "$predictions_file: $!\n";
for my $point (read_rows($eval_file)) {
    my @distance = map {
        my $row = $_;
        sum map { ($row->[$_] - $point->[$_])**2 } 0 .. $#$point;
    } @train;
    my @order   = sort { $distance[$a] <=> $distance[$b] or $a <=> $b } 0 .. $#train;
    my @nearest = @order[ 0 .. min($k, scalar @train) - 1 ];
    printf $out "%.17g\n", sum(map { $train[$_][-1] } @nearest) / @nearest;
}
close $out or die "$predictions_file: $!\n";
