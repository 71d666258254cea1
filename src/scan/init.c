#include "scan/paths.h"

#include "scan/count/count.h"
#include "scan/init.h"
#include "scan/worker_params.h"

void scan_init(void)
{
    paths_init();
    count_plan_init();
    worker_params_init();
}
