#include "index/form.h"

#include "index/codebook.h"
#include "index/value_filter.h"

/* Values that are spread less widely than this are in most segments, whatever a filter says. */
#define FILTER_MIN_SPREAD (1 << 18)

#define FILTER_MAX_SHIFT 16

/*
 * Sets find a value's rows at once, but take two bytes a row once they are more than a few. An
 * index of a few columns can afford that, for as many values as have numbers.
 */
#define MAX_SETS 16
#define NARROW_COLUMNS 4
#define NARROW_MAX_SETS 4000

StaticAssertDecl(NARROW_MAX_SETS < CODEBOOK_MAX_NUMBERS - 1, "the codebook counts the values");

void form_load(FormChoice *choice, IndexState *state, int column)
{
    IndexMeta meta = page_read_meta(state->index, NULL);

    choice->form = meta.forms[column];
    choice->mapping = integer_mapping(state->index, column);
    choice->open = meta.version >= INDEX_PACKING_VERSION && !choice->form.packed &&
                   choice->mapping.kind != INTEGER_NONE;
    choice->numbered = meta.version >= INDEX_PACKING_VERSION && !choice->form.packed &&
                       !state->columns[column].is_array;
    if (choice->form.packed)
        choice->mapping.scale = choice->form.scale;
    choice->max_sets = state->ncolumns <= NARROW_COLUMNS ? NARROW_MAX_SETS : MAX_SETS;
    if (choice->open)
        choice->seen = codebook_load(state, column)->values;
}

/* The scale that most of some numerics have, of those that can be packed. */
static int commonest_scale(const Dictionary *values)
{
    uint32 counts[INTEGER_MAX_DIGITS + 1] = {0};
    int best = 0;

    for (uint32 i = 0; i < values->count; i++) {
        int scale = integer_scale_of(values->values[i]);

        if (scale >= 0 && scale <= INTEGER_MAX_DIGITS && ++counts[scale] > counts[best])
            best = scale;
    }
    return best;
}

bool form_should_pack(FormChoice *choice, const Dictionary *values, uint64 rows)
{
    Assert(choice->open);
    for (uint32 i = 0; i < values->count && choice->seen.count <= choice->max_sets; i++)
        dictionary_code(&choice->seen, values->values[i]);
    if (values->count == 0 ||
        (choice->seen.count <= choice->max_sets && !form_looks_unique(values->count, rows)))
        return false;
    if (choice->mapping.kind == INTEGER_DECIMAL)
        choice->mapping.scale =
            commonest_scale(values->count > choice->seen.count ? values : &choice->seen);
    return true;
}

/* Whether pieces' bounds will not tell where a value is: neighbours are far apart, as any two are.
 */
static bool is_scattered(const RowValue *rows, Size count)
{
    double least = (double)rows[0].value;
    double greatest = least;
    double steps = 0;

    for (Size i = 1; i < count; i++) {
        double value = (double)rows[i].value;

        least = Min(least, value);
        greatest = Max(greatest, value);
        steps += Max(value, (double)rows[i - 1].value) - Min(value, (double)rows[i - 1].value);
    }
    return greatest - least >= FILTER_MIN_SPREAD &&
           steps >= (greatest - least) * (double)count / 64;
}

/* The power of two of the blocks that hold a filter's rows. */
static int filter_shift(const RowValue *rows, Size count)
{
    unsigned per_block = 1;

    for (Size i = 0; i < count; i++)
        per_block = Max(per_block, row_slot(rows[i].row) + 1);
    return Min(pg_leftmost_one_pos32(FILTER_SEGMENT_ROWS * 5 / 4 / per_block), FILTER_MAX_SHIFT);
}

void form_store(FormChoice *choice, TreeWriter *writer, int column, const RowValue *first,
                Size count)
{
    Relation index = writer->state->index;
    IndexPageImage image;

    choice->open = choice->numbered = false;
    choice->form = (ColumnForm){.packed = true, .scale = choice->mapping.scale};
    if (count > 0 && is_scattered(first, count))
        choice->form.filter_shift = filter_shift(first, count);

    Buffer buffer = page_edit(index, INDEX_META_BLOCK, INDEX_PAGE_META, &image);

    page_meta(image.data)->forms[column] = choice->form;
    page_store(index, writer->logged, 1, &buffer, &image);
}
