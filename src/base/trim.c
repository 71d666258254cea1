#include "base/trim.h"

#include <malloc.h>

#include "utils/timeout.h"
#include "utils/wait_event.h"

/* Trimmed memory must be faulted in again, so trimming after each query would slow the next. */
#define IDLE_MS 250
#define MIN_USED_BYTES ((Size)1024 * 1024)

static volatile Size used_bytes = 0;

void trim_note_use(Size bytes)
{
    used_bytes += bytes;
}

void trim_now(void)
{
    malloc_trim(0);
    used_bytes = 0;
}

/*
 * A signal handler, which may call the allocator only if it has not interrupted it. This wait event
 * is set only inside WaitEventSetWait, which allocates nothing.
 */
static void at_timeout(void)
{
    if (*(volatile uint32 *)my_wait_event_info == WAIT_EVENT_CLIENT_READ)
        trim_now();
}

void trim_when_idle(void)
{
    static TimeoutId timeout = MAX_TIMEOUTS;

    if (used_bytes < MIN_USED_BYTES)
        return;
    /* Not when the library loads: a new process forgets the postmaster's timeouts. */
    if (timeout == MAX_TIMEOUTS)
        timeout = RegisterTimeout(USER_TIMEOUT, at_timeout);
    if (!get_timeout_active(timeout))
        enable_timeout_after(timeout, IDLE_MS);
}
