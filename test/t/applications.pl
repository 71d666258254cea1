# The applications in examples/clients, and the harder cases for them in test/clients.
use strict;
use warnings;
use Clients qw(feed can_run runs);
use Cwd qw(getcwd);
use File::Find qw(find);
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $top = getcwd();
my $jdbc_driver = $ENV{PGBLOOM_JDBC} // '/usr/share/java/postgresql.jar';

# JDBC needs TCP. Other users of the machine can reach that port, so it admits no superuser.
my $node = start_node('applications', conf => "listen_addresses = '127.0.0.1'");
$node->safe_psql('postgres', 'CREATE ROLE app LOGIN');
unlink $node->data_dir . '/pg_hba.conf';
$node->append_conf('pg_hba.conf', "local all all trust\nhost jdbc app 127.0.0.1/32 trust");
$node->restart;
$node->safe_psql('postgres', "CREATE DATABASE $_ OWNER app") for qw(asyncpg sqlalchemy django jdbc);

local @ENV{qw(PGHOST PGPORT PGUSER)} = ($node->host, $node->port, 'app');
local $ENV{PYTHONPATH} = "$top/examples/clients:$top/test/clients";
local $ENV{PYTHONDONTWRITEBYTECODE} = 1;

sub python {
    my ($name, @arguments) = @_;
    return runs($name, '', 'python3', @arguments);
}

sub indexes_are {
    my ($expected, $name) = @_;
    return is($node->safe_psql($ENV{PGDATABASE}, <<~'END'), $expected, $name);
        SELECT string_agg(relname || ' ' || amname, ', ' ORDER BY relname)
            FROM pg_class JOIN pg_am am ON am.oid = relam WHERE amname IN ('bitmap', 'gin')
        END
}

sub unindented {
    return $_[0] =~ s/^ +//mgr;
}

my $sources = '';
find(sub { $sources .= unindented(slurp_file($_)) if /\.(?:py|java)$/ }, 'examples/clients');
my @blocks = slurp_file('docs/applications.md') =~ /^```(?:python|java)\n(.*?)^```/msg;
ok(scalar @blocks, 'the manual quotes the examples');
is(join("\n", grep { index($sources, unindented($_)) < 0 } map { split /(?<=\n)\n+/ } @blocks),
    '', 'and only what they say');

SKIP: {
    skip 'asyncpg and pyroaring are not installed', 2
      if !can_run('import asyncpg, pyroaring', 'python3');
    local $ENV{PGDATABASE} = 'asyncpg';
    python('the asyncpg example', qw(-m asyncpg_app));
    python('asyncpg with every size and spelling', qw(-m with_asyncpg));
}

SKIP: {
    skip 'SQLAlchemy, Alembic and their drivers are not installed', 7
      if !can_run('import alembic, asyncpg, greenlet, psycopg, pyroaring', 'python3');
    local $ENV{PGDATABASE} = 'sqlalchemy';
    my @alembic = qw(-W error -m alembic -c examples/clients/pyproject.toml);
    python('Alembic migrates', @alembic, qw(upgrade head));
    indexes_are('audience_users gin, customer_segments bitmap', 'and makes the indexes');
    python('and reflects what the models say', @alembic, 'check');
    python('the SQLAlchemy example', qw(-m sqlalchemy_app.queries));
    python('SQLAlchemy with every size and operator', qw(-m with_sqlalchemy));
    python('Alembic migrates back', @alembic, qw(downgrade base));
    indexes_are('', 'and leaves no index');
}

SKIP: {
    skip 'Django, psycopg and pyroaring are not installed', 5
      if !can_run('import django, psycopg, pyroaring', 'python3');
    local @ENV{qw(PGDATABASE DJANGO_SETTINGS_MODULE)} = qw(django django_app.settings);
    python('Django migrates', qw(-m django migrate));
    indexes_are('audience_users gin, customer_segments bitmap', 'and makes the indexes');
    python('as the models say', qw(-m django makemigrations --check --dry-run));
    python('the Django example', qw(-m django shell -c), 'import django_app.queries');
    python('Django with every size and operator', qw(-m django shell -c), 'import with_django');
}

SKIP: {
    skip 'a JDK and the JDBC driver are not installed', 3
      if !-e $jdbc_driver || !can_run('', qw(javac --version));
    my $classes = PostgreSQL::Test::Utils::tempdir();
    my @java = ('', 'java', '-cp', "$classes:$jdbc_driver");
    my $url = 'jdbc:postgresql://127.0.0.1:' . $node->port . '/jdbc?user=app';
    runs('the Java compiles', '', qw(javac -Xlint -Werror -d), $classes,
        map { "$top/$_" } glob '{examples,test}/clients/*.java');
    is((feed(@java, 'JdbcApp', $url))[1],
        "5001 buyers, up to 7001\nUser 7000 has 1 tag\n", 'the JDBC example');
    runs('JDBC with every size', @java, 'WithJdbc', $url);
}

done_testing();
