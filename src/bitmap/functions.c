/* The SQL functions that count, list, find and cut out members. */
#include "bitmap/call.h"

#include "funcapi.h"

#include "base/keep.h"
#include "bitmap/builder.h"
#include "bitmap/edit_log.h"
#include "bitmap/expr.h"
#include "bitmap/query.h"
#include "bitmap/ranges.h"

PGBLOOM_FUNCTION(bitmap_popcount)
{
    PG_RETURN_INT64(argument_count(fcinfo, 0));
}

typedef struct UnnestState {
    Bitmap set;
    MemberReader reader;
    Size next;
    Size count;
    int64 batch[64];
} UnnestState;

static pg_noinline void start_unnest(FunctionCallInfo fcinfo)
{
    FuncCallContext *call = SRF_FIRSTCALL_INIT();
    MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
    UnnestState *state = palloc(sizeof(UnnestState));

    bitmap_open(&state->set, keep_fetch(fcinfo, PG_GETARG_DATUM(0)), NULL, 0);
    member_reader_start(&state->reader, &state->set, PG_INT64_MIN);
    state->next = state->count = 0;
    call->user_fctx = state;
    MemoryContextSwitchTo(caller);
}

PGBLOOM_FUNCTION(bitmap_unnest)
{
    if (SRF_IS_FIRSTCALL())
        start_unnest(fcinfo);

    FuncCallContext *call = SRF_PERCALL_SETUP();
    UnnestState *state = call->user_fctx;

    if (state->next == state->count) {
        state->count = member_reader_read(&state->reader, state->batch, lengthof(state->batch));
        state->next = 0;
        if (state->count == 0)
            SRF_RETURN_DONE(call);
    }
    SRF_RETURN_NEXT(call, Int64GetDatum(state->batch[state->next++]));
}

PGBLOOM_FUNCTION(bitmap_range)
{
    IdRange range = {PG_GETARG_INT64(0), PG_GETARG_INT64(1) - 1};

    PG_RETURN_POINTER(bitmap_from_ranges(&range, PG_GETARG_INT64(0) < PG_GETARG_INT64(1)));
}

PGBLOOM_FUNCTION(bitmap_clip)
{
    if (PG_ARGISNULL(0))
        PG_RETURN_NULL();
    if (!PG_ARGISNULL(2) && PG_GETARG_INT64(2) == PG_INT64_MIN)
        PG_RETURN_POINTER(bitmap_empty());

    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_POINTER(bitmap_clip(&set, PG_ARGISNULL(1) ? PG_INT64_MIN : PG_GETARG_INT64(1),
                                  PG_ARGISNULL(2) ? PG_INT64_MAX : PG_GETARG_INT64(2) - 1));
}

PGBLOOM_FUNCTION(bitmap_min)
{
    BITMAP_ARGUMENT(set, 0);

    if (set.count == 0)
        PG_RETURN_NULL();
    PG_RETURN_INT64(bitmap_first(&set));
}

PGBLOOM_FUNCTION(bitmap_max)
{
    BITMAP_ARGUMENT(set, 0);

    if (set.count == 0)
        PG_RETURN_NULL();
    PG_RETURN_INT64(bitmap_last(&set));
}

PGBLOOM_FUNCTION(bitmap_nth)
{
    BITMAP_ARGUMENT(set, 0);
    int64 n = PG_GETARG_INT64(1);

    if (n < 1 || n > set.count)
        PG_RETURN_NULL();
    PG_RETURN_INT64(bitmap_select(&set, n - 1));
}

PGBLOOM_FUNCTION(bitmap_rank)
{
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_INT64(bitmap_rank(&set, PG_GETARG_INT64(1)));
}

PGBLOOM_FUNCTION(bitmap_page)
{
    BITMAP_ARGUMENT(set, 0);
    int64 take = PG_GETARG_INT64(1);
    int64 skip = PG_GETARG_INT64(2);

    if (take < 0 || skip < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" must not be negative", take < 0 ? "take" : "skip"));
    take = Min(take, set.count - skip);
    if (take <= 0)
        PG_RETURN_POINTER(bitmap_empty());

    int64 position = PG_GETARG_BOOL(3) ? set.count - skip - take : skip;
    int64 first = bitmap_select(&set, position);

    PG_RETURN_POINTER(bitmap_clip(&set, first, bitmap_select(&set, position + take - 1)));
}

PGBLOOM_FUNCTION(bitmap_shift)
{
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_POINTER(bitmap_shift(&set, PG_GETARG_INT64(1)));
}

PGBLOOM_FUNCTION(bitmap_jaccard)
{
    BITMAP_ARGUMENT(a, 0);
    BITMAP_ARGUMENT(b, 1);
    int64 both = bitmap_and_count(&a, &b, PG_INT64_MAX);
    int64 either = a.count + b.count - both;

    PG_RETURN_FLOAT8(either == 0 ? 1 : (double)both / (double)either);
}
