/* Tests of many ids against one set, which is unpacked into plain bits once that pays. */
#ifndef PGBLOOM_MEMBERS_H
#define PGBLOOM_MEMBERS_H

#include "bitmap/bitmap.h"

typedef struct MemberTests {
    MemoryContext context;
    int64 least;
    int64 greatest;
    uint64 tested;
    uint64 unpack_after; /* this many tests */
    uint64 *bits;        /* the members from bits_from on */
    int64 bits_from;
    uint64 bit_count;
} MemberTests;

/* For ids that mostly lie within these bounds. The tests take at most work_mem, in `context`. */
static inline MemberTests member_tests_make(int64 least, int64 greatest, MemoryContext context)
{
    return (MemberTests){.context = context, .least = least, .greatest = greatest};
}

/* The ids are integers of any width. `set` must have the same members in every call. */
extern void member_tests_run(MemberTests *tests, Bitmap *set, const Datum *ids, int count,
                             bool *found);

#endif
