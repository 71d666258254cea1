/* Reads of an out-of-line value. Offsets count its 4-byte length. Both can be cancelled. */
#ifndef PGBLOOM_TOAST_H
#define PGBLOOM_TOAST_H

#include "base/base.h"

/* Reads part of an uncompressed value into the caller's buffer. `offset` is 0, or 4 or more. */
extern void toast_read(const varatt_external *pointer, Size offset, Size length, char *out);

/* The whole value, uncompressed and palloc'd. */
extern char *toast_read_whole(const varatt_external *pointer);

#endif
