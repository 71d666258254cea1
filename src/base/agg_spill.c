#include "base/agg_spill.h"

#include "access/xact.h"
#include "lib/stringinfo.h"
#include "storage/buffile.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "base/context.h"

#define MAX_BUFFER_BYTES ((Size)32 * 1024 * 1024)

struct AggSpill {
    StringInfoData buffer; /* the bytes that follow those in the file */
    Size buffer_limit;
    BufFile *file;
    uint64 file_bytes;
    ResourceOwner owner; /* of the file, once there has been one */
};

/* After an error the owner closes the file, which may be long before the memory context ends. */
static void on_owner_release(ResourceReleasePhase phase, bool is_commit, bool is_top,
                             void *argument)
{
    AggSpill *spill = argument;

    if (CurrentResourceOwner == spill->owner)
        spill->file = NULL;
}

/* A window function cannot ask to be told of its end, so the memory context closes the file. */
static void on_context_reset(void *argument)
{
    AggSpill *spill = argument;

    if (spill->owner != NULL)
        UnregisterResourceReleaseCallback(on_owner_release, spill);
    if (spill->file != NULL && IsTransactionState())
        BufFileClose(spill->file);
}

AggSpill *agg_spill_of(MemoryContext context)
{
    AggSpill *spill = context_attachment(context, on_context_reset, sizeof(AggSpill));

    if (spill->buffer_limit == 0) {
        MemoryContext caller = MemoryContextSwitchTo(context);

        initStringInfo(&spill->buffer);
        MemoryContextSwitchTo(caller);
        /* The buffer grows by doubling. */
        spill->buffer_limit = Min((Size)work_mem * 1024 / 2, MAX_BUFFER_BYTES) - 1;
    }
    return spill;
}

static void seek(AggSpill *spill, uint64 offset)
{
    Assert(offset <= spill->file_bytes);
    if (spill->file == NULL || BufFileSeek(spill->file, 0, (off_t)offset, SEEK_SET) != 0)
        elog(ERROR, "could not seek in an aggregate's temporary file");
}

/* Moves the buffer to the end of the file, which is made at the first call. */
static void write_buffer(AggSpill *spill)
{
    if (spill->owner == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(spill->buffer.data));

        RegisterResourceReleaseCallback(on_owner_release, spill);
        spill->owner = CurrentResourceOwner;
        spill->file = BufFileCreateTemp(false);
        MemoryContextSwitchTo(caller);
    }
    seek(spill, spill->file_bytes);
    BufFileWrite(spill->file, spill->buffer.data, spill->buffer.len);
    spill->file_bytes += spill->buffer.len;
    resetStringInfo(&spill->buffer);
}

uint64 agg_spill_write(AggSpill *spill, const void *bytes, Size length)
{
    StringInfo buffer = &spill->buffer;
    uint64 offset = spill->file_bytes + buffer->len;

    for (Size done = 0, piece; done < length; done += piece) {
        CHECK_FOR_INTERRUPTS();
        if ((Size)buffer->len == spill->buffer_limit)
            write_buffer(spill);
        piece = Min(length - done, spill->buffer_limit - buffer->len);
        appendBinaryStringInfo(buffer, (const char *)bytes + done, (int)piece);
    }
    return offset;
}

void agg_spill_read(AggSpill *spill, uint64 offset, void *bytes, Size length)
{
    char *to = bytes;

    Assert(offset + length <= spill->file_bytes + spill->buffer.len);
    while (length > 0 && offset < spill->file_bytes) {
        Size piece = Min(Min(length, spill->file_bytes - offset), MAX_BUFFER_BYTES);

        CHECK_FOR_INTERRUPTS();
        seek(spill, offset);
        if (BufFileRead(spill->file, to, piece) != piece)
            elog(ERROR, "an aggregate's temporary file ends early");
        to += piece;
        offset += piece;
        length -= piece;
    }
    if (length > 0)
        memcpy(to, spill->buffer.data + (offset - spill->file_bytes), length);
}
