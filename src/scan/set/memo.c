#include "scan/set/memo.h"

#include "access/htup_details.h"

#include "bloomfilter/probe.h"

/* The keys that a memo spans, and those that are tested before one is considered. */
#define SPAN ((Datum)1 << 20)
#define TRIAL_KEYS 32768

/* Starts a memo around one page's keys, if they span at most half of it. */
static void consider_memo(ProbeMemo *memo, MemoryContext context, const Datum *keys, int count)
{
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;

    for (int i = 0; i < count; i++) {
        least = Min(least, DatumGetInt64(keys[i]));
        greatest = Max(greatest, DatumGetInt64(keys[i]));
    }
    memo->tested = 0;
    if ((Datum)greatest - (Datum)least <= SPAN / 2) {
        memo->first = (Datum)least - SPAN / 4;
        memo->answers = MemoryContextAllocZero(context, SPAN);
    }
}

void probe_memo_run(ProbeMemo *memo, MemoryContext context, FunctionCallInfo call,
                    int filter_argument, const Datum *keys, int count, bool *passes)
{
    static const bool no_nulls[MaxHeapTuplesPerPage];
    Datum unknown[MaxHeapTuplesPerPage];
    int places[MaxHeapTuplesPerPage];
    bool found[MaxHeapTuplesPerPage];
    int missed = 0;

    Assert(count <= MaxHeapTuplesPerPage);
    if (memo->answers == NULL) {
        bloom_probe_many(call, filter_argument, NULL, keys, no_nulls, count, passes);
        if ((memo->tested += count) >= TRIAL_KEYS)
            consider_memo(memo, context, keys, count);
        return;
    }
    for (int i = 0; i < count; i++) {
        Datum at = keys[i] - memo->first;
        uint8 answer = at < SPAN ? memo->answers[at] : 0;

        passes[i] = answer > 1;
        unknown[missed] = keys[i];
        places[missed] = i;
        missed += answer == 0;
    }
    if (missed > 0)
        bloom_probe_many(call, filter_argument, NULL, unknown, no_nulls, missed, found);
    for (int i = 0; i < missed; i++) {
        passes[places[i]] = found[i];
        if (unknown[i] - memo->first < SPAN)
            memo->answers[unknown[i] - memo->first] = 1 + found[i];
    }
}
