/*
 * Comparing timestamp with timestamptz does not keep the order of timestamps. If the clocks go from
 * 02:00 to 03:00, then 02:30 is taken as 03:30, which is after 03:15. So each instant just after
 * such a jump has two local times. These functions find them, in the session's time zone,
 * and must follow DetermineTimeZoneOffset.
 */
#ifndef PGBLOOM_INDEX_CLOCK_CHANGE_H
#define PGBLOOM_INDEX_CLOCK_CHANGE_H

#include "base/base.h"

#include "datatype/timestamp.h"

/* Local times in [skipped, landing) are at or after the instant; in [landing, shown), before it. */
typedef struct ClockChange {
    Timestamp skipped; /* the instant's local time, had the clocks not jumped */
    Timestamp landing; /* where they jumped to */
    Timestamp shown;   /* the instant's true local time */
} ClockChange;

/* Returns false if the instant has just one local time. */
extern bool clock_change_find(TimestampTz instant, ClockChange *change);

/* The time that the clocks show at the instant which a local time stands for. */
extern Timestamp clock_change_normalize(Timestamp local);

#endif
