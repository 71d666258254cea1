#include "base/agg_spill.h"

#include "lib/stringinfo.h"
#include "nodes/memnodes.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#define MAX_BUFFER_BYTES ((Size)32 * 1024 * 1024)

struct AggSpill {
    MemoryContextCallback at_reset;
    File file;
    uint64 flushed; /* the bytes in the file; those in the buffer follow them */
    StringInfoData buffer;
    Size buffer_limit;
};

static void close_file(void *argument)
{
    const AggSpill *spill = argument;

    if (spill->file > 0)
        FileClose(spill->file);
}

AggSpill *agg_spill_of(MemoryContext context)
{
    for (MemoryContextCallback *other = context->reset_cbs; other != NULL; other = other->next)
        if (other->func == close_file)
            return other->arg;

    MemoryContext caller = MemoryContextSwitchTo(context);
    AggSpill *spill = palloc0(sizeof(AggSpill));

    initStringInfo(&spill->buffer);
    MemoryContextSwitchTo(caller);
    /* The buffer grows by doubling. */
    spill->buffer_limit = Min((Size)work_mem * 1024 / 2, MAX_BUFFER_BYTES) - 1;
    spill->at_reset = (MemoryContextCallback){.func = close_file, .arg = spill};
    MemoryContextRegisterResetCallback(context, &spill->at_reset);
    return spill;
}

static void flush(AggSpill *spill)
{
    StringInfo buffer = &spill->buffer;

    /*
     * A window function cannot ask to be told of its end, so the memory context closes the file. An
     * abort may reset that after it has closed the transaction's own files, so this is not one.
     */
    if (spill->file <= 0)
        spill->file = OpenTemporaryFile(true);
    if (FileWrite(spill->file, buffer->data, buffer->len, (off_t)spill->flushed,
                  WAIT_EVENT_BUFFILE_WRITE) != buffer->len)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not write to file \"%s\": %m", FilePathName(spill->file)));
    spill->flushed += buffer->len;
    resetStringInfo(buffer);
}

uint64 agg_spill_write(AggSpill *spill, const void *bytes, Size length)
{
    StringInfo buffer = &spill->buffer;
    uint64 offset = spill->flushed + buffer->len;

    for (Size done = 0; done < length;) {
        CHECK_FOR_INTERRUPTS();
        if ((Size)buffer->len == spill->buffer_limit)
            flush(spill);

        int piece = (int)Min(length - done, spill->buffer_limit - buffer->len);

        appendBinaryStringInfo(buffer, (const char *)bytes + done, piece);
        done += piece;
    }
    return offset;
}

void agg_spill_read(AggSpill *spill, uint64 offset, void *bytes, Size length)
{
    char *to = bytes;

    while (length > 0 && offset < spill->flushed) {
        int piece = (int)Min(Min(length, spill->flushed - offset), MAX_BUFFER_BYTES);

        CHECK_FOR_INTERRUPTS();
        if (FileRead(spill->file, to, piece, (off_t)offset, WAIT_EVENT_BUFFILE_READ) != piece)
            ereport(ERROR, errcode_for_file_access(),
                    errmsg("could not read file \"%s\": %m", FilePathName(spill->file)));
        to += piece;
        offset += piece;
        length -= piece;
    }
    if (length > 0)
        memcpy(to, spill->buffer.data + (offset - spill->flushed), length);
}
