/*
 * What every source file needs: PostgreSQL's basics, the way to declare a SQL-callable function,
 * and the limit on the size of a value.
 */
#ifndef PGBLOOM_BASE_H
#define PGBLOOM_BASE_H

#include "postgres.h"

#include "access/htup_details.h" /* and so the varlena macros, wherever this version has them */
#include "fmgr.h"
#include "miscadmin.h"

#ifdef WORDS_BIGENDIAN
#error "pgbloom reads stored values in place, so it needs a little-endian target"
#endif
#if SIZEOF_VOID_P != 8
#error "pgbloom needs a 64-bit target"
#endif

/* Defines a SQL-callable function. The prefix keeps it apart from the server's own symbols. */
#define PGBLOOM_FUNCTION(name)                                                                     \
    PG_FUNCTION_INFO_V1(pgbloom_##name);                                                           \
    Datum pgbloom_##name(PG_FUNCTION_ARGS)

/*
 * The most that a value may take in its exported form. Its hex text is twice that, which still
 * fits the 1 GB line that COPY allows, so a row that holds one can be dumped and restored.
 */
#define MAX_EXPORT_BYTES ((Size)500 * 1000 * 1000)

/* An integer of 2, 4 or 8 bytes. Unless it comes from a tuple, a datum may not be sign-extended. */
static inline int64 datum_integer(Datum value, int length)
{
    return length == sizeof(int16)   ? DatumGetInt16(value)
           : length == sizeof(int32) ? DatumGetInt32(value)
                                     : DatumGetInt64(value);
}

/* memcpy that can be cancelled, for lengths of up to hundreds of megabytes. */
static inline void copy_interruptibly(void *to, const void *from, Size length)
{
    const Size step = (Size)4 * 1024 * 1024;

    for (Size done = 0; done < length; done += step) {
        CHECK_FOR_INTERRUPTS();
        memcpy((char *)to + done, (const char *)from + done, Min(step, length - done));
    }
}

#endif
