/* A filter's answers for keys that lie close together, as those of a star schema do. */
#ifndef PGBLOOM_SCAN_SET_MEMO_H
#define PGBLOOM_SCAN_SET_MEMO_H

#include "base/base.h"

typedef struct ProbeMemo {
    int64 tested;
    Datum first;    /* the key of answers[0] */
    uint8 *answers; /* 0 if unknown, or else 1 more than the answer */
} ProbeMemo;

/*
 * As bloom_probe_many, for at most a page of keys that are passed by value. Zero the memo for each
 * new filter. It may allocate in `context`.
 */
extern void probe_memo_run(ProbeMemo *memo, MemoryContext context, FunctionCallInfo call,
                           int filter_argument, const Datum *keys, int count, bool *passes);

#endif
