#include "base/spool.h"

#include "lib/stringinfo.h"
#include "nodes/memnodes.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#define MAX_BUFFER_BYTES ((Size)32 * 1024 * 1024)

struct Spool {
    MemoryContextCallback at_reset;
    File file;
    uint64 flushed; /* the bytes in the file; those in the buffer follow them */
    StringInfoData buffer;
    Size buffer_limit;
};

static void close_file(void *argument)
{
    const Spool *spool = argument;

    if (spool->file > 0)
        FileClose(spool->file);
}

Spool *spool_of(MemoryContext context)
{
    for (MemoryContextCallback *other = context->reset_cbs; other != NULL; other = other->next)
        if (other->func == close_file)
            return other->arg;

    MemoryContext caller = MemoryContextSwitchTo(context);
    Spool *spool = palloc0(sizeof(Spool));

    initStringInfo(&spool->buffer);
    MemoryContextSwitchTo(caller);
    /* The buffer grows by doubling. */
    spool->buffer_limit = Min((Size)work_mem * 1024 / 2, MAX_BUFFER_BYTES) - 1;
    spool->at_reset = (MemoryContextCallback){.func = close_file, .arg = spool};
    MemoryContextRegisterResetCallback(context, &spool->at_reset);
    return spool;
}

static void flush(Spool *spool)
{
    StringInfo buffer = &spool->buffer;

    /*
     * A window function cannot ask to be told of its end, so the memory context closes the file. An
     * abort may reset that after it has closed the transaction's own files, so this is not one.
     */
    if (spool->file <= 0)
        spool->file = OpenTemporaryFile(true);
    if (FileWrite(spool->file, buffer->data, buffer->len, (off_t)spool->flushed,
                  WAIT_EVENT_BUFFILE_WRITE) != buffer->len)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not write to file \"%s\": %m", FilePathName(spool->file)));
    spool->flushed += buffer->len;
    resetStringInfo(buffer);
}

uint64 spool_write(Spool *spool, const void *bytes, Size length)
{
    StringInfo buffer = &spool->buffer;
    uint64 offset = spool->flushed + buffer->len;

    for (Size done = 0; done < length;) {
        CHECK_FOR_INTERRUPTS();
        if ((Size)buffer->len == spool->buffer_limit)
            flush(spool);

        int piece = (int)Min(length - done, spool->buffer_limit - buffer->len);

        appendBinaryStringInfo(buffer, (const char *)bytes + done, piece);
        done += piece;
    }
    return offset;
}

void spool_read(Spool *spool, uint64 offset, void *bytes, Size length)
{
    char *to = bytes;

    while (length > 0 && offset < spool->flushed) {
        int piece = (int)Min(Min(length, spool->flushed - offset), MAX_BUFFER_BYTES);

        CHECK_FOR_INTERRUPTS();
        if (FileRead(spool->file, to, piece, (off_t)offset, WAIT_EVENT_BUFFILE_READ) != piece)
            ereport(ERROR, errcode_for_file_access(),
                    errmsg("could not read file \"%s\": %m", FilePathName(spool->file)));
        to += piece;
        offset += piece;
        length -= piece;
    }
    if (length > 0)
        memcpy(to, spool->buffer.data + (offset - spool->flushed), length);
}
