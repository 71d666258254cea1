/*
 * bit_or over a sliding frame. Left to itself, the executor folds the whole frame again for each
 * row. Counting each id's rows lets us take one row out instead, but costs a few bitsets for each
 * key. So a frame starts with a plain accumulator, refuses to take rows out, and is restarted with
 * counts only once its sets have proved dense enough.
 */
#include "bitmap/call.h"

#include "bitmap/accumulator.h"
#include "bitmap/builder.h"
#include "bitmap/window_counts.h"

/* Counting pays if the frame's sets take this many bytes for each key of their union. */
#define MIN_BYTES_PER_KEY ((Size)4096)

/* The counts of this many keys fit the fixed allowance. More need a union of this size a key. */
#define ALLOWED_KEYS 512
#define UNION_BYTES_PER_KEY ((Size)2048)

typedef struct WindowFrame {
    WindowCounts *counts; /* or NULL, where the accumulator is used */
    BitmapAccumulator accumulator;
    Size bytes;          /* of the sets in the frame */
    Size max_keys;       /* that the counts may have */
    Size *next_max_keys; /* the same for the next restart, or 0 not to count; outlives the frame */
} WindowFrame;

static WindowFrame *new_frame(FunctionCallInfo fcinfo)
{
    void **extra = stored_fn_extra(fcinfo->flinfo);
    MemoryContext context = aggstate_context(fcinfo);
    WindowFrame *frame = MemoryContextAllocZero(context, sizeof(WindowFrame));

    if (*extra == NULL)
        *extra = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Size));
    frame->next_max_keys = *extra;
    frame->max_keys = *frame->next_max_keys;
    frame->counts = frame->max_keys > 0 ? window_counts_create(context) : NULL;
    bitmap_accumulator_init(&frame->accumulator, BITMAP_OR, context);
    return frame;
}

/* Moves the union of the counts into the accumulator. */
static void stop_counting(WindowFrame *frame)
{
    Bitmap so_far;

    bitmap_open_flat(&so_far, window_counts_union(frame->counts));
    window_counts_destroy(frame->counts);
    frame->counts = NULL;
    bitmap_accumulator_add(&frame->accumulator, &so_far);
}

PGBLOOM_FUNCTION(bitmap_or_frame_add)
{
    WindowFrame *frame = PG_ARGISNULL(0) ? new_frame(fcinfo) : (WindowFrame *)PG_GETARG_POINTER(0);

    if (PG_ARGISNULL(1))
        PG_RETURN_POINTER(frame);

    BITMAP_ARGUMENT(set, 1);

    if (frame->counts != NULL && window_counts_keys_with(frame->counts, &set) > frame->max_keys)
        stop_counting(frame);
    if (frame->counts != NULL)
        window_counts_add(frame->counts, &set);
    else
        bitmap_accumulator_add(&frame->accumulator, &set);
    frame->bytes += set.stored.size;
    PG_RETURN_POINTER(frame);
}

/* NULL asks the executor to start the frame again. */
PGBLOOM_FUNCTION(bitmap_or_frame_remove)
{
    WindowFrame *frame = (WindowFrame *)PG_GETARG_POINTER(0);

    if (PG_ARGISNULL(1))
        PG_RETURN_POINTER(frame);
    if (frame->counts == NULL || *frame->next_max_keys == 0)
        PG_RETURN_NULL();

    BITMAP_ARGUMENT(set, 1);

    /* The argument is computed again, and a setting that it reads may have changed meanwhile. */
    if (!window_counts_remove(frame->counts, &set))
        PG_RETURN_NULL();
    frame->bytes -= set.stored.size;
    PG_RETURN_POINTER(frame);
}

PGBLOOM_FUNCTION(bitmap_or_frame_final)
{
    if (PG_ARGISNULL(0))
        PG_RETURN_POINTER(bitmap_empty());

    WindowFrame *frame = (WindowFrame *)PG_GETARG_POINTER(0);
    const FlatBitmap *result = frame->counts ? window_counts_union(frame->counts)
                                             : bitmap_accumulator_result(&frame->accumulator);
    Size keys = result->chunks;
    bool pays = keys * MIN_BYTES_PER_KEY <= frame->bytes &&
                keys <= ALLOWED_KEYS + VARSIZE(result) / UNION_BYTES_PER_KEY;

    frame->max_keys = *frame->next_max_keys = pays ? 2 * keys + ALLOWED_KEYS : 0;
    PG_RETURN_POINTER(result);
}
