#include "planner/paths.h"

#include "planner/init.h"

void planner_init(void)
{
    paths_init();
}
