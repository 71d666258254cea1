#include "scan/join_filter/source.h"

#include "access/parallel.h"
#include "storage/spin.h"
#include "utils/builtins.h"
#include "utils/dsa.h"
#include "utils/ruleutils.h"

#include "base/stored.h"
#include "scan/join_filter/join_filter.h"
#include "scan/node.h"

#define MAX_NAMED_TARGETS 4

/* One process's keys of a Parallel Hash. Its words and its overflow follow it. */
typedef struct SharedPart {
    dsa_pointer next;
    JoinKeyPart part;
} SharedPart;

typedef struct SharedJoinFilter {
    slock_t lock;
    dsa_pointer parts;
    Size max_bytes;          /* the leader's, since work_mem may have changed since it began */
    bool lacks_keys;         /* a process has not connected its filter, and so shares no part */
    JoinFilterCounts counts; /* of the workers */
    SharedTarget targets[FLEXIBLE_ARRAY_MEMBER];
} SharedJoinFilter;

uint64 join_filters_begun = 0;

static void begin_filter(CustomScanState *node, EState *estate, int flags)
{
    JoinFilter *filter = (JoinFilter *)node;
    PlanState *state = &node->ss.ps;

    outerPlanState(state) = ExecInitNode(outerPlan(state->plan), estate, flags);
    /* It hands on its input's slots, so the Hash's expressions must be prepared for those. */
    state->resultops = ExecGetResultSlotOps(outerPlanState(state), &state->resultopsfixed);
    state->resultopsset = true;
    join_key_init(&filter->key, join_filter_private(filter, JOIN_FILTER_OPERATORS),
                  join_filter_private(filter, JOIN_FILTER_COLLATIONS),
                  ((CustomScan *)state->plan)->custom_exprs, true);
    join_keys_init(&filter->keys, join_key_is_integer(&filter->key));
    join_filters_begun++;
}

/* Whether this process sees only some of the keys. A Parallel Hash may run with no workers. */
static bool is_partial(const JoinFilter *filter)
{
    return castNode(HashState, innerPlanState(filter->join))->parallel_state != NULL;
}

/* The Hash waits at its barrier after this, so each part is there before any row is probed. */
static void share_part(JoinFilter *filter)
{
    dsa_area *area = filter->base.ss.ps.state->es_query_dsa;
    const JoinKeyPart *part = &filter->keys.own;
    Size word_bytes = part->count * sizeof(uint64);
    Size overflow_bytes = part->overflow != NULL ? filter->keys.max_bytes : 0;
    dsa_pointer pointer = dsa_allocate(area, sizeof(SharedPart) + word_bytes + overflow_bytes);
    SharedPart *copy = dsa_get_address(area, pointer);

    copy->part = *part;
    copy_interruptibly(copy + 1, part->words, word_bytes);
    copy_interruptibly((char *)(copy + 1) + word_bytes, part->overflow, overflow_bytes);
    join_keys_reset(&filter->keys);
    SpinLockAcquire(&filter->shared->lock);
    copy->next = filter->shared->parts;
    filter->shared->parts = pointer;
    SpinLockRelease(&filter->shared->lock);
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    JoinFilter *filter = (JoinFilter *)node;
    TupleTableSlot *row = ExecProcNode(outerPlanState(node));
    uint64 word;

    if (filter->join == NULL)
        return row;
    if (TupIsNull(row)) {
        join_keys_finish(&filter->keys);
        if (is_partial(filter))
            share_part(filter);
    } else if (!filter->keys.own.too_many &&
               join_key_of_row(&filter->key, row, node->ss.ps.ps_ExprContext, &word))
        join_keys_add(&filter->keys, word);
    return row;
}

static void build_from_shared_parts(JoinFilter *filter)
{
    dsa_area *area = filter->base.ss.ps.state->es_query_dsa;
    JoinKeyPart *parts = MemoryContextAlloc(filter->keys.context, sizeof(JoinKeyPart));
    int count = 0;

    for (dsa_pointer next = filter->shared->parts; DsaPointerIsValid(next); count++) {
        SharedPart *shared = dsa_get_address(area, next);
        JoinKeyPart part = shared->part;

        part.words = (uint64 *)(shared + 1);
        part.overflow = part.overflow != NULL ? part.words + part.count : NULL;
        parts = repalloc(parts, (count + 1) * sizeof(JoinKeyPart));
        parts[count] = part;
        next = shared->next;
    }
    join_keys_build(&filter->keys, parts, count);
}

