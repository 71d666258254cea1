/*
 * The stored numbers of a column's values. A column whose rows go to sets also keeps each row's
 * number in packed pieces, from which its values are much faster to read. NULL has the number 0.
 */
#ifndef PGBLOOM_INDEX_CODEBOOK_H
#define PGBLOOM_INDEX_CODEBOOK_H

#include "index/dictionary.h"
#include "index/writer.h"

#define CODEBOOK_MAX_NUMBERS 4096
#define CODEBOOK_MAX_BYTES ((Size)256 * 1024)

typedef struct Codebook {
    Dictionary values;
    uint16 numbers[CODEBOOK_MAX_NUMBERS]; /* by the values' codes */
    bool taken[CODEBOOK_MAX_NUMBERS];
    uint32 end;       /* past the highest number */
    uint32 next_free; /* no lower number is */
    Size bytes;
} Codebook;

/* Reads it into the current memory context. */
extern Codebook *codebook_load(IndexState *state, int column);

/*
 * A value's number, which is added to the tree if need be, or -1 if the codebook is full. The
 * writer's lock must have been held since the load.
 */
extern int codebook_number(Codebook *codebook, TreeWriter *writer, int column, Datum value);

/* The values by their numbers. A number that is not in use has some other's value. */
extern Datum *codebook_values(const Codebook *codebook);

/* Whether a piece of a codebook is for a value that no row has any more. */
extern bool codebook_entry_is_unused(IndexState *state, const IndexPiece *entry);

#endif
