/*
 * Bytes that the groups of an aggregate set aside and seldom read again. They share one spool,
 * which moves to a temporary file before it takes work_mem, and ends with its memory context.
 */
#ifndef PGBLOOM_SPOOL_H
#define PGBLOOM_SPOOL_H

#include "base/base.h"

typedef struct Spool Spool;

/* The context's spool, which the first call makes. */
extern Spool *spool_of(MemoryContext context);

/* Appends bytes, and returns their offset. */
extern uint64 spool_write(Spool *spool, const void *bytes, Size length);

extern void spool_read(Spool *spool, uint64 offset, void *bytes, Size length);

#endif
