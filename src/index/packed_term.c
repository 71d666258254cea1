#include "index/packed_term.h"

#include "utils/memutils.h"

#include "base/bits.h"
#include "index/integer.h"
#include "index/packed.h"
#include "index/value_filter.h"

/* Up to this many listed values within a piece's bounds, each is compared with vector code. */
#define MAX_COMPARED_POINTS 6

/* The bits of the table of listed values: at least this many, and this many for each. */
#define MIN_TABLE_BITS 16
#define TABLE_BITS_PER_POINT 5

/* Listed values that lie closer together than this get a bit for every integer between them. */
#define MAX_EXACT_TABLE_BITS 21

struct PackedTerm {
    int column;
    ColumnForm form;
    int64 least; /* of the values that can pass; above `greatest` if none can */
    int64 greatest;
    IntegerSet *set; /* of a MEMBER term */

    int64 *points; /* of a VALUES term, ascending */
    int npoints;
    uint64 *table;   /* has the bit of each point's hash, if there are many */
    int table_shift; /* or 0 if it has the bit of each point's distance from the least */

    /* Of the values that were tested one by one. */
    uint64 tested;
    uint64 passed;

    BlockNumber next_block;
    BlockNumber cleared_to; /* the column's filter lets the blocks before this one through */
};

/*
 * The first ordinary integer whose value is above the key, or else not below it. The operator
 * class decides, so a key may be of any type that it can compare. Returns highest + 1 for none.
 */
static int128 first_past(const IntegerMapping *mapping, ValueComparer *comparer, Datum key,
                         bool above)
{
    int128 low = mapping->lowest;
    int128 high = (int128)mapping->highest + 1;
    int64 exact;

    if (comparer->integers) {
        exact = (int64)((uint64)key << comparer->right_shift) >> comparer->right_shift;
        return Max(low, Min(high, (int128)exact + above));
    }
    if (mapping->kind == INTEGER_DECIMAL &&
        integer_from_datum(mapping, value_detoast(-1, key), &exact))
        return Max(low, Min(high, (int128)exact + above));
    while (low < high) {
        int128 middle = low + (high - low) / 2;
        Datum value = integer_to_datum(mapping, (int64)middle);

        if (value_compare(comparer, value, key) >= (above ? 1 : 0))
            high = middle;
        else
            low = middle + 1;
        if (mapping->kind == INTEGER_DECIMAL)
            pfree(DatumGetPointer(value));
    }
    return low;
}

static void take_bounds(PackedTerm *term, const IntegerMapping *mapping, List *bounds)
{
    int128 least = mapping->lowest;
    int128 end = (int128)mapping->highest + 1;
    ListCell *cell;

    foreach (cell, bounds) {
        const PredicateBound *bound = lfirst(cell);
        int128 cut = first_past(mapping, bound->comparer, bound->value,
                                bound->strategy == BTGreaterStrategyNumber ||
                                    bound->strategy == BTLessEqualStrategyNumber);

        if (bound->strategy > BTEqualStrategyNumber)
            least = Max(least, cut);
        else
            end = Min(end, cut);
    }
    if (least < end) {
        term->least = (int64)least;
        term->greatest = (int64)(end - 1);
    }
}

static inline uint64 table_bit(const PackedTerm *term, int64 value)
{
    if (term->table_shift == 0)
        return (uint64)value - term->least;
    return (uint64)value * UINT64CONST(0x9E3779B97F4A7C15) >> term->table_shift;
}

