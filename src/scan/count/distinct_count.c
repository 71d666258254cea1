/* Sets are kept and united while they fit. Past that their ids are sorted, as other values are. */
#include "scan/count/distinct_count.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "base/compat.h"
#include "bitmap/expr.h"
#include "scan/count/kind.h"

#define MAX_SETS 32
#define MAX_SET_BYTES ((Size)128 * 1024 * 1024)

struct DistinctCount {
    bool takes_sets;
    Oid type; /* of what is sorted */
    bool by_value;
    Oid collation;
    Oid less;
    FmgrInfo equals;
    int kilobytes;

    MemoryContext memory;  /* for one group */
    MemoryContext scratch; /* for one step */
    Tuplesortstate *sort;  /* or NULL */
    FlatBitmap *sets[MAX_SETS];
    int nsets;
    Size set_bytes;
};

DistinctCount *distinct_count_create(const Aggref *aggregate, AggregateKind kind, int kilobytes)
{
    DistinctCount *counter = palloc0(sizeof(DistinctCount));
    const SortGroupClause *clause = linitial(aggregate->aggdistinct);
    const Node *argument = (Node *)aggregate_argument(aggregate);
    bool takes_sets = counter->takes_sets = kind == AGGREGATE_DISTINCT_SETS;

    counter->type = takes_sets ? INT8OID : exprType(argument);
    counter->by_value = get_typbyval(counter->type);
    counter->collation = exprCollation(argument);
    counter->less = takes_sets ? Int8LessOperator : clause->sortop;
    fmgr_info(takes_sets ? F_INT8EQ : get_opcode(clause->eqop), &counter->equals);
    counter->kilobytes = kilobytes;
    counter->memory =
        AllocSetContextCreate(CurrentMemoryContext, "distinct values", ALLOCSET_DEFAULT_SIZES);
    counter->scratch =
        AllocSetContextCreate(CurrentMemoryContext, "distinct step", ALLOCSET_DEFAULT_SIZES);
    return counter;
}

static void sort_value(DistinctCount *counter, Datum value)
{
    if (counter->sort == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(counter->memory);

        counter->sort = tuplesort_begin_datum(counter->type, counter->less, counter->collation,
                                              false, counter->kilobytes, NULL, TUPLESORT_NONE);
        MemoryContextSwitchTo(caller);
    }
    tuplesort_putdatum(counter->sort, value, false);
}

static void sort_members(DistinctCount *counter, const FlatBitmap *flat)
{
    Bitmap set;
    MemberReader reader;
    int64 ids[256];

    bitmap_open_flat(&set, flat);
    member_reader_start(&reader, &set, PG_INT64_MIN);
    for (Size count = lengthof(ids); count == lengthof(ids);) {
        CHECK_FOR_INTERRUPTS();
        count = member_reader_read(&reader, ids, lengthof(ids));
        for (Size i = 0; i < count; i++)
            sort_value(counter, Int64GetDatum(ids[i]));
    }
}

static SetExpr *union_of(FlatBitmap **sets, int count)
{
    if (count > 1)
        return set_expr_node(BITMAP_OR, union_of(sets, count / 2),
                             union_of(sets + count / 2, count - count / 2));

    Bitmap *set = palloc(sizeof(Bitmap));

    bitmap_open_flat(set, sets[0]);
    return set_expr_leaf(set);
}

static void keep_set(DistinctCount *counter, const FlatBitmap *set)
{
    counter->sets[counter->nsets++] =
        memcpy(MemoryContextAlloc(counter->memory, VARSIZE(set)), set, VARSIZE(set));
    counter->set_bytes += VARSIZE(set);
}

static void add_set(DistinctCount *counter, const FlatBitmap *set)
{
    Size limit = Min((Size)counter->kilobytes * 1024 / 2, MAX_SET_BYTES);

    if (counter->nsets == MAX_SETS ||
        (counter->nsets > 0 && counter->set_bytes + VARSIZE(set) > limit)) {
        FlatBitmap *all = set_expr_build(union_of(counter->sets, counter->nsets));

        MemoryContextReset(counter->memory);
        counter->nsets = 0;
        counter->set_bytes = 0;
        if (VARSIZE(all) > limit / 4 * 3)
            sort_members(counter, all);
        else
            keep_set(counter, all);
    }
    if (counter->sort != NULL)
        sort_members(counter, set);
    else
        keep_set(counter, set);
}

void distinct_count_add(DistinctCount *counter, Datum input)
{
    MemoryContext caller = MemoryContextSwitchTo(counter->scratch);

    if (counter->takes_sets)
        add_set(counter, (const FlatBitmap *)PG_DETOAST_DATUM(input));
    else
        sort_value(counter, input);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(counter->scratch);
}

/* Must follow process_ordered_aggregate_single. */
static int64 count_sorted(DistinctCount *counter)
{
    Datum previous = (Datum)0;
    Datum value;
    int64 count = 0;

    tuplesort_performsort(counter->sort);
    while (compat_tuplesort_copy_datum(counter->sort, &value)) {
        CHECK_FOR_INTERRUPTS();
        MemoryContextSwitchTo(counter->scratch);

        bool repeats =
            count > 0 &&
            DatumGetBool(FunctionCall2Coll(&counter->equals, counter->collation, previous, value));

        MemoryContextSwitchTo(counter->memory);
        MemoryContextReset(counter->scratch);
        if (count > 0 && !counter->by_value)
            pfree(DatumGetPointer(previous));
        previous = value;
        count += !repeats;
    }
    return count;
}

int64 distinct_count_finish(DistinctCount *counter)
{
    MemoryContext caller = MemoryContextSwitchTo(counter->memory);
    int64 count = 0;

    if (counter->sort != NULL)
        count = count_sorted(counter);
    else if (counter->nsets > 0)
        count = set_expr_count(union_of(counter->sets, counter->nsets));
    MemoryContextSwitchTo(caller);
    if (counter->sort != NULL)
        tuplesort_end(counter->sort);
    MemoryContextReset(counter->memory);
    counter->sort = NULL;
    counter->nsets = 0;
    counter->set_bytes = 0;
    return count;
}
