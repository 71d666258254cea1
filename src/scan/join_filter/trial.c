#include "scan/join_filter/trial.h"

static int compare_shares(const ListCell *a, const ListCell *b)
{
    double difference = ((JoinTest *)lfirst(b))->share - ((JoinTest *)lfirst(a))->share;

    return (difference > 0) - (difference < 0);
}

/* Tables are often clustered, so no test rests for good. */
void join_target_review(JoinTarget *target)
{
    ListCell *cell;

    target->rests_until = PG_INT64_MAX;
    foreach (cell, target->tests) {
        JoinTest *test = lfirst(cell);

        if (test->tested >= JOIN_TRIAL_ROWS) {
            test->share = (double)test->dropped / test->tested;
            test->tested = test->dropped = 0;
            if (test->share >= test->min_share)
                test->next_rest = JOIN_FIRST_REST;
            else {
                test->rests_until = target->rows + (int64)test->next_rest * JOIN_TRIAL_ROWS;
                test->next_rest = Min(2 * test->next_rest, JOIN_LONGEST_REST);
            }
        }
        target->rests_until = Min(target->rests_until, test->rests_until);
    }
    list_sort(target->tests, compare_shares);
}
