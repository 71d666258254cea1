# What each release stored still opens: values and index pages, from test/fixtures.
use strict;
use warnings;
use File::Basename qw(basename);
use IO::Uncompress::Gunzip qw(gunzip);
use Moving qw(check_index);
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Test::More;

my $node = start_node('formats');
# The pages have no checksums.
if ($node->safe_psql('postgres', 'SHOW data_checksums') eq 'on') {
    $node->stop;
    system_or_bail(qw(pg_checksums --disable --no-sync), $node->data_dir);
    $node->start;
}

sub sql {
    return $node->safe_psql('release', $_[0]);
}

# Puts each value in a table named for its type. byteasend copies any varlena as it is, so the
# stored bytes arrive without passing through our input functions.
sub load_values {
    my ($folder) = @_;
    gunzip("$folder/values.tsv.gz" => \my $rows) or die "cannot read $folder/values.tsv.gz";
    sql(<<~"END" . join '', map { <<~"EACH" } qw(bitmap bsi bloomfilter countingbloom));
        CREATE TABLE fixture (name text, type text, stored bytea, exported bytea, hash bigint);
        COPY fixture FROM STDIN;
        $rows\\.
        END
        CREATE FUNCTION as_$_(bytea) RETURNS $_ LANGUAGE internal STRICT AS 'byteasend';
        CREATE TABLE old_$_ AS
            SELECT name, as_$_(stored) AS v, exported, hash FROM fixture WHERE type = '$_';
        EACH
    return;
}

# The table must have rows, and the condition must hold for each.
sub holds_for_all {
    my ($table, $condition, $name) = @_;
    return is(sql("SELECT count(*) > 0, string_agg(name, ', ') FILTER (WHERE ($condition) IS NOT TRUE) FROM $table o"),
        't|', "$table: $name");
}

sub check_sets {
    my $entries = 'FROM entry e WHERE e.name = o.name';
    my $ids = "ARRAY(SELECT id $entries ORDER BY id)";
    holds_for_all(old_bitmap => "v::bigint[] = $ids AND exported::bitmap::bigint[] = $ids", 'members');
    holds_for_all(old_bitmap => "v = ${ids}::bitmap AND popcount(v) = cardinality($ids)",
        'equal to a new one');
    holds_for_all(old_bitmap => <<~"END", 'look-ups');
        NOT EXISTS (SELECT FROM unnest($ids) WITH ORDINALITY u(id, n)
                    WHERE NOT (v @> id AND bitmap_rank(v, id) = n AND bitmap_nth(v, n) = id))
        END
    holds_for_all(old_bitmap => 'bitmap_hash_extended(v, 1) = hash', 'the same hash');
    holds_for_all(old_bsi => <<~"END", "entries of $_") for 'v', 'exported::bsi';
        ARRAY(SELECT (id, value) FROM bsi_each($_)) = ARRAY(SELECT (id, value) $entries ORDER BY id)
        END
    holds_for_all(old_bsi => "v::bytea = (SELECT bsi_agg(id, value)::bytea $entries)",
        'equal to a new one');
    return;
}

# A filter has its keys, lacks most others, and takes more.
sub check_filters {
    my ($type) = @_;
    holds_for_all("old_$type", "v::bytea = exported::${type}::bytea", 'stored and exported agree');
    my @names = split /\n/, sql("SELECT name FROM old_$type ORDER BY name");
    my @checks = map {
        my ($key, $n) = split / /;
        <<~"END"
            SELECT name, bool_and(v @> $key) FILTER (WHERE g <= $n) IS NOT FALSE,
                   coalesce(avg((v @> $key)::int) FILTER (WHERE g > $n), 0) < 0.04,
                   bool_and(bloom_add(v, $key) @> $key) FILTER (WHERE g > 2990)
            FROM old_$type, key WHERE name = '$_' GROUP BY name;
            END
    } @names;
    is_deeply([ split /\n/, sql("@checks") ], [ map { "$_|t|t|t" } @names ], "old_$type: keys");
    return;
}

