/* Filters as SQL values: expanded objects, and the reading and writing of the stored form. */
#ifndef PGBLOOM_BLOOMFILTER_DATUM_H
#define PGBLOOM_BLOOMFILTER_DATUM_H

#include "bloomfilter/filter.h"

extern const ExpandedObjectMethods bloom_methods;

/* A blank filter with its own memory context, under the current one. */
extern BloomFilter *bloom_new(bool counting);

/* A palloc'd stored value. */
extern struct varlena *bloom_flatten(BloomFilter *filter);

/* The same as a function's result, for a filter from bloom_new, which it frees. */
extern Datum bloom_result(BloomFilter *filter);

/* A palloc'd stored value from exported bytes, which may be anything. */
extern struct varlena *bloom_parse(const char *bytes, Size length, bool counting);

/* The filter's header with its layers' headers after it. Refuses a value from a later release. */
extern const BloomHeader *bloom_read_headers(StoredValue *value, StoredWindow *window);

/* A datum opened for reading. It must not be moved. */
typedef struct BloomReader {
    BloomFilter view;
    StoredValue value;
} BloomReader;

typedef enum BloomReadDepth {
    BLOOM_READ_HEADERS, /* a stored value's words and hashes are left NULL */
    BLOOM_READ_ALL
} BloomReadDepth;

/* The flushed filter behind a datum. flinfo and argument are as for stored_open. */
extern BloomFilter *bloom_read(BloomReader *reader, Datum datum, FmgrInfo *flinfo, int argument,
                               BloomReadDepth depth);

#endif
