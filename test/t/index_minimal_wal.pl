# With wal_level = minimal, a page can change and keep its LSN. No count may be misled by that.
use strict;
use warnings;

use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('minimal', conf => <<'CONF');
wal_level = minimal
max_wal_senders = 0
wal_skip_threshold = 0
allow_in_place_tablespaces = on
autovacuum = off
enable_seqscan = off
enable_bitmapscan = off
CONF

my @lines = split /\n/, $node->safe_psql('postgres', <<'SQL');
CREATE TABLESPACE other LOCATION '';
CREATE TABLE t AS SELECT g AS id, g % 4 AS a FROM generate_series(1, 4000) g;
CREATE INDEX ON t USING bitmap (a);
DELETE FROM t WHERE id % 100 = 0;
SELECT count(*) FROM t WHERE a = 1;
BEGIN;
ALTER TABLE t SET TABLESPACE other;
DELETE FROM t WHERE id > 1000;
COMMIT;
SELECT count(*) FROM t WHERE a = 1;
EXPLAIN SELECT count(*) FROM t WHERE a = 1;
SQL

is_deeply([@lines[0, 1]], [1000, 250], 'rows that were deleted from a moved table are not counted');
like("@lines", qr/BitmapCount/, 'the index counts them');

done_testing();
