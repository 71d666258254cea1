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
    'live_audiences',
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
    'CREATE TABLE sent (url text); CREATE TABLE fetched (url text)',
    {
        'dedup_send@5' => <<~'END',
            \set n random(1, 400)
            WITH s AS (INSERT INTO sent VALUES ('race/' || :n)) INSERT INTO inbox VALUES ('race/' || :n);
            END
        'dedup_admit@4' => "\\set s random(0, 7)\nINSERT INTO fetched SELECT admit(:s);\n",
        'dedup_rebuild@1' => "\\set s random(0, 7)\nCALL rebuild(:s);\n",
    },
    <<~'END');
        INSERT INTO fetched SELECT admit(s) FROM generate_series(0, 7) s;
        SELECT ARRAY(TABLE fetched ORDER BY 1) = ARRAY(SELECT DISTINCT url FROM sent ORDER BY 1)
        END

race(
    'lookup_guard', '',
    {
        guard_add => <<~'END',
            \set n random(1, 5000)
            INSERT INTO product VALUES ('race-' || :n, '') ON CONFLICT DO NOTHING;
            END
        guard_rebuild => "\\set n random(1, 20)\n\\if :n = 1\nCALL rebuild_product_guard();\n\\endif\n",
        guard_read => <<~'END',
            SELECT 1 / (NOT EXISTS (SELECT FROM product, product_guard
                                    WHERE sku BETWEEN 'race-' AND 'race-a' AND NOT skus @> sku))::int;
            END
        guard_block => "\\set n random(1, 30)\nINSERT INTO blocked VALUES (:n) ON CONFLICT DO NOTHING;\n",
        guard_unblock => "\\set n random(1, 30)\nDELETE FROM blocked WHERE email = :n::text;\n",
    },
    <<~'END');
        SELECT (SELECT bool_and(skus @> sku) FROM product, product_guard)
           AND (SELECT bool_and(is_blocked(email)) FROM blocked)
        END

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
