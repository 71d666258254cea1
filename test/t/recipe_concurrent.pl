# The recipes that promise something under concurrent writers, under pgbench.
use strict;
use warnings;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('recipe_concurrent', conf => 'jit = off');

# Loads a recipe, runs some scripts from six clients, and checks that a query then gives true.
sub race {
    my ($recipe, $setup, $scripts, $check) = @_;
    local $ENV{PGOPTIONS} = "-c search_path=$recipe,public";

    $node->safe_psql('postgres', slurp_file("examples/$recipe.sql") . $setup);
    $node->pgbench('--no-vacuum --client=6 --transactions=300 --random-seed=1',
        0, [qr{processed: 1800/1800}], [qr{\Apgbench: setting random seed to 1\n\z}], $recipe, $scripts);
    return is($node->safe_psql('postgres', $check), 't', "$recipe agrees with plain SQL");
}

# Writers keep a plain table too. A reader divides by zero if it ever sees the two differ.
my $agrees = <<~'END';
    members('race')::bigint[] = ARRAY(SELECT user_id FROM truth WHERE present ORDER BY 1)
    END
race(
    'concurrent_writers',
    q{CREATE TABLE truth (user_id bigint PRIMARY KEY, present boolean); INSERT INTO audience VALUES ('race', '{}')},
    {
        'live_write@6' => <<~'END',
            \set id random(1, 12)
            \set coin random(0, 1)
            \set undo random(0, 9)
            BEGIN;
            CALL set_tag('race', :id, :coin = 1);
            INSERT INTO truth VALUES (:id, :coin = 1) ON CONFLICT (user_id) DO UPDATE SET present = excluded.present;
            \sleep 200 us
            \if :undo = 0
                ROLLBACK;
            \else
                COMMIT;
            \endif
            END
        'live_fold@2' => "BEGIN;\nCALL fold('race');\n\\sleep 200 us\nCOMMIT;\n",
        'live_read@2' => "SELECT 1 / ($agrees)::int;\n",
    },
    "SELECT $agrees AND EXISTS (SELECT FROM audience WHERE tag = 'race' AND users <> '{}')");

# `|| '{}'` keeps the index out of the second reading.
$agrees = <<~'END';
    (SELECT members FROM vips)::bigint[] = ARRAY(SELECT id FROM users WHERE tags || '{}' @> '{vip}' ORDER BY 1)
    END
race(
    'live_audiences', '',
    {
        'tag_write@9' => <<~'END',
            \set id random(1, 300)
            \set coin random(0, 1)
            CALL set_tag(:id, 'vip', :coin = 1);
            END
        'tag_read@1' => "SELECT 1 / ($agrees)::int;\n",
    },
    "SELECT $agrees");

race(
    'dense_ids',
    'CREATE TABLE batch (first int, users bitmap)',
    {
        dense_register => <<~'END',
            SELECT count(*) * 3 + 20000 AS first FROM batch \gset
            INSERT INTO batch SELECT :first, to_bitmap(array_agg(md5(n::text)::uuid)) FROM generate_series(:first, :first + 5) n;
            END
    },
    <<~'END');
        SELECT bool_and(ARRAY(SELECT to_keys(users) ORDER BY 1) =
                        ARRAY(SELECT md5(n::text)::uuid FROM generate_series(first, first + 5) n ORDER BY 1))
        FROM batch
        END

race(
    'deduplication',
    'TRUNCATE to_fetch; CREATE TABLE sent (url text)',
    {
        dedup_admit => <<~'END',
            \set a random(1, 400)
            \set b random(1, 400)
            INSERT INTO sent VALUES ('race/' || :a), ('race/' || :b);
            CALL admit(ARRAY['race/' || :a, 'race/' || :b]);
            END
    },
    'SELECT ARRAY(TABLE to_fetch ORDER BY 1) = ARRAY(SELECT DISTINCT url FROM sent ORDER BY 1)');

my $guarded = q{NOT EXISTS (SELECT FROM product WHERE sku BETWEEN 'race-' AND 'race-a'
                                                  AND NOT bloom_table_contains('product_guard', sku))};
race(
    'lookup_guard', '',
    {
        'guard_add@3' => "\\set n random(1, 5000)\nINSERT INTO product VALUES ('race-' || :n, '') ON CONFLICT DO NOTHING;\n",
        'guard_read@1' => "SELECT 1 / ($guarded)::int;\n",
    },
    "SELECT $guarded AND count(*) > 11000 FROM product");

race(
    'blocklist', '',
    {
        block => "\\set n random(1, 30)\nINSERT INTO blocked VALUES (:n) ON CONFLICT DO NOTHING;\n",
        unblock => "\\set n random(1, 30)\nDELETE FROM blocked WHERE email = :n::text;\n",
        block_read => "SELECT 1 / bool_and(is_blocked(n::text) = is_listed(n::text))::int FROM generate_series(1, 30) n;\n",
    },
    q{SELECT bool_and(bloom_table_contains('blocked_guard', n::text) = is_listed(n::text)) FROM generate_series(1, 30) n});

race(
    'banned_words', '',
    { ban => "\\set n random(1, 5000)\nINSERT INTO banned VALUES ('race' || :n) ON CONFLICT DO NOTHING;\n" },
    'SELECT bool_and(words @> word) AND count(*) > 21000 FROM banned, banned_filter');

race(
    'ipv4', '',
    {
        'rule_add' => "\\set n random(1, 20)\nINSERT INTO rule VALUES (inet '1.0.0.0' + :n::int, false);\n",
        'rule_drop' => "DELETE FROM rule WHERE ctid IN (SELECT ctid FROM rule WHERE network << '1.0.0.0/8' FOR UPDATE SKIP LOCKED);\n",
        'rule_read' => <<~'END',
            SELECT 1 / (bitmap_clip(ips, 0, 1 << 25)::bigint[] =
                        ARRAY(SELECT DISTINCT ip_number(network) FROM rule WHERE network << '1.0.0.0/8' ORDER BY 1))::int
            FROM blocklist;
            END
    },
    'SELECT (TABLE blocklist) = (TABLE ruled_out)');

done_testing();
