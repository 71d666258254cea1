#include "planner/lookup.h"

#include "planner/init.h"

void planner_init(void)
{
    lookup_init();
}
