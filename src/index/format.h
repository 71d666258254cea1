/* The index's stored format. README.md explains it. */
#ifndef PGBLOOM_INDEX_FORMAT_H
#define PGBLOOM_INDEX_FORMAT_H

#include "base/base.h"

#include "access/htup_details.h"
#include "storage/bufpage.h"

#define INDEX_MAGIC 0x58444942 /* "BIDX" */
#define INDEX_VERSION 2
#define INDEX_PACKING_VERSION 2 /* an index keeps the version that it was built with */
#define INDEX_PAGE_ID 0xFF8B    /* ends every page, so that tools can tell it from other indexes' */

#define INDEX_META_BLOCK 0
#define INDEX_ROOT_BLOCK 1
#define INDEX_FIRST_PENDING_BLOCK 2

typedef enum IndexPageKind {
    INDEX_PAGE_META = 1,
    INDEX_PAGE_TREE,
    INDEX_PAGE_PENDING,
    INDEX_PAGE_FREE,
} IndexPageKind;

/* The special space of every page. */
typedef struct IndexPageTrailer {
    uint64 sequence;  /* pending page: its number in the list, never used twice */
    uint32 rewrites;  /* goes up whenever the page is rewritten, whatever it becomes */
    BlockNumber next; /* the next leaf or pending page */
    uint16 kind;
    uint16 level;            /* tree page: 0 for a leaf */
    uint16 merge_unfinished; /* metapage: a merge is running, or one was interrupted */
    uint16 page_id;
} IndexPageTrailer;

/* Where a column's new rows go. It is all zeros at first, and changes at most once. */
typedef struct ColumnForm {
    uint8 packed;       /* to packed pieces, if their values fit; or else to sets */
    uint8 scale;        /* of the packed numerics */
    uint8 filter_shift; /* a filter covers 2^this blocks; 0 for no filters */
    uint8 unused;
} ColumnForm;

typedef struct IndexMeta {
    uint32 magic;
    uint32 version;
    uint64 vacuums;       /* bulk deletions that ran to their end */
    uint64 head_sequence; /* of the oldest pending page */
    uint64 tail_sequence; /* of the newest, which takes the inserts */
    BlockNumber head;
    BlockNumber tail;
    ColumnForm forms[INDEX_MAX_KEYS];
} IndexMeta;

/*
 * An item of a tree page: this header, the value, and in a leaf some rows that have the value.
 * Items are in the order of column, value and block.
 */
typedef struct IndexPiece {
    BlockNumber first_block;
    union {
        BlockNumber last_block; /* in a leaf */
        BlockNumber child;      /* above the leaves */
    };
    uint16 size;       /* of the whole item */
    uint16 value_size; /* 0 for NULL */
    uint16 column;     /* from 0; then the set of all rows; then see index_part */
    uint16 width;      /* bytes for each block of a bitset; 0 for a list of gaps; or PIECE_PACKED */
} IndexPiece;

#define PIECE_PACKED 0xFFFF

/* What the tree keeps for a column besides its values' sets. */
typedef enum IndexPart {
    PART_PACKED = 1,
    PART_NUMBERS, /* packed too: the number of each row's value */
    PART_FILTER,
    PART_NULL_ELEMENT, /* the set of the arrays that have one */
    PART_EMPTY_ARRAY,
    PART_CODEBOOK,
    INDEX_PARTS,
} IndexPart;

#define INDEX_PAGE_CAPACITY (BLCKSZ - SizeOfPageHeaderData - sizeof(IndexPageTrailer))

/* Four pieces fill a page. Only one with a long value is larger, and three of those fit. */
#define PIECE_SIZE ((int)MAXALIGN_DOWN(INDEX_PAGE_CAPACITY / 4 - sizeof(ItemIdData)))
#define INDEX_VALUE_MAX_SIZE (BLCKSZ / 4 - 48)
#define PIECE_MIN_PAYLOAD (BLCKSZ / 16)
#define PIECE_MAX_SIZE ((int)sizeof(IndexPiece) + INDEX_VALUE_MAX_SIZE + PIECE_MIN_PAYLOAD)
#define PIECE_MAX_ROWS (PIECE_MAX_SIZE * BITS_PER_BYTE)

/* What one row's values may take together, so that they fit a pending page. */
#define INDEX_ROW_MAX_SIZE (BLCKSZ - 392)

/* A row's place in the table as one number: the block, then the offset less one. */
typedef uint64 RowId;

#define INDEX_BLOCK_SLOTS (BLCKSZ / 16)

StaticAssertDecl(sizeof(IndexPageTrailer) == 24 && sizeof(IndexPiece) == 16, "the format is fixed");
StaticAssertDecl(INDEX_BLOCK_SLOTS >= MaxHeapTuplesPerPage, "every offset needs a slot");

static inline RowId row_id(BlockNumber block, unsigned slot)
{
    return (RowId)block * INDEX_BLOCK_SLOTS + slot;
}

static inline BlockNumber row_block(RowId row)
{
    return (BlockNumber)(row / INDEX_BLOCK_SLOTS);
}

static inline unsigned row_slot(RowId row)
{
    return row % INDEX_BLOCK_SLOTS;
}

static inline RowId row_from_tid(ItemPointer tid)
{
    return row_id(ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid) - 1);
}

static inline void row_to_tid(RowId row, ItemPointer tid)
{
    ItemPointerSet(tid, row_block(row), row_slot(row) + 1);
}

#endif
