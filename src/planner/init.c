#include "base/base.h"

#include "planner/init.h"

void planner_init(void)
{
}