static void take_values(PackedTerm *term, const IntegerMapping *mapping,
                        const IndexPredicate *listed)
{
    Size capacity = listed->nvalues + 1;

    term->points = palloc_extended(capacity * sizeof(int64), MCXT_ALLOC_HUGE);
    for (int i = 0; i < listed->nvalues; i++) {
        int128 point = first_past(mapping, listed->comparer, listed->values[i], false);
        int128 end = first_past(mapping, listed->comparer, listed->values[i], true);

        CHECK_FOR_INTERRUPTS();
        /* Two keys may equal one value, and two values one key. */
        if (term->npoints > 0)
            point = Max(point, (int128)term->points[term->npoints - 1] + 1);
        for (; point < end; point++) {
            if (term->npoints == capacity) {
                capacity *= 2;
                term->points = repalloc_huge(term->points, capacity * sizeof(int64));
            }
            term->points[term->npoints++] = (int64)point;
        }
    }
    if (term->npoints == 0)
        return;
    term->least = term->points[0];
    term->greatest = term->points[term->npoints - 1];
    if (term->npoints <= MAX_COMPARED_POINTS)
        return;

    int bits = Max(MIN_TABLE_BITS, pg_ceil_log2_32(term->npoints) + TABLE_BITS_PER_POINT);
    uint64 span = (uint64)term->greatest - term->least;

    if (span >> MAX_EXACT_TABLE_BITS != 0)
        term->table_shift = 64 - bits;

    Size words = term->table_shift == 0 ? span / 64 + 1 : ((Size)1 << bits) / 64;

    term->table = palloc_extended(words * sizeof(uint64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    for (int i = 0; i < term->npoints; i++) {
        uint64 bit = table_bit(term, term->points[i]);

        term->table[bit / 64] |= UINT64CONST(1) << bit % 64;
    }
}

PackedTerm *packed_term_create(IndexState *state, const IndexPredicate *predicate, ColumnForm form)
{
    IntegerMapping mapping = integer_mapping(state->index, predicate->column);
    PackedTerm *term = palloc(sizeof(PackedTerm));

    mapping.scale = form.scale;
    *term = (PackedTerm){
        .column = predicate->column, .form = form, .least = 1, .set = predicate->members};
    if (predicate->kind == PREDICATE_VALUES)
        take_values(term, &mapping, predicate);
    else
        take_bounds(term, &mapping, predicate->bounds);
    if (term->least > term->greatest)
        term->next_block = InvalidBlockNumber;
    return term;
}

/* The number of points below a value. */
static inline int points_below(const PackedTerm *term, int64 value)
{
    const int64 *base = term->points;

    for (int count = term->npoints; count > 1; count -= count / 2)
        base += base[count / 2 - 1] < value ? count / 2 : 0;
    return (int)(base - term->points) + (*base < value);
}

/* A TreeSkipper's test: whether the piece's bounds rule out all of its rows. */
static bool is_ruled_out(const IndexPiece *piece, const void *argument)
{
    const PackedTerm *term = argument;
    const PackedPiece *packed = packed_piece(piece);

    if (packed->least > term->greatest || packed->greatest < term->least)
        return true;
    return term->npoints > 1 && term->points[points_below(term, packed->least)] > packed->greatest;
}

static void test_values(const PackedTerm *term, const int64 *values, int count, bool *found)
{
    if (term->set) {
        term->set->test(term->set, values, count, found);
    } else if (term->table && term->table_shift == 0) {
        bits_test(term->table, term->least, (uint64)term->greatest - term->least + 1, values, count,
                  found);
    } else if (term->table) {
        for (int i = 0; i < count; i++) {
            uint64 bit = table_bit(term, values[i]);

            found[i] = term->table[bit / 64] >> bit % 64 & 1;
        }
    } else {
        for (int i = 0; i < count; i++)
            found[i] = (uint64)values[i] - term->least <= (uint64)term->greatest - term->least;
    }
}

/* Reads and tests each wanted row's value. */
static void add_one_by_one(PackedTerm *term, const IndexPiece *piece, BlockNumber from,
                           BlockNumber to, const BlockRows *wanted, BlockRows *set)
{
    uint32 bits[PACKED_MAX_PLACES + 8];
    int64 values[PACKED_MAX_PLACES];
    bool found[PACKED_MAX_PLACES + 64];
    uint64 *words = (uint64 *)set;
    int count = packed_list(piece, from, to, wanted, bits, values);
    bool is_exact = term->npoints <= 1 || (term->table && term->table_shift == 0);
    int passed = 0;

    test_values(term, values, count, found);
    memset(found + count, false, 64);
    for (int first = 0; first < count; first += 64) {
        for (uint64 left = bits_from_flags(found + first); left != 0; left &= left - 1) {
            int i = first + pg_rightmost_one_pos64(left);
            bool holds = is_exact || (values[i] <= term->greatest &&
                                      term->points[points_below(term, values[i])] == values[i]);

            words[bits[i] / 64] |= (uint64)holds << bits[i] % 64;
            passed += holds;
        }
    }
    term->tested += count;
    term->passed += passed;
}

/* Tests a whole piece against the term's bitset, if it has one and that pays. */
static bool add_by_bitset(PackedTerm *term, const IndexPiece *piece, BlockNumber from,
                          BlockNumber to, const BlockRows *wanted, BlockRows *set)
{
    IntegerBits bits = term->set ? term->set->bits
                                 : (IntegerBits){term->table_shift == 0 ? term->table : NULL,
                                                 term->least, term->greatest};
    PackedCounts counts;

    if (bits.words == NULL || !packed_add_in_bitset(piece, from, to, bits, wanted, set, &counts))
        return false;
    term->tested += counts.tested;
    term->passed += counts.passed;
    if (term->set && term->set->note_tests)
        term->set->note_tests(term->set, counts.tested, counts.passed);
    return true;
}

double packed_term_share(const PackedTerm *term)
{
    return term->tested > 0 ? (double)term->passed / (double)term->tested : 0;
}

static void add_piece(PackedTerm *term, const IndexPiece *piece, BlockNumber from, BlockNumber to,
                      const BlockRows *wanted, BlockRows *set)
{
    const PackedPiece *packed = packed_piece(piece);
    bool within = term->least <= packed->least && packed->greatest <= term->greatest;
    bool quick = packed_compares_quickly(piece);

    if (term->set == NULL && term->npoints <= 1 && (quick || within || wanted == NULL)) {
        packed_add_between(piece, from, to, term->least, term->greatest, set);
        return;
    }
    if (term->npoints > 1 && quick) {
        int first = points_below(term, packed->least);
        int end = first + MAX_COMPARED_POINTS;

        if (end >= term->npoints || term->points[end] > packed->greatest) {
            for (int i = first; i < Min(end, term->npoints); i++)
                packed_add_between(piece, from, to, term->points[i], term->points[i], set);
            return;
        }
    }
    if (!add_by_bitset(term, piece, from, to, wanted, set))
        add_one_by_one(term, piece, from, to, wanted, set);
}

/* The first block from this one on that the column's filter does not rule out. */
static BlockNumber pass_filter(PackedTerm *term, IndexState *state, BlockNumber block)
{
    if (term->form.filter_shift == 0 || term->npoints == 0 || term->npoints > FILTER_MAX_VALUES) {
        term->cleared_to = InvalidBlockNumber;
    } else if (block >= term->cleared_to) {
        block = value_filter_next(state, term->column, term->form, term->points, term->npoints,
                                  block, &term->cleared_to);
    }
    return block;
}

BlockNumber packed_term_add(PackedTerm *term, TreeCursor *cursor, BlockNumber from, BlockNumber to,
                            const BlockRows *wanted, BlockRows *set)
{
    int part = index_part(cursor->state, term->column, PART_PACKED);
    const IndexPiece *piece = NULL;

    tree_cursor_release(cursor);
    for (BlockNumber block = Max(from, term->next_block); block < to;) {
        while (wanted && block < to && block_rows_empty(&wanted[block - from]))
            block++;

        /* Past the window too, it goes on to a piece that may have rows: the next starts there. */
        TreeSkipper skipper = {is_ruled_out, term, InvalidBlockNumber};

        block = pass_filter(term, cursor->state, block);
        skipper.end = term->cleared_to;
        piece = block == InvalidBlockNumber
                    ? NULL
                    : tree_seek_packed(cursor, piece, part, block, &skipper);
        block = piece ? Max(block, piece->first_block) : InvalidBlockNumber;
        if (block < Min(to, skipper.end)) {
            BlockNumber end = Min(Min(to, skipper.end), piece->last_block + 1);

            add_piece(term, piece, block, end, wanted ? &wanted[block - from] : NULL,
                      &set[block - from]);
            block = end;
        }
        term->next_block = block;
    }
    return term->next_block;
}
