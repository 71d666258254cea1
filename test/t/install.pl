# A database's owner can create the extension, and cannot turn its script, which runs as a
# superuser, to objects of their own. The extension's files may be outside the server's folders.
use strict;
use warnings;
use File::Copy qw(copy);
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

# Copies the installed files that match a pattern, in a folder that pg_config names, to another.
sub copy_installed {
    my ($name, $pattern, $target) = @_;
    my $folder = $node->safe_psql('postgres', "SELECT setting FROM pg_config WHERE name = '$name'");
    mkdir $target;
    copy($_, $target) or die "could not copy $_: $!" for glob "$folder/$pattern";
    return;
}

my $elsewhere = $node->basedir . '/elsewhere';
copy_installed('PKGLIBDIR', 'pgbloom*.so',        $elsewhere);
copy_installed('SHAREDIR',  'extension/pgbloom*', "$elsewhere/extension");
$node->append_conf('postgresql.conf', "dynamic_library_path = '$elsewhere:\$libdir'");
$node->restart;

# The answers of both jobs in a new database, and the folders of our libraries in that backend.
sub create_elsewhere {
    my ($database, $setup) = @_;
    $node->safe_psql('postgres', "CREATE DATABASE $database");
    return $node->safe_psql($database, "$setup CREATE EXTENSION pgbloom;" . both_jobs('public') . <<~'END');
        SELECT DISTINCT path[1]
        FROM regexp_matches(pg_read_file('/proc/self/maps'), '(/.*)/pgbloom\w*\.so$', 'gn') path;
        END
}

is(create_elsewhere('libraries', ''), "2|t\n$elsewhere", 'the libraries come from dynamic_library_path');

SKIP: {
    skip 'extension_control_path is new in 18', 2 if $node->safe_psql('postgres', 'SHOW server_version_num') < 180000;
    is(create_elsewhere('scripts', "SET extension_control_path = '$elsewhere';"),
        "2|t\n$elsewhere", 'the scripts come from extension_control_path');
    unlink glob "$elsewhere/extension/*.sql";
    like((eval { create_elsewhere('lost', "SET extension_control_path = '$elsewhere';") } // $@),
        qr/has no installation script/, 'and from nowhere else');
}

done_testing();
