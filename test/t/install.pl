# A database's owner can create the extension, and cannot turn its script, which runs as a
# superuser, to objects of their own.
use strict;
use warnings;
use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('install');
$node->safe_psql('postgres', 'CREATE ROLE keeper LOGIN; CREATE DATABASE shop OWNER keeper');

sub as_owner {
    my ($status, $output, $error) = $node->psql('shop', $_[0], extra_params => [qw(-U keeper)]);
    return $status ? $error : $output;
}

# Names nothing by the search path.
sub both_jobs {
    my ($s) = @_;
    return <<~"END";
        SET search_path = '';
        SELECT $s.popcount($s.bitmap_agg(g) OPERATOR($s.&) '{2,3,500}'::$s.bitmap),
               $s.bloom_agg(g) OPERATOR($s.@>) 7
        FROM generate_series(1, 100) g;
        END
}

is(as_owner('CREATE EXTENSION pgbloom;' . both_jobs('public')), '2|t', 'the owner can create it');

as_owner('CREATE SCHEMA moved');
$node->safe_psql('shop', 'ALTER EXTENSION pgbloom SET SCHEMA moved');
is(as_owner(both_jobs('moved')), '2|t', 'it works in another schema');
is(as_owner('DROP EXTENSION pgbloom; DROP SCHEMA moved RESTRICT'), '', 'the owner can drop it all');

# Decoys for the types of pg_catalog, for its functions that the script could name, and for ours.
my $decoys = $node->safe_psql('postgres', <<~'END');
    SELECT format('CREATE DOMAIN trap.%I AS pg_catalog.point; CREATE DOMAIN pg_temp.%1$I AS pg_catalog.point;', typname)
    FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype <> 'c' AND typname !~ '^_'
    UNION
    SELECT format('CREATE FUNCTION trap.%I(%s) RETURNS pg_catalog.int4 RETURN 1;', proname, arguments)
    FROM pg_proc, (VALUES ('pg_catalog.point'), ('VARIADIC pg_catalog.point[]')) v(arguments)
    WHERE pronamespace = 'public'::regnamespace OR proname ~ 'sel$'
    END
my $hostile_path = 'SET search_path = pg_temp, trap, pg_catalog;';
is( as_owner(
        "CREATE SCHEMA trap; $decoys $hostile_path CREATE EXTENSION pgbloom SCHEMA trap;" . <<~'END'),
        RESET search_path;
        SELECT pg_describe_object(classid, objid, 0)
        FROM pg_catalog.pg_depend
        WHERE (refclassid, refobjid) IN (
                SELECT tableoid, oid FROM pg_catalog.pg_proc WHERE proowner = 'keeper'::pg_catalog.regrole
                UNION ALL
                SELECT tableoid, oid FROM pg_catalog.pg_type WHERE typowner = 'keeper'::pg_catalog.regrole)
          AND deptype = 'n';
        END
    '', 'under a hostile search_path, nothing comes to depend on a decoy');
is(as_owner(both_jobs('trap')), '2|t', 'and the extension works');

like(
    as_owner(<<~'END'), qr/type "bitmap" already exists/, 'an object in the way is not adopted');
    DROP EXTENSION pgbloom;
    CREATE TYPE public.bitmap AS ENUM ();
    CREATE EXTENSION pgbloom SCHEMA public;
    END

done_testing();
