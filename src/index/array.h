/* Columns of arrays. A row is in the set of each of its elements. */
#ifndef PGBLOOM_INDEX_ARRAY_H
#define PGBLOOM_INDEX_ARRAY_H

#include "index/value.h"

#include "utils/array.h"

/* Steps through the elements of an array of any shape. */
typedef struct ElementReader {
    const IndexColumn *type;
    const char *next;
    const bits8 *present;
    int position;
    int count;
} ElementReader;

/* Takes a detoasted array of the column's elements. */
static inline ElementReader elements_open(const IndexColumn *type, Datum datum)
{
    ArrayType *array = (ArrayType *)DatumGetPointer(datum);

    return (ElementReader){type, ARR_DATA_PTR(array), ARR_NULLBITMAP(array), 0,
                           ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array))};
}

/* Returns false at the end. An array keeps its elements detoasted. */
static inline bool elements_next(ElementReader *reader, Datum *value, bool *isnull)
{
    int at = reader->position++;

    if (at >= reader->count)
        return false;
    *isnull = reader->present && (reader->present[at / 8] >> at % 8 & 1) == 0;
    *value = (Datum)0;
    if (!*isnull) {
        *value = fetch_att(reader->next, reader->type->by_value, reader->type->length);
        reader->next = att_addlength_pointer(reader->next, reader->type->length, reader->next);
        reader->next = (const char *)att_align_nominal(reader->next, reader->type->alignment);
    }
    return true;
}

#endif
