# Rules that hold for every object of the extension, and for the symbols of its library.
use strict;
use warnings;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node = start_node('catalog');

$node->safe_psql('postgres', <<~'END');
    CREATE VIEW member AS
        SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name
        FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e' AND extname = 'pgbloom';
    CREATE VIEW member_function AS
        SELECT name, p.* FROM member JOIN pg_proc p ON p.oid = objid
        WHERE classid = 'pg_proc'::regclass;
    END

sub none {
    my ($rule, $offenders) = @_;
    return is($node->safe_psql('postgres', "SELECT name FROM $offenders ORDER BY 1"), '', $rule);
}

cmp_ok($node->safe_psql('postgres', 'SELECT count(*) FROM member_function'),
    '>', 0, 'the extension has functions');

none('every object has a comment, but for those that PostgreSQL adds itself', <<~'END');
    member
    WHERE (classid, objid) NOT IN (
        SELECT classoid, objoid FROM pg_description
        UNION ALL SELECT 'pg_type'::regclass, typarray FROM pg_type
        UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE typtype = 'c'
        UNION ALL SELECT 'pg_opfamily'::regclass, f.oid FROM pg_opfamily f
                  JOIN pg_opclass ON (opcfamily, opcname) = (f.oid, opfname))
    END

none('every function that SQL can call names its parameters', <<~'END');
    member_function
    WHERE prokind = 'f' AND pronargs > 0 AND 'internal'::regtype <> ALL (proargtypes)
      AND (proargnames IS NULL OR '' = ANY (proargnames))
    END

none('no cast is implicit', <<~'END');
    member JOIN pg_cast c ON c.oid = objid
    WHERE classid = 'pg_cast'::regclass AND castcontext = 'i'
    END

none('immutable functions and all aggregates are parallel safe',
    "member_function WHERE provolatile = 'i' AND proparallel <> 's'");

none('no function depends on search_path or runs as its owner', <<~'END');
    member_function JOIN pg_language l ON l.oid = prolang
    WHERE prosecdef OR (lanname NOT IN ('c', 'internal') AND prosqlbody IS NULL)
    END

none('every operator class is valid',
    "member WHERE CASE WHEN classid = 'pg_opclass'::regclass THEN NOT amvalidate(objid) END");

my $libdir = $node->safe_psql('postgres', "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'");
my ($symbols) = run_command([ qw(nm --dynamic --defined-only), "$libdir/pgbloom.so" ]);
my @exported = sort $symbols =~ /(\S+)$/mg;
my @declared = split ' ',
  $node->safe_psql('postgres', 'SELECT DISTINCT prosrc FROM member_function WHERE probin IS NOT NULL');

is(join(' ', grep { !/^(pg_finfo_)?pgbloom_/ } @exported),
    'Pg_magic_func _PG_init', 'only prefixed symbols are exported');
my %is_declared = map { ($_ => 1, "pg_finfo_$_" => 1) } @declared;
is(join(' ', grep { /pgbloom_/ && !$is_declared{$_} } @exported),
    '', 'each of them is a function that the SQL declares');

done_testing();