static void add_counts(JoinFilterCounts *total, const JoinFilterCounts *more)
{
    if (total->kind == JOIN_KEYS_UNBUILT || more->keys > total->keys) {
        total->kind = more->kind;
        total->bytes = more->bytes;
        total->keys = more->keys;
    }
    total->tested += more->tested;
    total->dropped += more->dropped;
    total->index_scans = Max(total->index_scans, more->index_scans);
    total->skipped_partitions = Max(total->skipped_partitions, more->skipped_partitions);
}

void join_filter_build(JoinFilter *filter)
{
    JoinKeySet *keys = &filter->keys;

    if (!is_partial(filter))
        join_keys_build(keys, &keys->own, 1);
    else if (filter->shared->lacks_keys)
        keys->kind = JOIN_KEYS_TOO_MANY;
    else
        build_from_shared_parts(filter);
    filter->builds++;
    add_counts(&filter->counts,
               &(JoinFilterCounts){.kind = keys->kind, .bytes = keys->bytes, .keys = keys->keys});
}

/* The Hash asks for this only when it is going to build its table again. */
static void rescan_filter(CustomScanState *node)
{
    join_keys_reset(&((JoinFilter *)node)->keys);
    if (outerPlanState(node)->chgParam == NULL)
        ExecReScan(outerPlanState(node));
}

static void end_filter(CustomScanState *node)
{
    ExecEndNode(outerPlanState(node));
}

static int count_targets(const CustomScanState *node)
{
    return list_length(join_filter_private((const JoinFilter *)node, JOIN_FILTER_TARGETS));
}

static Size estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
    return offsetof(SharedJoinFilter, targets) + count_targets(node) * sizeof(SharedTarget);
}

static void reset_targets(CustomScanState *node, ParallelContext *parallel,
                          SharedJoinFilter *shared)
{
    for (int i = 0; i < count_targets(node); i++) {
        /* A leader that has not connected the filter reads the table, and so must its workers. */
        pg_atomic_init_u32(&shared->targets[i].choice, ((JoinFilter *)node)->join == NULL);
        source_init_shared(&shared->targets[i].blocks, parallel->nworkers + 1);
    }
}

SharedTarget *join_filter_shared_target(const JoinFilter *filter, const List *entry)
{
    ListCell *cell;

    foreach (cell, filter->shared != NULL ? join_filter_private(filter, JOIN_FILTER_TARGETS) : NIL)
        if (lfirst(cell) == entry)
            return &filter->shared->targets[foreach_current_index(cell)];
    return NULL;
}

static void join_shared(CustomScanState *node, shm_toc *contents, void *shared)
{
    JoinFilter *filter = (JoinFilter *)node;

    filter->shared = shared;
    filter->keys.max_bytes = filter->shared->max_bytes;
    /* Workers see only the plan below the Gather, and may connect a filter that the leader cannot.
     */
    if (filter->join == NULL)
        filter->shared->lacks_keys = true;
}

static void start_shared(CustomScanState *node, ParallelContext *parallel, void *space)
{
    SharedJoinFilter *shared = space;

    *shared = (SharedJoinFilter){.parts = InvalidDsaPointer,
                                 .max_bytes = ((JoinFilter *)node)->keys.max_bytes};
    SpinLockInit(&shared->lock);
    reset_targets(node, parallel, shared);
    join_shared(node, NULL, shared);
}

/* The leader may come too late to help with the next build, and so never rescan this node. */
static void restart_shared(CustomScanState *node, ParallelContext *parallel, void *space)
{
    JoinFilter *filter = (JoinFilter *)node;
    SharedJoinFilter *shared = space;
    dsa_area *area = node->ss.ps.state->es_query_dsa;

    reset_targets(node, parallel, shared);
    while (DsaPointerIsValid(shared->parts)) {
        dsa_pointer part = shared->parts;

        shared->parts = ((SharedPart *)dsa_get_address(area, part))->next;
        dsa_free(area, part);
    }
    if (filter->join != NULL && is_partial(filter))
        join_keys_reset(&filter->keys);
}

