#include "scan/append.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

static int compare_costs(const ListCell *a, const ListCell *b)
{
    return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

void append_keep_paths(RelOptInfo *rel, List *paths)
{
    rel->pathlist = list_concat(rel->pathlist, paths);
    list_sort(rel->pathlist, compare_costs);
}

/* The cheapest path of the same table and parameters that is not custom, if there is one. */
static Path *plain_path(Path *custom)
{
    ListCell *cell;

    foreach (cell, custom->parent->pathlist) {
        Path *path = lfirst(cell);

        if (!IsA(path, CustomPath) && path->param_info == custom->param_info)
            return path;
    }
    return custom;
}

void append_keep_plain(PlannerInfo *root, RelOptInfo *rel)
{
    Path *cheapest =
        get_cheapest_path_for_pathkeys(rel->pathlist, NIL, rel->lateral_relids, TOTAL_COST, false);
    List *children = NIL;
    bool differs = false;
    ListCell *cell;

    if (cheapest == NULL || !IsA(cheapest, AppendPath))
        return;
    foreach (cell, ((AppendPath *)cheapest)->subpaths) {
        Path *child = lfirst(cell);

        children = lappend(children, IsA(child, CustomPath) ? plain_path(child) : child);
        differs |= llast(children) != child;
    }
    if (differs)
        append_keep_paths(rel,
                          list_make1(create_append_path(root, rel, children, NIL, NIL,
                                                        PATH_REQ_OUTER(cheapest), 0, false, -1)));
}
