/* Defining pgbloom's settings. */
#ifndef PGBLOOM_SETTINGS_H
#define PGBLOOM_SETTINGS_H

#include "base/compat.h"

/*
 * The flags of every setting. A parallel query may load the library, and a value that was set
 * before then is lost unless it may be applied during such a query.
 */
#define SETTING_FLAGS GUC_ALLOW_IN_PARALLEL

/* A planner switch, which is on by default. */
static inline void settings_define_switch(const char *name, const char *description, bool *variable)
{
    DefineCustomBoolVariable(name, description, NULL, variable, true, PGC_USERSET,
                             SETTING_FLAGS | GUC_EXPLAIN, NULL, NULL, NULL);
}

#endif
