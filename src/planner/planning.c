#include "planner/planning.h"

static void end_planning(void *planning)
{
}

Planning *planning_of(PlannerInfo *root)
{
    Planning *planning = context_attachment(root->planner_cxt, end_planning, sizeof(Planning));

    if (planning->statement != root->glob)
        *planning = (Planning){.statement = root->glob};
    return planning;
}
