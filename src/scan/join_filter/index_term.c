#include "scan/join_filter/index_term.h"

typedef struct FilterSet {
    IntegerSet set;
    JoinFilter *filter;
} FilterSet;

static void note_tests(IntegerSet *set, int tested, int passed)
{
    JoinFilter *filter = ((FilterSet *)set)->filter;

    filter->counts.tested += tested;
    filter->counts.dropped += tested - passed;
}

static void test_keys(IntegerSet *set, const int64 *values, int count, bool *found)
{
    JoinFilter *filter = ((FilterSet *)set)->filter;

    join_keys_test(&filter->keys, (const uint64 *)values, count, found);
    if (filter->base.ss.ps.instrument == NULL)
        return;

    int passed = 0;

    for (int i = 0; i < count; i++)
        passed += found[i];
    note_tests(set, count, passed);
}

/* Lets the index look each key up, where a column keeps a set of rows for each value. */
static void list_members(IntegerSet *set, const JoinKeySet *keys)
{
    int64 *members = palloc(keys->keys * sizeof(int64));
    bool more = join_keys_next(keys, PG_INT64_MIN, &members[0]);

    for (set->members = members; more;) {
        int64 last = members[set->nmembers++];

        more = last < keys->greatest && join_keys_next(keys, last + 1, &members[set->nmembers]);
    }
}

IndexPredicate *join_filter_term(JoinFilter *filter, IndexState *state, AttrNumber column)
{
    const JoinKeySet *keys = &filter->keys;
    int position = 0;

    Assert(keys->of_integers);
    while (position < state->ncolumns && state->index->rd_index->indkey.values[position] != column)
        position++;
    if (position == state->ncolumns || !state->columns[position].comparer.integers)
        return NULL;

    FilterSet *members = palloc(sizeof(FilterSet));

    *members =
        (FilterSet){{keys->least, keys->greatest, test_keys, .note_tests = note_tests}, filter};
    if (keys->kind == JOIN_KEYS_BITSET) {
        members->set.bits = (IntegerBits){keys->bits, keys->least, keys->greatest};
        if (keys->keys > 0 && keys->keys <= INTEGER_SET_MAX_LISTED)
            list_members(&members->set, keys);
    }
    filter->counts.index_scans++;
    return predicate_members(state, position, &members->set);
}
