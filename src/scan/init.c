#include "scan/paths.h"

#include "scan/count/count.h"
#include "scan/init.h"

void scan_init(void)
{
    paths_init();
    count_plan_init();
}
