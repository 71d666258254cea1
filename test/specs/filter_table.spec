# Of two transactions that add one new key, at most one that commits is told true.

setup
{
    SELECT count(bloom_table_create(name, 'int', 1, keep => keep, counting => counting))
    FROM (VALUES ('bits', NULL, false), ('counters', NULL, true), ('stamps', interval '1 day', false),
                 ('indexed', NULL, false)) v (name, keep, counting);
    CREATE INDEX ON indexed (md5(data));
    CREATE FUNCTION add_everywhere(key int) RETURNS boolean[]
        RETURN ARRAY(SELECT bloom_table_add(t, key) FROM unnest(ARRAY['indexed', 'bits', 'counters', 'stamps']::regclass[]) t);
}
teardown { DROP FUNCTION add_everywhere; DROP TABLE bits, counters, stamps, indexed; }

session first
setup { BEGIN; }
step add { SELECT add_everywhere(1); }
step add_bits { SELECT bloom_table_add('bits', 1); }
step grow { SELECT cardinality(bloom_table_add_all('bits', ARRAY(SELECT generate_series(-100000, 1)))) > 0 AS grew; }
step hold { SELECT FROM pg_advisory_xact_lock(1); }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session second
step committed { BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1 AS started; }
step add_too { SELECT add_everywhere(1); }
step add_bits_too { SELECT bloom_table_add('bits', 1); }
step probe { SELECT bloom_table_contains('bits', 1); }
step add_and_probe { SELECT bloom_table_add(t, 1), bloom_table_contains(t, 1) FROM pg_advisory_xact_lock(1), unnest(ARRAY['bits', 'stamps']::regclass[]) t; }
step end { COMMIT; }

permutation add committed probe add_too commit probe end
permutation add_bits committed add_bits_too commit end
permutation add committed add_too rollback end
permutation grow committed add_bits_too commit probe end
permutation add repeatable add_too commit end
permutation add_bits repeatable add_bits_too rollback end
permutation repeatable grow commit probe add_bits_too end
permutation serializable add commit add_bits_too end

# An add that has nothing to write, because of a commit that its statement cannot see.
permutation hold add committed add_and_probe commit end
