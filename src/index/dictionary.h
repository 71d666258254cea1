/* Numbers a column's values from 0 as they come, telling them apart by their bytes. */
#ifndef PGBLOOM_INDEX_DICTIONARY_H
#define PGBLOOM_INDEX_DICTIONARY_H

#include "index/value.h"

typedef struct Dictionary {
    Datum *values; /* copies, by code */
    uint32 count;
    uint32 capacity;
    struct codes_hash *codes;
} Dictionary;

/* It lives in this context, and ends with it. */
extern void dictionary_init(Dictionary *dictionary, const IndexColumn *type, MemoryContext context);

/* Takes a detoasted value. A new one gets the code `count`. */
extern uint32 dictionary_code(Dictionary *dictionary, Datum value);

/* Returns -1 for a new value. */
extern int64 dictionary_find(const Dictionary *dictionary, Datum value);

#endif
