/* bloom_table_create: from a user's arguments to settings and a table. */
#include "base/base.h"

#include <math.h>

#include "catalog/namespace.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "bloomfilter/filter.h"
#include "filter_table/shard.h"
#include "filter_table/table.h"

#define MAX_CAPACITY 1e11
/* With more keys than this times fpp, equal 64-bit hashes would add noticeably to the rate. */
#define MAX_CAPACITY_PER_FPP 1e18

#define MIN_KEEP_MICROSECONDS 1000
#define MAX_KEEP_YEARS 1000
#define LONGEST_MONTH 31
#define SHORTEST_MONTH 28

/*
 * Each page has room for a new version of all its rows. With less, a large batch would move rows to
 * new pages again and again, and the table would end up larger.
 */
#define FILLFACTOR 50

enum {
    NAME_ARGUMENT,
    KEY_TYPE_ARGUMENT,
    CAPACITY_ARGUMENT,
    FPP_ARGUMENT,
    KEEP_ARGUMENT,
    COUNTING_ARGUMENT
};

static void check_not_null(FunctionCallInfo fcinfo, int argument, const char *name)
{
    if (PG_ARGISNULL(argument))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not be null", name));
}

static int64 checked_capacity(double capacity, double fpp)
{
    double most = Min(MAX_CAPACITY, rint(fpp * MAX_CAPACITY_PER_FPP));

    bloom_check_shape(capacity, fpp);
    if (capacity > most)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("capacity must be at most %.0f at this fpp, not %s", most,
                       float8out_internal(capacity)),
                errhint("Split the keys among several filter tables with bloom_shard."));
    return (int64)ceil(capacity);
}

/* Keys must stay for the longest time that the interval can mean. */
static int64 tick_for(const Interval *keep)
{
    double days =
        keep->day + (double)keep->month * (keep->month > 0 ? LONGEST_MONTH : SHORTEST_MONTH);
    double span = days * USECS_PER_DAY + (double)keep->time;

    if (span < MIN_KEEP_MICROSECONDS ||
        span > (double)MAX_KEEP_YEARS * MONTHS_PER_YEAR * LONGEST_MONTH * USECS_PER_DAY)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("keep must be between 1 millisecond and %d years", MAX_KEEP_YEARS),
                errhint("Leave it out to remember keys for ever."));
    return (int64)ceil(span / FILTER_TICKS_KEPT);
}

static FilterSettings settings_from_arguments(FunctionCallInfo fcinfo)
{
    FilterSettings settings = {.cells = PG_GETARG_BOOL(COUNTING_ARGUMENT) ? FILTER_COUNTERS
                                                                          : FILTER_BITS,
                               .kind = bloom_key_kind_of_type(PG_GETARG_OID(KEY_TYPE_ARGUMENT)),
                               .fpp = PG_GETARG_FLOAT8(FPP_ARGUMENT)};

    settings.capacity = checked_capacity(PG_GETARG_FLOAT8(CAPACITY_ARGUMENT), settings.fpp);
    if (PG_ARGISNULL(KEEP_ARGUMENT))
        return settings;
    if (settings.cells == FILTER_COUNTERS)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("a filter table cannot have both keep and counting"),
                errhint("Use keep to forget keys by their age, or counting to remove them."));
    settings.cells = FILTER_STAMPS;
    settings.keep = *PG_GETARG_INTERVAL_P(KEEP_ARGUMENT);
    settings.tick = tick_for(&settings.keep);
    return settings;
}

/* The name is read as regclass reads one, so the same text names the table in later calls. */
static Oid create_table(text *qualified_name)
{
    RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(qualified_name));
    Oid schema = RangeVarGetCreationNamespace(name);
    const char *statement = psprintf(
        "CREATE TABLE %s (shard bigint PRIMARY KEY, data pg_catalog.bytea NOT NULL) "
        "WITH (fillfactor = %d)",
        quote_qualified_identifier(get_namespace_name_or_temp(schema), name->relname), FILLFACTOR);

    SPI_connect();
    if (SPI_execute(statement, false, 0) != SPI_OK_UTILITY)
        elog(ERROR, "could not run %s", statement);
    SPI_finish();
    return get_relname_relid(name->relname, schema);
}

PGBLOOM_FUNCTION(bloom_table_create)
{
    check_not_null(fcinfo, NAME_ARGUMENT, "name");
    check_not_null(fcinfo, KEY_TYPE_ARGUMENT, "key_type");
    check_not_null(fcinfo, CAPACITY_ARGUMENT, "capacity");
    check_not_null(fcinfo, FPP_ARGUMENT, "fpp");
    check_not_null(fcinfo, COUNTING_ARGUMENT, "counting");

    FilterSettings settings = settings_from_arguments(fcinfo);
    Oid table = create_table(PG_GETARG_TEXT_PP(NAME_ARGUMENT));

    filter_table_fill(table, settings);
    PG_RETURN_OID(table);
}
