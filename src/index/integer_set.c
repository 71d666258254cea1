#include "index/integer_set.h"

#include "bitmap/members.h"
#include "bitmap/query.h"

typedef struct BitmapSet {
    IntegerSet set;
    Bitmap bitmap;
    MemberTests tests;
} BitmapSet;

static void test_bitmap(IntegerSet *set, const int64 *values, int count, bool *found)
{
    BitmapSet *self = (BitmapSet *)set;
    MemoryContext caller = MemoryContextSwitchTo(self->tests.context);

    member_tests_run(&self->tests, &self->bitmap, (const Datum *)values, count, found);
    MemoryContextSwitchTo(caller);

    const MemberTests *tests = &self->tests;

    if (tests->bit_count > 0 && tests->bits_from <= set->least &&
        (uint64)set->greatest - tests->bits_from < tests->bit_count)
        set->bits = (IntegerBits){tests->bits, tests->bits_from, set->greatest};
}

IntegerSet *integer_set_of_bitmap(Datum bitmap)
{
    BitmapSet *self = palloc(sizeof(BitmapSet));
    IntegerSet *set = &self->set;

    *set = (IntegerSet){.least = 1, .test = test_bitmap};
    bitmap_open(&self->bitmap, bitmap, NULL, 0);
    if (self->bitmap.count > 0) {
        set->least = bitmap_first(&self->bitmap);
        set->greatest = bitmap_last(&self->bitmap);
    }
    self->tests = member_tests_make(set->least, set->greatest, CurrentMemoryContext);
    if (self->bitmap.count > 0 && self->bitmap.count <= INTEGER_SET_MAX_LISTED) {
        int64 *members = palloc(self->bitmap.count * sizeof(int64));
        MemberReader reader;

        member_reader_start(&reader, &self->bitmap, set->least);
        set->nmembers = (int)member_reader_read(&reader, members, self->bitmap.count);
        set->members = members;
    }
    return set;
}
