/* bitmap_regions. It has two methods: by whole sets for a few, and id by id for many. */
#include "bitmap/call.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "bitmap/accumulator.h"
#include "bitmap/expr.h"
#include "bitmap/positions.h"

/* A signature has a bit for each set. */
typedef uint128 Signature; /* the server aligns it to 8 bytes, as palloc does */
#define MAX_SETS 100

/* Splitting is quicker for this many sets, or if a byte of them stands for more members than this.
 */
#define FEW_SETS 10
#define MANY_PER_BYTE 32

typedef struct Region {
    Signature signature;
    BitmapAccumulator *members;
    char status;
} Region;

#define SH_PREFIX regions
#define SH_ELEMENT_TYPE Region
#define SH_KEY_TYPE Signature
#define SH_KEY signature
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *)&(key), sizeof(Signature))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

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

/* Gives each id of the union to the region of its signature, a key at a time. */
static regions_hash *group_by_signature(RegionSearch *search, Bitmap *all)
{
    regions_hash *regions = regions_create(CurrentMemoryContext, 64, NULL);
    Signature *signatures = palloc0(CHUNK_SPAN * sizeof(Signature));
    int32 *lows = palloc(CHUNK_SPAN * sizeof(int32) + sizeof(ChunkBuffer));
    BitmapCursor cursors[MAX_SETS];
    BitmapCursor cursor;

    for (int set = 0; set < search->set_count; set++)
        bitmap_cursor_start(&cursors[set], &search->sets[set]);
    for (bitmap_cursor_start(&cursor, all); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor)) {
        CHECK_FOR_INTERRUPTS();
        for (int set = 0; set < search->set_count; set++) {
            if (cursors[set].key != cursor.key)
                continue;
            for (int i = chunk_read_int32(bitmap_cursor_chunk(&cursors[set]), 0, lows); i-- > 0;)
                signatures[lows[i]] |= (Signature)1 << set;
            bitmap_cursor_next(&cursors[set]);
        }

        int count = chunk_read_int32(bitmap_cursor_chunk(&cursor), 0, lows);

        for (int i = 0; i < count; i++) {
            bool found;
            Region *region = regions_insert(regions, signatures[lows[i]], &found);

            if (!found) {
                region->members = palloc(sizeof(BitmapAccumulator));
                bitmap_accumulator_init(region->members, BITMAP_OR, CurrentMemoryContext);
            }
            bitmap_accumulator_add_id(region->members, chunk_base_id(cursor.key) + lows[i]);
            signatures[lows[i]] = 0;
        }
    }
    return regions;
}

static void put_groups(RegionSearch *search, regions_hash *regions)
{
    regions_iterator iterator;

    regions_start_iterate(regions, &iterator);
    for (Region *region; (region = regions_iterate(regions, &iterator)) != NULL;) {
        FlatBitmap *members = bitmap_accumulator_finish(region->members);
        int count = 0;

        CHECK_FOR_INTERRUPTS();
        for (int set = 0; set < search->set_count; set++) {
            search->inside[count] = Int32GetDatum(search->numbers[set]);
            count += (int)(region->signature >> set & 1);
        }
        put_region(search, members, count);
        pfree(members);
    }
}

PGBLOOM_FUNCTION(bitmap_regions)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
    RegionSearch search = {.output = (ReturnSetInfo *)fcinfo->resultinfo};
    BitmapAccumulator all;
    Datum *elements;
    bool *nulls;
    int64 members = 0;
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
            members += search.sets[search.set_count].count;
            search.numbers[search.set_count++] = i + 1;
        }

    FlatBitmap *united = bitmap_accumulator_finish(&all);
    Bitmap open;

    bitmap_open_flat(&open, united);
    if (search.set_count > FEW_SETS && members / MANY_PER_BYTE <= VARSIZE(array))
        put_groups(&search, group_by_signature(&search, &open));
    else if (open.count > 0)
        split(&search, united, 0, 0);
    return (Datum)0;
}
