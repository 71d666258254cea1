/*
 * The stored form of both filter types, which docs/bloomfilter-format.md specifies: this header,
 * the layers' headers, their words, the sorted hashes, and for a large value base's digest. The
 * exported form is the same without the length word and the digest.
 *
 * Stored values are trusted. Everything from outside goes through format_parse.
 */
#ifndef PGBLOOM_BLOOMFILTER_FORMAT_H
#define PGBLOOM_BLOOMFILTER_FORMAT_H

#include "bloomfilter/filter.h"

#define FORMAT_VERSION 1
#define MAGIC_PLAIN 0x4642    /* "BF" */
#define MAGIC_COUNTING 0x4643 /* "CF" */

typedef struct FilterHeader {
    int32 varlena_length;
    uint16 magic;
    uint8 version;
    uint8 hashed;
    KeyKind kind;
    double fpp;
    uint32 capacity;
    uint32 layer_count;
    uint64 list_count;
} FilterHeader;

StaticAssertDecl(sizeof(FilterHeader) == 40 && sizeof(LayerHeader) == 24,
                 "the stored headers have no padding");

static inline Size format_layer_offset(Size layer)
{
    return sizeof(FilterHeader) + layer * sizeof(LayerHeader);
}

static inline const char *format_type_name(bool counting)
{
    return counting ? "countingbloom" : "bloomfilter";
}

extern const ExpandedObjectMethods filter_methods;

/* The size of the exported form, if the list had this many hashes. */
extern Size format_export_size(const Filter *filter, Size list_count);

/* A palloc'd stored value. */
extern struct varlena *format_flatten(Filter *filter);

/* The same as a function's result, for a filter from filter_new, which it frees. */
extern Datum filter_result(Filter *filter);

/* A palloc'd stored value from exported bytes, which may be anything. */
extern struct varlena *format_parse(const char *bytes, Size length, bool counting);

/* The filter's header with its layers' headers after it. Refuses a value from a later release. */
extern const FilterHeader *format_read_headers(StoredValue *value, StoredWindow *window);

/* A datum opened for reading. It must not be moved. */
typedef struct FilterReader {
    Filter view;
    StoredValue value;
} FilterReader;

typedef enum ReadDepth {
    READ_HEADERS, /* a stored value's words and hashes are left NULL */
    READ_ALL
} ReadDepth;

/* The settled filter behind a datum. flinfo and argument are as for stored_open. */
extern Filter *filter_read(FilterReader *reader, Datum datum, FmgrInfo *flinfo, int argument,
                           ReadDepth depth);

#endif
