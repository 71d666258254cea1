/*
 * The run-time choice between vector code and portable code. Both must give the same bytes; the
 * setting pgbloom.use_vector_code turns the first off so that tests can compare them.
 */
#ifndef PGBLOOM_CPU_H
#define PGBLOOM_CPU_H

#include "base/base.h"

#define CPU_CACHE_LINE 64

/* Whether functions marked CPU_TARGET_AVX2 may be called. Always false off x86-64. */
extern bool cpu_use_avx2;

#ifdef __x86_64__
#define CPU_X86 1
#define CPU_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define CPU_TARGET_AVX2
#endif

/*
 * Starts a static function whose body is compiled twice, for any CPU and for AVX2 with POPCNT:
 *
 *     CPU_CLONED(int, count_bits, (uint64 word), (word)) { return __builtin_popcountll(word); }
 */
#define CPU_CLONED(type, name, parameters, arguments)                                              \
    static pg_attribute_always_inline type name##_body parameters;                                 \
    CPU_TARGET_AVX2 static type name##_avx2 parameters                                             \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    static pg_noinline type name##_portable parameters                                             \
    {                                                                                              \
        return name##_body arguments;                                                              \
    }                                                                                              \
    static inline type name parameters                                                             \
    {                                                                                              \
        return cpu_use_avx2 ? name##_avx2 arguments : name##_portable arguments;                   \
    }                                                                                              \
    static pg_attribute_always_inline type name##_body parameters

extern void cpu_init(void);

#endif
