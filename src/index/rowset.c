#include "index/rowset.h"

#include "lib/qunique.h"

#include "base/cpu.h"

int block_rows_list(const BlockRows *rows, BlockNumber block, ItemPointer tids)
{
    int count = 0;

    for (int i = 0; i < ROWSET_BLOCK_WORDS; i++) {
        for (uint64 word = rows->words[i]; word != 0; word &= word - 1) {
            ItemPointerSet(&tids[count], block, i * 64 + pg_rightmost_one_pos64(word) + 1);
            count++;
        }
    }
    return count;
}

BlockRows *rowset_allocate(MemoryContext context, uint32 blocks)
{
    return MemoryContextAllocZero(context,
                                  blocks * sizeof(BlockRows) + INDEX_BLOCK_SLOTS / BITS_PER_BYTE);
}

CPU_CLONED(int, combine_words, (uint64 * a, const uint64 *b, Size count, RowsetOperation operation),
           (a, b, count, operation))
{
    /* a | b is ~(~a & ~b), so one loop serves all three operations. */
    uint64 flip_a = operation == ROWSET_OR ? PG_UINT64_MAX : 0;
    uint64 flip_b = operation == ROWSET_AND ? 0 : PG_UINT64_MAX;
    Size i = 0;

    for (; i + ROWSET_VECTOR_WORDS <= count; i += ROWSET_VECTOR_WORDS)
        *(RowsetVector *)&a[i] =
            ((*(RowsetVector *)&a[i] ^ flip_a) & (*(const RowsetVector *)&b[i] ^ flip_b)) ^ flip_a;
    for (; i < count; i++)
        a[i] = ((a[i] ^ flip_a) & (b[i] ^ flip_b)) ^ flip_a;
    return 0;
}

void rowset_combine(BlockRows *target, const BlockRows *other, uint32 blocks,
                    RowsetOperation operation)
{
    combine_words((uint64 *)target, (const uint64 *)other, (Size)blocks * ROWSET_BLOCK_WORDS,
                  operation);
}

CPU_CLONED(uint64, count_blocks, (const BlockRows *rows, uint32 blocks), (rows, blocks))
{
    uint64 count = 0;

    for (uint32 block = 0; block < blocks; block++)
        count += block_rows_count(&rows[block]);
    return count;
}

uint64 rowset_count(const BlockRows *rows, uint32 blocks)
{
    return count_blocks(rows, blocks);
}

static inline int compare_row_ids(const void *a, const void *b)
{
    return (*(const RowId *)a > *(const RowId *)b) - (*(const RowId *)a < *(const RowId *)b);
}

#define ST_SORT sort_row_ids
#define ST_ELEMENT_TYPE RowId
#define ST_COMPARE(a, b) compare_row_ids(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

int row_ids_sort(RowId *rows, int count)
{
    sort_row_ids(rows, count);
    return (int)qunique(rows, count, sizeof(RowId), compare_row_ids);
}

int row_ids_before(const RowId *rows, int count, BlockNumber block)
{
    int low = 0;

    while (low < count) {
        int middle = low + (count - low) / 2;

        if (row_block(rows[middle]) < block)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int row_ids_unite(const RowId *a, int a_count, const RowId *b, int b_count, RowId *result)
{
    int i = 0;
    int j = 0;
    int count = 0;

    while (i < a_count && j < b_count) {
        RowId row = Min(a[i], b[j]);

        result[count++] = row;
        i += a[i] == row;
        j += b[j] == row;
    }
    memcpy(result + count, a + i, (a_count - i) * sizeof(RowId));
    count += a_count - i;
    memcpy(result + count, b + j, (b_count - j) * sizeof(RowId));
    return count + b_count - j;
}
