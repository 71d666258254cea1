/*
 * The binding to CRoaring's container kernels.
 *
 * PostgreSQL loads every module into one global symbol scope, and pg_roaringbitmap exports its own
 * copy of CRoaring there. An ordinary link would mix the two versions and crash the server. So ours
 * is private, and called only through this table: either it is compiled in with hidden symbols, or
 * it is a copy of the shared library, installed beside pgbloom.so and opened locally.
 *
 * Callers pass output buffers that are large enough, so the library never allocates: it needs no
 * memory hooks, and no error ever jumps out of it.
 */
#ifndef PGBLOOM_CROARING_H
#define PGBLOOM_CROARING_H

#include "base/base.h"

#include <roaring/roaring.h>

StaticAssertDecl(ROARING_VERSION_MAJOR * 10000 + ROARING_VERSION_MINOR * 100 +
                         ROARING_VERSION_REVISION >=
                     40601,
                 "pgbloom needs CRoaring 4.6.1 or later");

#define CROARING_FUNCTIONS(X)                                                                      \
    X(array_bitset_container_andnot)                                                               \
    X(array_bitset_container_intersection)                                                         \
    X(array_bitset_container_intersection_cardinality)                                             \
    X(array_container_andnot)                                                                      \
    X(array_container_intersection)                                                                \
    X(array_container_to_uint32_array)                                                             \
    X(array_container_union)                                                                       \
    X(array_container_xor)                                                                         \
    X(bitset_container_and_justcard)                                                               \
    X(bitset_container_and_nocard)                                                                 \
    X(bitset_container_andnot_nocard)                                                              \
    X(bitset_container_compute_cardinality)                                                        \
    X(bitset_container_or_nocard)                                                                  \
    X(bitset_container_to_uint32_array)                                                            \
    X(bitset_container_xor_nocard)                                                                 \
    X(run_container_andnot)                                                                        \
    X(run_container_intersection)                                                                  \
    X(run_container_rank)                                                                          \
    X(run_container_select)                                                                        \
    X(run_container_to_uint32_array)                                                               \
    X(run_container_union)                                                                         \
    X(run_container_xor)

typedef struct CRoaring {
#define CROARING_MEMBER(name) __typeof__(name) *(name);
    CROARING_FUNCTIONS(CROARING_MEMBER)
#undef CROARING_MEMBER
} CRoaring;

extern CRoaring croaring;

extern void croaring_init(void);

#endif
