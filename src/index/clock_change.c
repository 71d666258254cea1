#include "index/clock_change.h"

#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

/* No jump is as long. The longest skipped a whole day. */
#define LOOK_BACK (25 * USECS_PER_HOUR)

/* Whether a time is finite, and far enough from the ends of the range to convert either way. */
static bool is_convertible(Timestamp time)
{
    return time > MIN_TIMESTAMP + 30 * USECS_PER_DAY && time < END_TIMESTAMP - 30 * USECS_PER_DAY;
}

static Timestamp local_time(TimestampTz instant)
{
    return DatumGetTimestamp(
        DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(instant)));
}

bool clock_change_find(TimestampTz instant, ClockChange *change)
{
    if (!is_convertible(instant))
        return false;
    change->shown = local_time(instant);
    change->skipped = local_time(instant - LOOK_BACK) + LOOK_BACK;
    if (change->skipped >= change->shown ||
        timestamp_cmp_timestamptz_internal(change->skipped, instant) != 0)
        return false;

    Timestamp low = change->skipped + 1;

    change->landing = change->shown;
    while (low < change->landing) {
        Timestamp middle = low + (change->landing - low) / 2;

        if (timestamp_cmp_timestamptz_internal(middle, instant) > 0)
            low = middle + 1;
        else
            change->landing = middle;
    }
    return true;
}

Timestamp clock_change_normalize(Timestamp local)
{
    if (!is_convertible(local))
        return local;
    return local_time(
        DatumGetTimestampTz(DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(local))));
}
