/* From lists of ids to chunks and bitmaps. */
#ifndef PGBLOOM_IDS_H
#define PGBLOOM_IDS_H

#include "bitmap/chunk.h"
#include "bitmap/format.h"

/*
 * The chunk of the first of some sorted ids, whose number it stores in *used. With BITMAP_OR a
 * repeated id counts once, and with BITMAP_XOR two of it cancel.
 */
extern BitmapChunk chunk_from_ids(const int64 *ids, Size count, BitmapOp op, ChunkBuffer *buffer,
                                  Size *used);

/* A palloc'd bitmap of ids in any order, which it sorts in place. `op` is as above. */
extern FlatBitmap *bitmap_from_ids(int64 *ids, Size count, BitmapOp op);

#endif
