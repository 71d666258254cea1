#include "base/aggstate.h"

#include "utils/memutils.h"

static const char shared_context_name[] = "pgbloom aggregate states";

/* The child of an aggregate's context that holds all of its states, made at the first call. */
static MemoryContext shared_context(MemoryContext parent)
{
    for (MemoryContext child = parent->firstchild; child != NULL; child = child->nextchild)
        if (child->name == shared_context_name)
            return child;
    return AllocSetContextCreateInternal(parent, shared_context_name, ALLOCSET_DEFAULT_SIZES);
}

MemoryContext aggstate_context(FunctionCallInfo fcinfo)
{
    MemoryContext parent;

    if (!AggCheckCallContext(fcinfo, &parent))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a transition function can be called only by an aggregate"));
    return shared_context(parent);
}

void *aggstate_new(FunctionCallInfo fcinfo, const ExpandedObjectMethods *methods, Size size)
{
    Assert(size >= sizeof(ExpandedObjectHeader));

    MemoryContext context = aggstate_context(fcinfo);
    ExpandedObjectHeader *state = MemoryContextAllocZero(context, size);

    EOH_init_header(state, methods, context);
    return state;
}
