/* State that belongs to a memory context, and is told when that ends. */
#ifndef PGBLOOM_CONTEXT_H
#define PGBLOOM_CONTEXT_H

#include "base/base.h"

#include "nodes/memnodes.h"

/*
 * The context's struct for this callback, zeroed at the first call. The callback gets it when the
 * context is reset or deleted.
 */
static inline void *context_attachment(MemoryContext context, MemoryContextCallbackFunction at_end,
                                       Size size)
{
    MemoryContextCallback *callback = context->reset_cbs;

    while (callback != NULL && callback->func != at_end)
        callback = callback->next;
    if (callback == NULL) {
        callback = MemoryContextAllocZero(context, sizeof(*callback) + size);
        callback->func = at_end;
        callback->arg = callback + 1;
        MemoryContextRegisterResetCallback(context, callback);
    }
    return callback->arg;
}

#endif
