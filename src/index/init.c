#include "base/base.h"

#include "index/init.h"

void index_init(void)
{
}