# Puts the kept pages in place of the empty tables and indexes.
sub load_pages {
    my ($folder) = @_;
    my %paths = map { $_ => sql(sprintf q{SELECT pg_relation_filepath('%s')}, basename($_, '.gz')) }
      grep { !/values|install/ } glob "$folder/*.gz";
    $node->stop;
    gunzip($_ => $node->data_dir . "/$paths{$_}") or die "cannot unpack $_" for keys %paths;
    $node->start;
    return;
}

sub check_indexes {
    sql("SELECT FROM bitmap_index_check('${_}_bitmap')") for qw(person visit reading);
    check_index($node, 'release', reading_bitmap => "SELECT sum(id) FROM reading WHERE $_")
      for q{level < 9 AND ratio > -3 AND clock < '04:00'}, q{day > '2000-01-01' AND amount > 1},
      q{local_time > '2000-01-01' AND instant < '2000-01-03 00:00Z'},
      q{span = '1 day' AND address = '192.0.2.1' AND bytes = int4send(1)},
      q{profile = '{"tier": 2}' AND labels @> '{label 2}'};
    check_index($node, 'release', visit_bitmap => "SELECT sum(length(tags::text) + id) FROM visit WHERE $_")
      for 'visitor = 7 * 2654435761 % 1000003', q{amount < 0.3 AND seconds > -1 AND tags && '{1,9}'};
    check_index($node, 'release', @$_)
      for [ person_bitmap => q{SELECT sum(id) FROM person WHERE active AND city < 'city 5'} ],
      [ person_bitmap => 'SELECT count(*) FROM person WHERE city IS NULL OR NOT score < 390' ],
      [ basket_gin => 'SELECT sum(id) FROM basket WHERE by_gin @> -3' ],
      [ basket_gin => q{SELECT sum(id) FROM basket WHERE by_gin <@ '{-2,1,1073741824}'} ],
      [ basket_hash =>
          'SELECT sum(id) FROM basket WHERE by_hash = ANY (ARRAY(SELECT items::bitmap FROM basket_source))' ],
      [ basket_btree => q{SELECT sum(id) FROM basket WHERE by_btree < '{-4,2}'} ];
    return;
}

my @folders = grep { -d } glob 'test/fixtures/*';
ok(@folders, 'there are fixtures');
for my $folder (@folders) {
    note $folder;
    $node->safe_psql('postgres', 'DROP DATABASE IF EXISTS release; CREATE DATABASE release');
    sql('CREATE EXTENSION pgbloom;' . slurp_file('test/fixtures/source.sql'));
    load_values($folder);
    check_sets();
    check_filters($_) for qw(bloomfilter countingbloom);
    holds_for_all(old_countingbloom => 'popcount(bloom_remove(v, 1)) < popcount(v) OR popcount(v) = 0',
        'removal');

    load_pages($folder);
    sql("INSERT INTO $_ TABLE ${_}_source") for grep { !-e "$folder/$_.gz" } qw(visit reading);
    is(sql('TABLE person; SELECT id, by_gin, by_hash, by_btree FROM basket'),
        sql('TABLE person_source; SELECT id, b, b, b FROM basket_source, bitmap_from_array(items) b'),
        'the rows of the kept pages');
    check_indexes();
    sql(<<~'END');
        INSERT INTO person SELECT id + 2000, active, city, score FROM person;
        INSERT INTO basket SELECT id + 2000, by_gin, by_hash, by_btree FROM basket;
        DELETE FROM person WHERE id % 3 = 0;
        INSERT INTO visit TABLE visit;
        DELETE FROM visit WHERE id % 3 = 0;
        INSERT INTO reading TABLE reading;
        DELETE FROM reading WHERE id % 3 = 0;
        VACUUM person, basket, visit, reading;
        END
    check_indexes();
    sql('REINDEX TABLE person');
    check_indexes();
}

done_testing();
