/*
 * The stored form of both filter types, which docs/bloomfilter-format.md specifies: this header,
 * the layers' headers, their words, the sorted hashes, and for a large value base's digest. The
 * exported form is the same without the length word and the digest.
 *
 * Stored values are trusted. Everything from outside goes through bloom_parse.
 */
#ifndef PGBLOOM_BLOOMFILTER_FORMAT_H
#define PGBLOOM_BLOOMFILTER_FORMAT_H

#include "bloomfilter/filter.h"

#define BLOOM_FORMAT_VERSION 1
#define BLOOM_MAGIC_PLAIN 0x4642    /* "BF" */
#define BLOOM_MAGIC_COUNTING 0x4643 /* "CF" */

typedef struct BloomHeader {
    int32 varlena_length;
    uint16 magic;
    uint8 version;
    uint8 hashed;
    BloomKeyKind kind;
    double fpp;
    uint32 capacity;
    uint32 layer_count;
    uint64 list_count;
} BloomHeader;

StaticAssertDecl(sizeof(BloomHeader) == 40 && sizeof(BloomLayerHeader) == 24,
                 "the stored headers have no padding");

static inline Size bloom_layer_offset(Size layer)
{
    return sizeof(BloomHeader) + layer * sizeof(BloomLayerHeader);
}

/*
 * The ways in which a probe must hash a key. An imported layer does not say how wide its integers
 * were, so both are tried, whichever a value written by 0.1.0 names.
 */
static inline uint8 bloom_header_hashed(const BloomHeader *header)
{
    const BloomLayerHeader *heads = (const BloomLayerHeader *)(header + 1);

    if (header->kind == BLOOM_KEY_INTEGER)
        for (uint32 i = 0; i < header->layer_count; i++)
            if (unlikely(bloom_layer_is_imported(&heads[i])))
                return BLOOM_HASHED_BOTH;
    return header->hashed;
}

static inline const char *bloom_type_name(bool counting)
{
    return counting ? "countingbloom" : "bloomfilter";
}

extern const ExpandedObjectMethods bloom_methods;

/* The size of the exported form, if the list had this many hashes. */
extern Size bloom_export_size(const BloomFilter *filter, Size list_count);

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