/* Workers hand in their counts before they send their last row, and the leader takes them after. */
static void leave_shared(CustomScanState *node)
{
    JoinFilter *filter = (JoinFilter *)node;
    SharedJoinFilter *shared = filter->shared;

    if (shared == NULL)
        return;
    SpinLockAcquire(&shared->lock);
    if (IsParallelWorker())
        add_counts(&shared->counts, &filter->counts);
    else
        add_counts(&filter->counts, &shared->counts);
    SpinLockRelease(&shared->lock);
    filter->shared = NULL;
}

static void explain_targets(const JoinFilter *filter, ExplainState *explain)
{
    List *targets = join_filter_private(filter, JOIN_FILTER_TARGETS);
    List *names = NIL;
    ListCell *cell;

    foreach (cell, targets) {
        int relation = intVal(list_nth(lfirst(cell), JOIN_TARGET_RELATION));
        char *name = relation > 0 ? list_nth(explain->rtable_names, relation - 1) : NULL;

        if (foreach_current_index(cell) == MAX_NAMED_TARGETS) {
            names = lappend(names, psprintf("%d more", list_length(targets) - MAX_NAMED_TARGETS));
            break;
        }
        names = lappend(names, name != NULL ? unconstify(char *, quote_identifier(name))
                                            : "the probe side");
    }
    ExplainPropertyList("Applied To", names, explain);
}

static void explain_filter(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    static const char *const kinds[] = {[JOIN_KEYS_UNBUILT] = "not needed",
                                        [JOIN_KEYS_TOO_MANY] = "too large for work_mem",
                                        [JOIN_KEYS_BITSET] = "bitset",
                                        [JOIN_KEYS_BLOOM] = "Bloom"};
    const JoinFilter *filter = (JoinFilter *)node;
    const JoinFilterCounts *counts = &filter->counts;
    Plan *plan = node->ss.ps.plan;
    List *context = set_deparse_context_plan(explain->deparse_cxt, plan, ancestors);
    List *keys = NIL;
    ListCell *cell;

    foreach (cell, ((CustomScan *)plan)->custom_exprs)
        keys = lappend(keys, deparse_expression(lfirst(cell), context, true, false));
    ExplainPropertyList("Filter Key", keys, explain);
    explain_targets(filter, explain);
    if (!explain->analyze)
        return;
    ExplainPropertyText("Filter Kind", kinds[counts->kind], explain);
    if (counts->kind < JOIN_KEYS_BITSET)
        return;
    ExplainPropertyUInteger("Filter Size", "kB", (counts->bytes + 1023) / 1024, explain);
    ExplainPropertyUInteger("Keys Added", NULL, counts->keys, explain);
    if (counts->index_scans > 0 || explain->format != EXPLAIN_FORMAT_TEXT)
        ExplainPropertyUInteger("Bitmap Index Scans", NULL, counts->index_scans, explain);
    ExplainPropertyUInteger("Rows Tested", NULL, counts->tested, explain);
    ExplainPropertyUInteger("Rows Dropped", NULL, counts->dropped, explain);
    if (counts->skipped_partitions > 0 || explain->format != EXPLAIN_FORMAT_TEXT)
        ExplainPropertyUInteger("Partitions Skipped", NULL, counts->skipped_partitions, explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = JOIN_FILTER_NAME,
    .BeginCustomScan = begin_filter,
    .ExecCustomScan = next_row,
    .EndCustomScan = end_filter,
    .ReScanCustomScan = rescan_filter,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = start_shared,
    .ReInitializeDSMCustomScan = restart_shared,
    .InitializeWorkerCustomScan = join_shared,
    .ShutdownCustomScan = leave_shared,
    .ExplainCustomScan = explain_filter,
};

bool is_join_filter(const PlanState *node)
{
    return IsA(node, CustomScanState) && ((const CustomScanState *)node)->methods == &exec_methods;
}

static Node *create_filter(CustomScan *plan)
{
    return scan_create_state(sizeof(JoinFilter), &exec_methods);
}

const CustomScanMethods join_filter_methods = {JOIN_FILTER_NAME, create_filter};
