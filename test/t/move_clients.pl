# Other programs: pyroaring, Redis, psycopg and node-postgres, with the examples of docs/migration.md.
use strict;
use warnings;
use Clients qw(program feed can_run runs);
use IPC::Run;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Time::HiRes qw(usleep);

my $node = start_node('clients');
my $page = slurp_file('docs/migration.md');
local @ENV{qw(PGHOST PGPORT PGDATABASE PGUSER)} =
  ($node->host, $node->port, 'postgres', $node->safe_psql('postgres', 'SELECT user'));
my $redis_server;
END { local $? = 0; $redis_server->kill_kill if $redis_server }

my $prefix = $ENV{PGBLOOM_CLIENTS};
local $ENV{NODE_PATH} = join ':', $prefix ? "$prefix/lib/node_modules" : (), $ENV{NODE_PATH} // ();

my ($pyroaring_example, $psycopg_example) = $page =~ /^```python\n(.*?)^```/msg;
my ($node_example) = $page =~ /^```js\n(.*?)^```/ms;

SKIP: {
    skip 'psycopg is not installed', 2 if !can_run('import psycopg', 'python3');
    runs("the manual's psycopg example", $psycopg_example, 'python3');
    runs('psycopg with every size of list, in text and binary', <<~'END', 'python3');
        import psycopg
        db = psycopg.connect()
        for ids in [], [7], [-2**15, 2**15], [-2**63, 2**63 - 1], list(range(-9000, 9000, 3)):
            for mark in "%t", "%b":
                for prepare in False, True:
                    sql = f"SELECT b::bigint[], b::text, b @> {mark} FROM CAST({mark} AS bitmap) b"
                    got, text, has = db.execute(sql, [7, ids + ids], prepare=prepare).fetchone()
                    assert (got, has) == (ids, 7 in ids), (ids, mark)
                    assert db.execute("SELECT %s::bitmap::bigint[]", [text]).fetchone() == (ids,)
        assert db.execute("SELECT %s::bitmap::bigint[]", [[1, None]]).fetchone() == ([1],)
        END
}

SKIP: {
    skip 'pyroaring and psycopg are not installed', 2
      if !can_run('import psycopg; from pyroaring import BitMap64', 'python3');
    runs("the manual's pyroaring example", $pyroaring_example, 'python3');
    runs('bytes round-trip with pyroaring, in both widths', <<~'END', 'python3');
        import random
        import psycopg
        from pyroaring import BitMap, BitMap64

        db = psycopg.connect()
        random.seed(1)
        mixed = [*random.sample(range(1 << 22), 500), *range(1 << 23, (1 << 23) + 15000, 3),
                 *range(60000, 70000)]
        for library, bits, signed, read, write in (
            (BitMap, 32, False, "bitmap_from_roaring32(%s, false)", "bitmap_to_roaring32(%s::bitmap)"),
            (BitMap, 32, True, "bitmap_from_roaring32(%s, true)", "bitmap_to_roaring32(%s::bitmap, true)"),
            (BitMap64, 64, True, "%s::bitmap", "%s::bitmap::bytea"),
        ):
            least = -2**(bits - 1) if signed else 0
            greatest = least + 2**bits - 1
            scattered = [random.randint(least, greatest) for _ in range(2000)]
            for ids in [], [0], [least, greatest], mixed, scattered, scattered + mixed:
                ids = sorted(set(ids))
                theirs = library([i % 2**bits for i in ids], optimize=False)
                for _ in "as built", "with runs":
                    got = db.execute(f"SELECT ({read})::bigint[]", [theirs.serialize()]).fetchone()[0]
                    assert got == ids, (read, len(ids))
                    theirs.run_optimize()
                ours = db.execute(f"SELECT {write}", [ids]).fetchone()[0]
                assert list(library.deserialize(ours)) == list(theirs), (write, len(ids))
        END
}

SKIP: {
    skip 'node-postgres is not installed', 2 if !can_run(q{require('pg')}, 'node');
    runs("the manual's node-postgres example", $node_example, 'node');
    runs('node-postgres with every size of array', <<~'END', 'node');
        const assert = require('node:assert');
        const db = new (require('pg').Client)();
        (async () => {
            await db.connect();
            const many = Array.from({ length: 6000 }, (_, i) => 3 * i - 9000);
            for (const ids of [[], [7], ['1', '2'], [-(2n ** 63n), 2n ** 63n - 1n], many]) {
                const read = 'SELECT b::bigint[] AS ids, b AS text, b::bytea AS bytes FROM CAST($1 AS bitmap) b';
                const [row] = (await db.query(read, [ids])).rows;
                assert.deepStrictEqual(row.ids, ids.map(String));
                for (const again of [row.text, row.bytes])
                    assert.deepStrictEqual((await db.query(read, [again])).rows, [row]);
            }
            await db.end();
        })();
        END
}

SKIP: {
    skip 'Redis is not installed', 2 if !can_run('', 'redis-server', '--version');
    my $folder = PostgreSQL::Test::Utils::tempdir_short();
    my @client = ('redis-cli', '-s', "$folder/socket", '-D', '', '--raw');
    $redis_server = IPC::Run::start(
        [ program('redis-server'), '--port', 0, '--unixsocket', "$folder/socket",
            '--dir', $folder, '--save', '' ],
        '>', '/dev/null');
    for (1 .. 1000) {
        last if -S "$folder/socket";
        usleep(10_000);
    }
    my $redis = sub { (feed($_[0], @client, @_[ 1 .. $#_ ]))[1] };
    my $hex = sub { unpack 'H*', $redis->('', @_) };

    my @ids = (0, 1, 7, 8, 13, (map { 65_000 + 37 * $_ } 1 .. 200), 200_003);
    my $list = '{' . join(',', @ids) . '}';
    $redis->(join '', map { "SETBIT users $_ 1\n" } @ids);

    my $bytes = $hex->(qw(GET users));
    is($node->safe_psql('postgres', "SELECT bitmap_import('\\x$bytes', 'redis')"), $list,
        'a Redis bitmap imports');
    is($node->safe_psql('postgres', "SELECT encode(bitmap_export('$list', 'redis'), 'hex')"), $bytes,
        'and exports as the same bytes');
}

done_testing();
