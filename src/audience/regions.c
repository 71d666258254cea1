/* bitmap_regions. The union is split by the first set, each part by the second, and so on. */
#include "bitmap/call.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "bitmap/accumulator.h"
#include "bitmap/expr.h"
#include "bitmap/positions.h"

/* The time grows with the number of sets times the size of their union. */
#define MAX_SETS 100

typedef struct RegionSearch {
    ReturnSetInfo *output;
    int set_count;
    Bitmap *sets;           /* without the NULL ones, ... */
    int numbers[MAX_SETS];  /* ... so each has its number */
    Datum inside[MAX_SETS]; /* the numbers of the sets that hold the current part */
} RegionSearch;

static void put_region(RegionSearch *search, FlatBitmap *members, int inside_count)
{
    ArrayType *sets =
        construct_array(search->inside, inside_count, INT4OID, sizeof(int32), true, TYPALIGN_INT);
    Datum columns[] = {PointerGetDatum(sets), PointerGetDatum(members)};
    bool nulls[] = {false, false};

    tuplestore_putvalues(search->output->setResult, search->output->setDesc, columns, nulls);
    pfree(sets);
}

/* Puts the regions of a part that the sets before `next` do not divide, and frees the part. */
static void split(RegionSearch *search, FlatBitmap *part, int next, int inside_count)
{
    for (; next < search->set_count; next++) {
        Bitmap whole;

        CHECK_FOR_INTERRUPTS();
        bitmap_open_flat(&whole, part);

        FlatBitmap *in = bitmap_combine(BITMAP_AND, &whole, &search->sets[next]);

        search->inside[inside_count] = Int32GetDatum(search->numbers[next]);
        if (in->chunks == 0 || bitmap_flat_count(in) == whole.count) {
            inside_count += in->chunks > 0;
            pfree(in);
            continue;
        }

        FlatBitmap *out = bitmap_combine(BITMAP_ANDNOT, &whole, &search->sets[next]);

        pfree(part);
        part = out;
        split(search, in, next + 1, inside_count + 1);
    }
    put_region(search, part, inside_count);
    pfree(part);
}

PGBLOOM_FUNCTION(bitmap_regions)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
    RegionSearch search = {.output = (ReturnSetInfo *)fcinfo->resultinfo};
    BitmapAccumulator all;
    Datum *elements;
    bool *nulls;
    int count;

    if (ARR_NDIM(array) > 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the array of bitmap_regions must have one dimension"));
    if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) > MAX_SETS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("cannot find the regions of more than %d sets", MAX_SETS),
                errhint("To find the ids that are in several of many sets, use bitmap_at_least."));
    InitMaterializedSRF(fcinfo, 0);
    deconstruct_array(array, ARR_ELEMTYPE(array), -1, false, TYPALIGN_INT, &elements, &nulls,
                      &count);
    search.sets = palloc(count * sizeof(Bitmap));
    bitmap_accumulator_init(&all, BITMAP_OR, CurrentMemoryContext);
    for (int i = 0; i < count; i++)
        if (!nulls[i]) {
            bitmap_open(&search.sets[search.set_count], elements[i], NULL, 0);
            bitmap_accumulator_add(&all, &search.sets[search.set_count]);
            search.numbers[search.set_count++] = i + 1;
        }

    FlatBitmap *united = bitmap_accumulator_finish(&all);

    if (united->chunks > 0)
        split(&search, united, 0, 0);
    return (Datum)0;
}
